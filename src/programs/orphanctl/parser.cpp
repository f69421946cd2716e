#include "parser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "exchange.h"
#include "help.h"

namespace orphan::ctl {
namespace {

using Words = std::vector<std::string>;

const Subcommand* find_subcommand(const std::string& name) {
  for (const Subcommand& command : subcommands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

// The index of the first word from `at` on that is neither an option nor an option's value.
size_t skip_options(const Words& words, size_t at, const Arguments& own = {}) {
  while (at < words.size() && words[at].starts_with('-') && words[at] != "--") {
    const auto takes_value = [&](const Argument& a) {
      return a.name == words[at] && !a.value.empty();
    };
    const bool has_value = std::ranges::any_of(common_arguments(), takes_value) ||
                           std::ranges::any_of(own, takes_value);
    at += has_value ? 2 : 1;
  }
  return std::min(at, words.size());
}

Result<> store(const Argument& argument, const std::string& value, Options& options) {
  const auto& choices = argument.choices;
  const std::string& name = argument.positional() ? argument.value : argument.name;
  if (!choices.empty() && std::find(choices.begin(), choices.end(), value) == choices.end()) {
    return Error{fmt::format("{}: \"{}\" is not one of {}", name, value, fmt::join(choices, ", "))};
  }
  auto stored = argument.store(options, value);
  if (stored || argument.positional()) return stored;
  return Error{name + ": " + stored.error().message};
}

CLI::Option* declare(CLI::App& app, const Argument& argument) {
  std::string names = argument.positional() ? argument.value : argument.name;
  if (argument.letter != 0) names += std::string(",-") + argument.letter;
  if (!argument.implied.empty()) return app.add_flag(names + '{' + argument.implied + '}');
  if (argument.value.empty()) return app.add_flag(names)->disable_flag_override();
  CLI::Option* option = app.add_option(names)->type_name(argument.value);
  if (argument.several) option->expected(1, -1)->allow_extra_args();
  if (argument.repeats) option->take_all();
  if (!argument.choices.empty() && argument.repeats) option->delimiter(',');
  return option->required(argument.required);
}

Result<> check_combination(const Subcommand& command, const Options& options) {
  if (options.json && !command.has_json) return Error{command.name + " has no --json"};
  if (options.json && options.rules_only) return Error{"a rule is TOML, so leave out --json"};
  if (options.follow && (options.request.has_period() || options.request.limit != Request().limit ||
                         !options.selection.sort.empty() || options.selection.reverse)) {
    return Error{
        "--follow shows only new records, so leave out --since, --until, --limit, --sort and "
        "--reverse"};
  }
  if (const Request& request = options.request; request.has_period()) {
    if (options.live) return Error{"--live shows what runs now, so leave out --since and --until"};
    if (request.until && !request.in_period(*request.until, std::chrono::system_clock::now())) {
      return Error{"--until is earlier than --since"};
    }
  }
  if (options.rules_only && (options.live || options.request.by != Grouping::kProgram)) {
    return Error{"--rules is for programs that have leaked, so leave out --by and --live"};
  }
  if (options.yes && options.dry_run) return Error{"give --yes or --dry-run, not both"};
  if (options.yes && options.forgotten && options.older_than == Duration(0)) {
    return Error{"--forgotten with --yes needs --older-than, such as --older-than 1d"};
  }
  if (command.takes_command() && options.command.empty()) return Error{"COMMAND is required"};
  return {};
}

// `words` are without the command's name, and without what is another program's.
Result<> parse_options(Words words, Invocation& invocation) {
  const Subcommand* command = invocation.command;
  CLI::App app;
  app.set_help_flag("-h,--help");
  app.set_version_flag("--version", ORPHAND_VERSION);
  std::vector<std::pair<const Argument*, CLI::Option*>> declared;
  const auto declare_all = [&](const std::vector<Argument>& arguments) {
    for (const Argument& argument : arguments) {
      if (argument.offer != Offer::kCommand)
        declared.emplace_back(&argument, declare(app, argument));
    }
  };
  declare_all(common_arguments());
  if (command != nullptr) declare_all(command->arguments);

  std::reverse(words.begin(), words.end());  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    invocation = {nullptr, command != nullptr ? help_text(*command) : help_text(), {}};
    return {};
  } catch (const CLI::CallForVersion&) {
    invocation = {nullptr, "orphanctl " ORPHAND_VERSION "\n", {}};
    return {};
  } catch (const CLI::ExtrasError&) {
    return Error{fmt::format("unexpected \"{}\"", fmt::join(app.remaining(), " "))};
  } catch (const CLI::ParseError& error) {
    return Error{error.what()};
  }
  if (command == nullptr) return Error{"give a command, such as list or status"};
  for (const auto& [argument, option] : declared) {
    for (const std::string& value : option->results()) {
      if (auto stored = store(*argument, value, invocation.options); !stored) return stored;
    }
  }
  return check_combination(*command, invocation.options);
}

}  // namespace

Result<Invocation> parse_arguments(const Words& words) {
  Invocation invocation;
  if (const char* socket = std::getenv("ORPHAND_SOCKET"); socket != nullptr && *socket != '\0') {
    invocation.options.socket = socket;
  }
  Words own = words;
  size_t at = skip_options(own, 0);
  if (at < own.size() && own[at] == "help") {
    own.erase(own.begin() + at);
    own.insert(own.begin(), "--help");
    at = skip_options(own, 0);
  }
  std::string hint = "orphanctl";
  if (at < own.size()) {
    invocation.command = find_subcommand(own[at]);
    if (invocation.command == nullptr) {
      return Error{fmt::format("there is no command \"{}\" (see `orphanctl --help`)", own[at])};
    }
    hint += ' ' + own[at];
    own.erase(own.begin() + at);
  }
  // Cut off here, so that no word of it can be taken for an option of ours.
  if (invocation.command != nullptr && invocation.command->takes_command()) {
    const auto end = own.begin() + skip_options(own, at, invocation.command->arguments);
    invocation.options.command.assign(end != own.end() && *end == "--" ? end + 1 : end, own.end());
    own.erase(end, own.end());
  }
  if (auto parsed = parse_options(std::move(own), invocation); !parsed) {
    return Error{fmt::format("{} (see `{} --help`)", parsed.error().message, hint)};
  }
  return invocation;
}

int orphanctl(const std::vector<std::string>& arguments) {
  auto invocation = parse_arguments(arguments);
  if (!invocation) {
    complain(invocation.error().message);
    return 2;
  }
  find_user_daemon(invocation->options);
  const Result<int> status = invocation->command != nullptr
                                 ? invocation->command->run(invocation->options)
                                 : print(invocation->text);
  if (status) return *status;
  if (status.error().code != EPIPE) complain(status.error().message);
  return 1;
}

}  // namespace orphan::ctl

#include "help.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "orphan/view/terminal.h"

namespace orphan::ctl {
namespace {

std::string entry(std::string_view term, std::string_view meaning, size_t indent = 28) {
  const cli::Terminal page{.columns = 80};
  return fmt::format("  {:{}}  {}\n", term, indent - 4, page.wrap(meaning, indent));
}

std::string describe(const Argument& argument) {
  std::string term = argument.value;
  if (!argument.positional()) {
    const std::string letter = argument.letter != 0 ? fmt::format("-{},", argument.letter) : "";
    term = fmt::format("{:3} {} {}", letter, argument.name, argument.value);
  }
  if (argument.choices.empty()) return entry(term, argument.help);
  return entry(term, fmt::format("{}: {}", argument.help, fmt::join(argument.choices, ", ")));
}

std::string common_options(bool json) {
  std::string out;
  for (const Argument& argument : common_arguments()) {
    if (json || argument.name != "--json") out += describe(argument);
  }
  return out + entry("-h, --help", "Show this help");
}

std::string examples_section(const std::vector<Example>& examples) {
  std::string out = "\nExamples:\n";
  for (const Example& example : examples) {
    out += entry(fmt::format("orphanctl {}", example.line), example.effect, 41);
  }
  return out;
}

}  // namespace

std::string help_text() {
  std::string out =
      "Usage: orphanctl [OPTION...] COMMAND [ARGUMENT...]\n\n"
      "Inspect and control orphand, which reaps the processes left by failed programs.\n\n"
      "Commands:\n";
  for (const Subcommand& command : subcommands()) out += entry(command.name, command.summary, 15);
  out += "\nOptions:\n" + common_options(true) + entry("    --version", "Show the version");
  out += "\nThe exit status is 0 for success, 1 for failure and 2 for bad usage.\n";
  return out + examples_section({{"clean --dry-run", "what has leaked so far; needs no daemon"},
                                 {"list", "what failed programs have left"},
                                 {"why :3000", "what holds the port, and who left it"},
                                 {"run -- make test", "nothing outlives it, pass or fail"},
                                 {"list --help", "the options of one command"}});
}

std::string help_text(const Subcommand& command) {
  std::string usage = "Usage: orphanctl " + command.name + " [OPTION...]";
  std::string positionals;
  std::string options;
  for (const Argument& argument : command.arguments) {
    (argument.positional() ? positionals : options) += describe(argument);
    if (!argument.positional()) continue;
    usage += command.takes_command() ? " -- " + argument.value + " [ARGUMENT...]"
             : argument.several      ? ' ' + argument.value + "..."
             : argument.required     ? ' ' + argument.value
                                     : " [" + argument.value + ']';
  }
  return fmt::format("{}\n\n{}.\n{}{}\nOptions:\n{}{}{}", usage, command.summary,
                     positionals.empty() ? "" : "\nArguments:\n", positionals, options,
                     common_options(command.has_json), examples_section(command.examples));
}

}  // namespace orphan::ctl

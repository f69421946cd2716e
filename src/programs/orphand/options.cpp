#include "options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"
#include "orphan/sys/user_paths.h"

namespace orphan {
namespace {

constexpr int kBadUsage = 2;
constexpr const char* kSettings = "Settings (each wins over the same key in the files)";
constexpr const char* kFooter = R"(Examples:
  orphand --dry-run                          Report leaks and signal nothing
  orphand --user                             Without root, for your own processes
  orphand --policy careful --grace 1m        Reap only the plainest leaks, patiently
  orphand --check-config --config new.toml   Check a file before installing it

Exit status: 0 on success, 1 on failure, 2 for bad usage.
See orphanctl(1) to inspect the daemon, and orphand.toml(5) for rules.)";

// CLI11 would list a negation as "--no-dry-run{false}".
class PlainNames : public CLI::Formatter {
 public:
  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    const std::string name = Formatter::make_option_name(option, positional);
    return name.substr(0, name.find('{'));
  }
};

int bad_usage(const std::string& message) {
  std::cerr << "orphand: " << printable(message) << "\nTry 'orphand --help'.\n";
  return kBadUsage;
}

void add_path(CLI::App& app, const std::string& flag, std::string& path, const std::string& help) {
  app.add_option(flag, path, help + " [" + path + "]")
      ->type_name("PATH")
      ->check([](const std::string& given) { return given.empty() ? "the path is empty" : ""; });
}

void add_setting(CLI::App& app, const Setting& setting, std::vector<Override>& overrides) {
  const auto record = [&overrides, key = setting.key](const std::string& value) {
    overrides.push_back({key, value});
  };
  CLI::Option* option = nullptr;
  if (setting.type == "BOOL") {
    const std::string names = setting.flag + ",!--no-" + setting.flag.substr(2);
    option = app.add_flag(names, setting.help)->each(record)->take_all()->option_text(" ");
  } else if (setting.type == "LIST") {
    option = app.add_option_function<std::vector<std::string>>(
        setting.flag, [record](const auto& items) { record(CLI::detail::join(items, ",")); },
        setting.help);
    option->take_all()->allow_extra_args(false)->option_text("A,B");
  } else {
    option = app.add_option_function<std::string>(setting.flag, record, setting.help);
    option->type_name(setting.type);
  }
  option->group(kSettings);
}

std::string nearest_flag(const CLI::App& app, const std::string& typed) {
  std::vector<std::string_view> names;
  for (const CLI::Option* option : app.get_options()) {
    names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  return "--" + std::string(nearest(typed.substr(2), names));
}

// Last to first, as CLI11 wants them. Left to itself it would take --dry-run for the value in both
// "--state-dir --dry-run" and "--docker-socket= --dry-run", and the daemon would start to reap.
Result<std::vector<std::string>> arguments_of(const CLI::App& app, int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string flag = argument.substr(0, argument.find('='));
    const CLI::Option* option = flag.starts_with('-') ? app.get_option_no_throw(flag) : nullptr;
    if (option == nullptr && flag.starts_with("--") && flag != "--") {
      return Error{"unknown flag " + flag + "; did you mean " + nearest_flag(app, flag) + "?"};
    }
    if (flag.starts_with("--no-") && argument != flag) return Error{flag + " takes no value"};
    const bool takes_value = option != nullptr && option->get_items_expected_min() > 0;
    const bool value_follows = i + 1 < argc && !std::string_view(argv[i + 1]).starts_with("--");
    const bool empty_value = option != nullptr && argument == flag + "=";
    if (takes_value ? argument == flag && !value_follows : empty_value) {
      return Error{flag + " needs a value"};
    }
    arguments.push_back(empty_value ? flag : argument);
    if (empty_value) arguments.emplace_back();
  }
  std::reverse(arguments.begin(), arguments.end());
  return arguments;
}

void use_own_paths(const CLI::App& app, Options& options) {
  if (app.count("--config") == 0) options.config.path = user_config_file();
  if (app.count("--state-dir") == 0) options.state_dir = user_state_dir();
  if (app.count("--socket") == 0) options.socket = user_runtime_dir() + "/orphand.sock";
}

}  // namespace

Result<Config> load_config(const Options& options) {
  const bool own_file = options.user && !options.config.path_given;
  return own_file ? load_own_config(options.config.overrides) : load_config(options.config);
}

std::variant<Options, int> parse_options(int argc, char** argv) {
  Options options;
  CLI::App app("Reaps the processes that failed programs leave behind.", "orphand");
  app.option_defaults()->take_last();
  app.formatter(std::make_shared<PlainNames>());
  app.get_formatter()->column_width(34);
  app.footer(kFooter);
  app.set_version_flag("-V,--version", "orphand " ORPHAND_VERSION, "Print the version and exit");
  add_path(app, "-c,--config", options.config.path, "Main file; conf.d is beside it");
  add_path(app, "--state-dir", options.state_dir, "Where history is kept");
  add_path(app, "--socket", options.socket, "Where orphanctl connects");
  add_path(app, "--pin-dir", options.pin_dir, "Where BPF maps are pinned");
  auto* check =
      app.add_flag("--check-config", options.check_config, "Check the configuration and exit");
  app.add_flag("--unpin", options.unpin, "Remove the pinned maps and programs, and exit")
      ->excludes(check)
      ->option_text(" ");
  check->option_text(" ");
  app.add_flag("--user", options.user, "Reap your own leftovers, from /proc and with no privilege")
      ->excludes("--unpin", "--pin-dir")
      ->option_text(" ");
  for (const Setting& setting : settings()) add_setting(app, setting, options.config.overrides);

  auto arguments = arguments_of(app, argc, argv);
  if (!arguments) return bad_usage(arguments.error().message);
  try {
    app.parse(*arguments);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const std::exception& error) {  // --unpin=maybe is not a CLI::ParseError.
    return bad_usage(error.what());
  }
  options.config.path_given = app.count("--config") > 0;
  if (options.user) use_own_paths(app, options);
  if (const auto alone = parse_config("", "", options.config.overrides); !alone) {
    return bad_usage(alone.error().message);
  }
  return options;
}

}  // namespace orphan

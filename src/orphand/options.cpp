#include "options.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

constexpr int kBadUsage = 2;
constexpr const char* kSettings = "Settings (each wins over the same key in the files)";
constexpr const char* kFooter = R"(Examples:
  orphand --dry-run                          Report leaks and signal nothing
  orphand --policy careful --grace 1m        Reap only the plainest leaks, patiently
  orphand --check-config --config new.toml   Check a file before installing it

Exit status: 0 on success, 1 on failure, 2 for bad usage.
See orphanctl(1) to inspect the daemon, and orphand.toml(5) for rules.)";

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
    option = app.add_flag_function(
        names, [record](int64_t sum) { record(sum > 0 ? "true" : "false"); }, setting.help);
    option->take_last()->option_text(" ");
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

// Last to first, as CLI11 wants them. It would take the argument after "--docker-socket=" for the
// value, so the empty one is spelled out.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    std::string argument = argv[i];
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      argument.pop_back();
      arguments.emplace_back();
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

}  // namespace

std::variant<Options, int> parse_options(int argc, char** argv) {
  Options options;
  CLI::App app("Reaps the processes that failed programs leave behind.", "orphand");
  app.option_defaults()->take_last();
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
  for (const Setting& setting : settings()) add_setting(app, setting, options.config.overrides);

  try {
    app.parse(arguments_of(argc, argv));
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    return bad_usage(error.what());
  }
  options.config.path_given = app.count("--config") > 0;
  if (const auto alone = parse_config("", "", options.config.overrides); !alone) {
    return bad_usage(alone.error().message);
  }
  return options;
}

}  // namespace orphan

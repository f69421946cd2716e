#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "diagnosis.h"
#include "exchange.h"
#include "grammar.h"

namespace orphan::ctl {
namespace {

struct Look {
  std::string_view name;
  cli::Colour colour;
};

Look look_of(Level level) {
  constexpr std::array<Look, 3> kLooks = {{{"ok", cli::Colour::kGreen},
                                           {"warning", cli::Colour::kYellow},
                                           {"failure", cli::Colour::kRed}}};
  return kLooks.at(static_cast<size_t>(level));
}

size_t count_at(const std::vector<Check>& checks, Level level) {
  return std::count_if(checks.begin(), checks.end(), [&](auto& c) { return c.level == level; });
}

std::string as_json(const std::vector<Check>& checks) {
  Json rows = Json::array();
  for (const Check& check : checks) {
    rows.push_back({{"name", check.name},
                    {"level", look_of(check.level).name},
                    {"detail", check.detail},
                    {"cure", check.cure.empty() ? Json() : Json(check.cure)}});
  }
  return reply_text({{"ok", count_at(checks, Level::kFailure) == 0}, {"checks", rows}}) + '\n';
}

std::string as_text(const std::vector<Check>& checks, const cli::Terminal& terminal) {
  constexpr size_t kIndent = 21;
  std::string out;
  for (const Check& check : checks) {
    const Look look = look_of(check.level);
    out +=
        fmt::format("{}  {:10}  {}\n", terminal.paint(fmt::format("{:7}", look.name), look.colour),
                    printable(check.name), terminal.wrap(printable(check.detail), kIndent));
    if (check.cure.empty()) continue;
    out +=
        fmt::format("{:>{}}{}\n", "cure: ", kIndent, terminal.wrap(printable(check.cure), kIndent));
  }
  if (count_at(checks, Level::kOk) == checks.size()) return out + "\nAll is well.\n";
  return out + fmt::format("\n{}, {}.\n",
                           cli::count_of(count_at(checks, Level::kFailure), "failure", "failures"),
                           cli::count_of(count_at(checks, Level::kWarning), "warning", "warnings"));
}

Result<int> doctor(const Options& options) {
  const auto status = read_reply<Status>(fetch(options, {.verb = Verb::kStatus}));
  const cli::View view = current_view();
  const bool given = options.config.path_given;
  const bool own = is_users_daemon(status) && !given;
  Result<Config> config = own ? load_own_config({}) : load_config(options.config);
  if (config && !own && !given) {
    if (const Result<> added = add_own_rules(*config); !added) config = added.error();
  }
  // A daemon that runs may have been given another file, and says so itself if it misses this one.
  if (config && status && std::ranges::count(config->files, options.config.path) == 0) {
    std::erase_if(config->warnings,
                  [&](const ConfigWarning& one) { return one.where == options.config.path; });
  }
  const std::vector<Check> checks =
      diagnose(inspect_machine(options.state_dir, options.pin_dir), config, status, view.now);
  auto printed = print(options.json ? as_json(checks) : as_text(checks, view.terminal));
  if (!printed) return printed;
  return count_at(checks, Level::kFailure) == 0 ? 0 : 1;
}

}  // namespace

std::vector<Subcommand> doctor_commands() {
  return {
      {"doctor",
       "Check the machine and the daemon, and give cures",
       doctor,
       {{"--config", 0, "FILE", "The configuration to check",
         [](O o, Text v) {
           return set(o.config, ConfigSource{v, true});
         },
         Offer::kFile},
        {"--state-dir", 0, "DIR", "The state folder to check",
         [](O o, Text v) { return set(o.state_dir, v); }, Offer::kFolder},
        {"--pin-dir", 0, "DIR", "The bpffs folder to check",
         [](O o, Text v) { return set(o.pin_dir, v); }, Offer::kFolder}},
       {{"doctor", "needs no daemon"}, {"doctor --config new.toml", "try a file first"}}},
  };
}

}  // namespace orphan::ctl

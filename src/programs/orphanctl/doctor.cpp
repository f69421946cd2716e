#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "commands.h"
#include "diagnosis.h"
#include "exchange.h"
#include "orphan/model/json.h"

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

size_t count(const std::vector<Check>& checks, Level level) {
  return std::count_if(checks.begin(), checks.end(), [&](auto& c) { return c.level == level; });
}

std::string as_json(const std::vector<Check>& checks) {
  std::string out =
      fmt::format(R"({{"schema":1,"ok":{},"checks":[)", count(checks, Level::kFailure) == 0);
  for (const Check& check : checks) {
    out += &check == checks.data() ? R"({"name":)" : R"(,{"name":)";
    append_json_string(out, check.name);
    out += fmt::format(R"(,"level":"{}","detail":)", look_of(check.level).name);
    append_json_string(out, check.detail);
    out += check.cure.empty() ? R"(,"cure":null)" : R"(,"cure":)";
    if (!check.cure.empty()) append_json_string(out, check.cure);
    out += '}';
  }
  return out + "]}\n";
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
  if (count(checks, Level::kOk) == checks.size()) return out + "\nAll is well.\n";
  return out + fmt::format("\n{}, {}.\n",
                           cli::count_of(count(checks, Level::kFailure), "failure", "failures"),
                           cli::count_of(count(checks, Level::kWarning), "warning", "warnings"));
}

}  // namespace

Result<int> doctor(const Options& options) {
  const auto reply = fetch(options, {.verb = Verb::kStatus});
  const cli::View view = current_view();
  const std::vector<Check> checks =
      diagnose(inspect_machine(options.state_dir, options.pin_dir), load_config(options.config),
               reply ? cli::decode_reply(*reply) : reply.error(), view.now);
  auto printed = print(options.json ? as_json(checks) : as_text(checks, view.terminal));
  if (!printed) return printed;
  return count(checks, Level::kFailure) == 0 ? 0 : 1;
}

}  // namespace orphan::ctl

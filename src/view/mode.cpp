#include "orphan/view/mode.h"

#include "orphan/sys/text.h"

namespace orphan::cli {

std::string describe_mode(const Status& status, WallTime now) {
  std::string configured = status.configured.text();
  if (status.mode != "paused") return configured;
  return "paused " + describe_pause(status.paused_until, now) + ", and then " + configured;
}

std::string render_reload(const ReloadReply& reply, const View& view) {
  const Terminal& terminal = view.terminal;
  std::string out = "The configuration was reloaded.\n";
  if (reply.own_rules) {
    out = "In force for your processes: " + count_of(*reply.own_rules, "rule", "rules") +
          " of yours.\n";
  }
  const auto add = [&](const std::string& line, Colour colour) {
    if (!line.empty()) out += terminal.paint(terminal.wrap(printable(line)), colour) + '\n';
  };
  for (const ConfigWarning& warning : reply.config_warnings) {
    add("warning: " + warning.text(), Colour::kYellow);
  }
  add((reply.mode == "paused" ? "Mode: paused, and then " : "Mode: ") + reply.configured.text(),
      Colour::kNone);
  add(describe_change(reply.configured_before, reply.configured), Colour::kRed);
  return out;
}

}  // namespace orphan::cli

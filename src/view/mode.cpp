#include "orphan/view/mode.h"

#include "orphan/sys/text.h"

namespace orphan::cli {

std::string describe_mode(const Status& status, WallTime now) {
  const std::optional<ConfiguredMode>& configured = status.configured;
  if (status.mode == "paused") {
    return "paused " + describe_pause(status.paused_until, now) +
           (configured ? ", and then " + configured->text() : "");
  }
  if (configured) return configured->text();
  return status.mode == "dry-run" ? ConfiguredMode{true, {}}.text() : status.mode;
}

std::string render_reload(const ReloadReply& reply, const View& view) {
  const Terminal& terminal = view.terminal;
  std::string out = "The configuration was reloaded.\n";
  const auto add = [&](const std::string& line, Colour colour) {
    if (!line.empty()) out += terminal.paint(terminal.wrap(printable(line)), colour) + '\n';
  };
  for (const ConfigWarning& warning : reply.config_warnings) {
    add("warning: " + warning.text(), Colour::kYellow);
  }
  if (!reply.configured) return out;
  add((reply.mode == "paused" ? "Mode: paused, and then " : "Mode: ") + reply.configured->text(),
      Colour::kNone);
  if (reply.configured_before) {
    add(describe_change(*reply.configured_before, *reply.configured), Colour::kRed);
  }
  return out;
}

}  // namespace orphan::cli

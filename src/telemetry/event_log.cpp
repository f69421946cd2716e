#include "orphan/telemetry/event_log.h"

#include <algorithm>
#include <csignal>

#include "orphan/rules/privacy.h"
#include "orphan/sys/signals.h"
#include "orphan/view/grounds.h"

namespace orphan {
namespace {

// Of each part of a line, once escaped. Together they keep it under syslog's 2,048 bytes.
constexpr size_t kMaxCommandBytes = 300;
constexpr size_t kMaxNameBytes = 128;

std::string shortened(std::string_view raw, size_t limit, bool cut = false) {
  std::string text = printable(raw.substr(0, limit + 4));  // With all of a character at the limit.
  if (text.size() > limit) {
    while (limit > 0 && (text[limit] & 0xc0) == 0x80) --limit;
    text.resize(limit);
    cut = true;
  }
  return cut ? text + "..." : text;
}

std::string name(std::string_view raw) {
  return raw.empty() ? "?" : shortened(raw, kMaxNameBytes);
}

// Its own quotes are replaced, so that a command cannot pose as the rest of the line.
std::string quoted(const Who& who) {
  std::string text = shortened(join_command(who.command), kMaxCommandBytes, who.command_cut);
  std::replace(text.begin(), text.end(), '"', '\'');
  return '"' + text + '"';
}

std::string subject(const Finding& finding) {
  if (!finding.object) {
    return fmt::format("{} (pid {}, uid {}, {})", quoted(finding.who), finding.who.pid,
                       finding.who.uid, format_bytes(finding.rss_bytes));
  }
  const ExternalObject& object = *finding.object;
  return fmt::format("Docker {} {} ({}{})", name(object.kind), name(object.name),
                     name(object.id.substr(0, 12)),
                     object.image.empty() ? "" : ", image " + name(object.image));
}

std::string place(const Finding& finding) {
  if (!finding.workload) return "";
  const Workload& workload = *finding.workload;
  const std::string pod = workload.pod.empty()
                              ? name(workload.pod_uid)
                              : name(workload.pod_namespace) + "/" + name(workload.pod);
  const std::string& id = workload.container_id;
  return fmt::format(" in pod {}, container {}", pod,
                     name(workload.container.empty() ? id.substr(0, 12) : workload.container));
}

std::string launch(const Root& root) {
  if (root.who.pid == 0 && root.who.command.empty()) return "its launcher is unknown";
  return fmt::format("launched by {} (pid {}), which {}", quoted(root.who), root.who.pid,
                     root.ended() ? "ended (" + root.ending.describe() + ")" : "is still running");
}

std::string cause(const Finding& finding) {
  const std::string_view evidence =
      finding.evidence.empty() ? reason_meaning(finding.reason) : finding.evidence;
  return fmt::format(
      "{}; {}: {}{}{}", launch(finding.root), reason_name(finding.reason),
      shortened(evidence, kMaxCommandBytes),
      finding.cause == Reason::kNone ? "" : fmt::format(" (cause {})", reason_name(finding.cause)),
      finding.rule.empty() ? "" : " (rule " + name(finding.rule) + ")");
}

log::Fields fields_of(std::string_view event, const Finding& finding) {
  log::Fields fields;
  const auto add = [&fields](std::string_view field, std::string value) {
    if (!value.empty()) fields.emplace_back(field, std::move(value));
  };
  add("ORPHAND_EVENT", std::string(event));
  add("ORPHAND_KIND", finding.object ? finding.object->kind : "process");
  add("ORPHAND_UID", std::to_string(finding.who.uid));
  add("ORPHAND_REASON", std::string(reason_name(finding.reason)));
  add("ORPHAND_CAUSE", std::string(reason_name(finding.cause)));
  add("ORPHAND_RULE", finding.rule);
  add("ORPHAND_SIGNAL", finding.signal_text());
  if (const auto& object = finding.object) {
    add("ORPHAND_DOCKER_ID", object->id);
    add("ORPHAND_DOCKER_NAME", object->name);
    add("ORPHAND_DOCKER_IMAGE", object->image);
  } else {
    add("ORPHAND_ID", fmt::format("{:x}", finding.who.id));
    add("ORPHAND_PID", std::to_string(finding.who.pid));
    add("ORPHAND_COMMAND", join_command(finding.who.command));
    add("ORPHAND_RSS_BYTES", std::to_string(finding.rss_bytes));
  }
  const Root& root = finding.root;
  add("ORPHAND_ROOT_PID", std::to_string(root.who.pid));
  add("ORPHAND_ROOT_COMMAND", join_command(root.who.command));
  if (root.ending.exit_code) add("ORPHAND_ROOT_EXIT_CODE", std::to_string(*root.ending.exit_code));
  add("ORPHAND_ROOT_SIGNAL", root.signal_text());
  if (const auto& workload = finding.workload) {
    add("ORPHAND_NAMESPACE", workload->pod_namespace);
    add("ORPHAND_POD", workload->pod);
    add("ORPHAND_CONTAINER", workload->container);
  }
  return fields;
}

}  // namespace

void EventLog::withdrawn(const Finding& victim) {
  if (victim.object) being_removed_.erase(victim.object->id);
}

void EventLog::signalled(const Finding& victim, Duration /*latency*/) {
  if (victim.object) {
    if (!being_removed_.insert(victim.object->id).second) return;
  } else if (victim.signal == SIGKILL) {
    killed_at_once_.insert(victim.who.id);
  }
  write(Event::kSignalled, victim);
}

// SIGKILL is logged here and not when it is announced, which would delay it.
void EventLog::settled(const Finding& finding) {
  const uint64_t id = finding.who.id;
  if (finding.state == State::kWouldReap) return write(Event::kWouldReap, finding);
  if (finding.object) {
    const bool logged = being_removed_.erase(finding.object->id) > 0;
    if (finding.state == State::kReaped && !logged) write(Event::kSignalled, finding);
    if (finding.state == State::kStuck) write(Event::kStuck, finding);
    return;
  }
  const bool killed_at_once = killed_at_once_.erase(id) > 0;
  if (finding.state == State::kStuck) {
    if (stuck_.insert(id).second) write(Event::kStuck, finding);
  } else if (finding.state == State::kReaped) {
    if (stuck_.erase(id) > 0) return write(Event::kUnstuck, finding);
    if (finding.signal == SIGKILL && !killed_at_once) write(Event::kKilled, finding);
  }
}

void EventLog::write(Event event, const Finding& finding) {
  const Finding shown = masked(finding);
  const std::string who = subject(shown) + place(shown);
  const auto say = [&](log::Level level, std::string_view event_name, const std::string& line) {
    sink_(level, line, with_fields_ ? fields_of(event_name, shown) : log::Fields());
  };
  const bool object = shown.object.has_value();
  switch (event) {
    case Event::kSignalled:
      return say(log::Level::kInfo, "reap",
                 fmt::format("{} {}{}: {}", object ? "removing" : "reaping", who,
                             shown.signal && !object ? " with " + signal_name(*shown.signal) : "",
                             cause(shown)));
    case Event::kWouldReap:
      return say(log::Level::kInfo, "would-reap",
                 fmt::format("would {} {}: {}", object ? "remove" : "reap", who, cause(shown)));
    case Event::kKilled:
      return say(log::Level::kInfo, "kill",
                 fmt::format("sent SIGKILL to {}: it outlasted the grace period", who));
    case Event::kStuck:
      return say(log::Level::kWarning, "stuck",
                 fmt::format("{} is stuck: {}", who,
                             object ? "Docker did not remove it"
                                    : "it survives SIGKILL (frozen, or in uninterruptible sleep)"));
    case Event::kUnstuck:
      return say(log::Level::kInfo, "unstuck", fmt::format("{} was stuck and has now ended", who));
  }
}

}  // namespace orphan

#include "orphan/kube/pod_event.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "orphan/rules/privacy.h"

namespace orphan::kube {
namespace {

// With these a message stays under the 1,024 bytes that the Events API allows.
constexpr size_t kMaxCommandBytes = 120;
constexpr size_t kMaxNamed = 3;

using Victims = std::vector<const Finding*>;

std::string shown(Who who) {
  cut_and_mask(who);
  std::string text = printable(join_command(who.command));
  if (text.size() <= kMaxCommandBytes) return text;
  size_t end = kMaxCommandBytes;
  while ((text[end] & 0xc0) == 0x80) --end;  // Not inside a UTF-8 character.
  return text.substr(0, end) + "...";
}

std::string describe_root(const Finding& victim) {
  const Root& root = victim.root;
  Who who = root.who;
  Command& command = who.command;
  // The pod's owner reads this, and has no right to the arguments of a process outside the pod.
  if (root.who.pid_namespace != victim.who.pid_namespace && command.size() > 1) command.resize(1);
  const std::string name = command.empty() ? "a process" : "`" + shown(who) + "`";
  if (!root.ended_at) return name + " (still running)";
  return fmt::format("{} ({})", name, root.ending.describe());
}

// "1 process (19M) in container app, left by `tctl wf show` (exit 1): `tctl-auth`"
std::string describe(const Victims& victims) {
  uint64_t bytes = 0;
  std::string names;
  for (size_t i = 0; i < victims.size(); ++i) {
    bytes += victims[i]->rss_bytes;
    if (i >= kMaxNamed) continue;
    names += fmt::format("{}`{}`", i > 0 ? ", " : "", shown(victims[i]->who));
  }
  if (victims.size() > kMaxNamed) names += fmt::format(" and {} more", victims.size() - kMaxNamed);
  const Finding& first = *victims.front();
  const std::string& container = first.workload->container;
  return fmt::format("{} process{} ({}){}, left by {}: {}", victims.size(),
                     victims.size() == 1 ? "" : "es", format_bytes(bytes),
                     container.empty() ? "" : " in container " + printable(container),
                     describe_root(first), names);
}

PodEvent describe_pod(const Victims& all) {
  Victims reaped;
  std::copy_if(all.begin(), all.end(), std::back_inserter(reaped),
               [](const Finding* victim) { return victim->state == State::kReaped; });
  PodEvent event;
  event.workload = *all.front()->workload;
  event.time = std::chrono::system_clock::now();
  if (reaped.empty()) {
    const Reason why = all.front()->reason;
    event.reason = "OrphansFound";
    event.message = fmt::format(
        "{}, so nothing was signalled. Would have reaped {}.",
        why == Reason::kDryRun ? "Dry run" : fmt::format("Reported only ({})", reason_name(why)),
        describe(all));
    return event;
  }
  event.reason = "OrphansReaped";
  event.message = fmt::format("Reaped {}.", describe(reaped));
  if (reaped.size() < all.size()) {
    event.message += fmt::format(" {} more only reported.", all.size() - reaped.size());
  }
  const auto zombies = std::count_if(reaped.begin(), reaped.end(),
                                     [](const Finding* victim) { return victim->zombie; });
  if (zombies > 0) {
    event.message += fmt::format(
        " {} because the container's PID 1 does not wait for children: start it under an init "
        "such as tini, or set shareProcessNamespace: true.",
        zombies == 1 ? "1 stays as a zombie" : fmt::format("{} stay as zombies", zombies));
  }
  return event;
}

}  // namespace

std::vector<PodEvent> describe_session(std::span<const Finding> victims) {
  std::map<std::string_view, Victims> by_pod;
  for (const Finding& victim : victims) {
    if (victim.state != State::kReaped && victim.state != State::kWouldReap) continue;
    if (!victim.workload || victim.workload->pod.empty()) continue;
    by_pod[victim.workload->pod_uid].push_back(&victim);
  }
  std::vector<PodEvent> events;
  events.reserve(by_pod.size());
  for (const auto& pod : by_pod) events.push_back(describe_pod(pod.second));
  return events;
}

std::string event_json(const PodEvent& event, const std::string& node) {
  const Workload& pod = event.workload;
  // A name has at most 253 characters, and each part between dots ends in a letter or digit.
  std::string name = pod.pod.substr(0, 200);
  name.erase(name.find_last_not_of(".-") + 1);
  name += fmt::format(".{:x}", Duration(event.time.time_since_epoch()).count());
  std::string message = event.message;
  if (event.skipped > 0) {
    message += fmt::format(" Earlier sessions with no Event (rate limit): {}.", event.skipped);
  }
  const std::string time = format_time(event.time);
  // For a static pod too, the cgroup's uid is the one by which `kubectl describe` finds Events.
  const nlohmann::json json = {
      {"apiVersion", "v1"},
      {"kind", "Event"},
      {"metadata", {{"name", name}, {"namespace", pod.pod_namespace}}},
      {"involvedObject",
       {{"apiVersion", "v1"},
        {"kind", "Pod"},
        {"namespace", pod.pod_namespace},
        {"name", pod.pod},
        {"uid", pod.pod_uid}}},
      {"type", "Warning"},
      {"reason", event.reason},
      {"message", message},
      {"source", {{"component", "orphand"}, {"host", node}}},
      {"reportingComponent", "orphand"},
      {"reportingInstance", node},
      {"firstTimestamp", time},
      {"lastTimestamp", time},
      {"count", 1},
  };
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace orphan::kube

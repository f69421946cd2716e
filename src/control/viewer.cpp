#include "viewer.h"

#include <charconv>

#include "orphan/view/grounds.h"

namespace orphan {

pid_t Viewer::pid_of(const Who& who) const {
  if (!owns(who.uid)) return 0;
  if (!container) return who.pid;
  return who.pid_namespace == container->pid_namespace ? who.inner_pid : 0;
}

bool Viewer::may_see(const Finding& finding, bool this_boot) const {
  if (!owns(finding.who.uid)) return false;
  if (!container) return true;
  // Namespace inodes are reused, so an earlier container could have had the same.
  const Who& local = finding.object ? finding.root.who : finding.who;
  return this_boot && finding.time >= container_since &&
         local.pid_namespace == container->pid_namespace;
}

void Viewer::redact(Root& root) const {
  if (root.who.id == 0) return;
  root.who.pid = pid_of(root.who);
  root.redacted = root.who.pid == 0;
  if (root.redacted) root.who = {};
}

void drop_particulars(Finding& finding) {
  // The words for a mark name only pids and uids, which redact() deals with.
  if (finding.state == State::kRunning || spares(finding.reason)) return;
  finding.evidence =
      reason_meaning(finding.cause != Reason::kNone ? finding.cause : finding.reason);
  finding.outcome.detail.clear();
}

Finding Viewer::shown(Finding finding, Audience audience,
                      const std::function<pid_t(pid_t)>& own_pid) const {
  if (finding.privileged && uid != 0) {
    finding.holds.reset();
    drop_particulars(finding);
  }
  finding.evidence = redact(finding.evidence, [&](pid_t pid) {
    for (const Who* who : {&finding.who, &finding.root.who}) {
      if (who->pid == pid) return pid_of(*who);
    }
    return own_pid(pid);
  });
  finding.who.pid = pid_of(finding.who);
  redact(finding.root);
  return masked(std::move(finding), kMaxShownBytes, audience);
}

std::string Viewer::redact(std::string_view evidence,
                           const std::function<pid_t(pid_t)>& own_pid) const {
  constexpr std::string_view kEnd = "id ";
  std::string out;
  for (size_t at = 0; !sees_all() && (at = evidence.find(kEnd)) != std::string_view::npos;) {
    out += evidence.substr(0, at + kEnd.size());
    evidence.remove_prefix(at + kEnd.size());
    const bool is_pid = out.ends_with("pid ");
    uint32_t number = 0;
    const auto [rest, error] = std::from_chars(evidence.begin(), evidence.end(), number);
    if (error != std::errc() || (!is_pid && !out.ends_with("uid "))) continue;
    evidence = {rest, evidence.end()};
    if (is_pid) number = own_pid(static_cast<pid_t>(number));
    out += (is_pid ? number != 0 : number == uid) ? std::to_string(number) : "(hidden)";
  }
  return out.append(evidence);
}

}  // namespace orphan

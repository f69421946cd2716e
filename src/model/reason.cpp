#include "orphan/model/reason.h"

namespace orphan {
namespace {

struct Wording {
  Reason reason;
  std::string_view name;
  std::string_view meaning;
};

constexpr Wording kWordings[] = {
    {Reason::kNone, "", "it has not been judged yet"},
    {Reason::kProtected, "protected", "it is a PID namespace's init, or orphand itself"},
    {Reason::kUnknown, "unknown", "part of its history was not seen"},
    {Reason::kNotPermitted, "not-permitted", "the root's user could not have signalled it"},
    {Reason::kOptOut, "opt-out", "it was asked to be kept"},
    {Reason::kRule, "rule", "a keep rule matches"},
    {Reason::kHandedOff, "handed-off", "its parent exited 0 and left it running"},
    {Reason::kNohup, "nohup", "it was set up to outlive a hang-up"},
    {Reason::kOwnSession, "own-session", "it is not in its parent's POSIX session"},
    {Reason::kShellJob, "shell-job", "a shell with job control started it as a job"},
    {Reason::kBackgroundJob, "background-job", "a shell started it in the background"},
    {Reason::kEndedRoot, "ended-root", "it or a descendant sent the signal that ended the root"},
    {Reason::kOtherCgroup, "other-cgroup", "it is not in its parent's cgroup"},
    {Reason::kSupervised, "supervised", "the root is a systemd service, so KillMode= decides"},
    {Reason::kDesktop, "desktop", "it is a desktop application"},
    {Reason::kAttached, "attached", "a spared process depends on it"},
    {Reason::kMount, "mount", "it serves a FUSE file system"},
    {Reason::kServing, "serving", "it has had a client since the root ended"},
    {Reason::kVirtualMachine, "virtual-machine", "it runs a virtual machine"},
    {Reason::kRootSucceeded, "root-succeeded", "no session around it has failed"},
    {Reason::kDryRun, "dry-run", "it is a leak, but this is a dry run"},
    {Reason::kReport, "report", "it is a leak, but a rule asks only for a report"},
    {Reason::kPaused, "paused", "it is a leak, but reaping was paused"},
    {Reason::kStale, "stale", "it is a leak, but the failure was learnt of too late"},
    {Reason::kRateLimit, "rate-limit", "it is a leak, but max_reaps_per_minute was reached"},
    {Reason::kLeak, "leak", "nothing shows that it was meant to outlive the root"},
    {Reason::kCoprocess, "coprocess", "its stdin and stdout lead to the ended root"},
    {Reason::kForgottenServer, "forgotten-server", "it is a server that a script left running"},
    {Reason::kEverything, "everything", "the policy is everything"},
    {Reason::kMaxAge, "max-age", "it is older than a rule's max_age"},
    {Reason::kByHand, "by-hand", "orphanctl reap asked for it"},
    {Reason::kSpinning, "spinning", "it uses a CPU, but does no work that anyone will see"},
    {Reason::kSuperseded, "superseded", "it is an idle server whose port another process wanted"},
    {Reason::kAbandoned, "abandoned", "nothing uses it, and whoever it wrote to has gone"},
};

const Wording& wording(Reason reason) {
  for (const Wording& entry : kWordings) {
    if (entry.reason == reason) return entry;
  }
  return kWordings[0];
}

}  // namespace

std::string_view reason_name(Reason reason) {
  return wording(reason).name;
}

std::optional<Reason> parse_reason(std::string_view name) {
  for (const Wording& entry : kWordings) {
    if (entry.name == name) return entry.reason;
  }
  return std::nullopt;
}

std::string_view reason_meaning(Reason reason) {
  return wording(reason).meaning;
}

}  // namespace orphan

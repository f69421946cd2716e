#include "orphan/model/reason.h"

namespace orphan {
namespace {

struct Name {
  Reason reason;
  std::string_view name;
};

constexpr Name kNames[] = {
    {Reason::kNone, ""},
    {Reason::kProtected, "protected"},
    {Reason::kUnknown, "unknown"},
    {Reason::kNotPermitted, "not-permitted"},
    {Reason::kOptOut, "opt-out"},
    {Reason::kRule, "rule"},
    {Reason::kHandedOff, "handed-off"},
    {Reason::kNohup, "nohup"},
    {Reason::kOwnSession, "own-session"},
    {Reason::kShellJob, "shell-job"},
    {Reason::kBackgroundJob, "background-job"},
    {Reason::kEndedRoot, "ended-root"},
    {Reason::kOtherCgroup, "other-cgroup"},
    {Reason::kSupervised, "supervised"},
    {Reason::kDesktop, "desktop"},
    {Reason::kAttached, "attached"},
    {Reason::kMount, "mount"},
    {Reason::kServing, "serving"},
    {Reason::kVirtualMachine, "virtual-machine"},
    {Reason::kRootSucceeded, "root-succeeded"},
    {Reason::kDryRun, "dry-run"},
    {Reason::kReport, "report"},
    {Reason::kPaused, "paused"},
    {Reason::kStale, "stale"},
    {Reason::kRateLimit, "rate-limit"},
    {Reason::kLeak, "leak"},
    {Reason::kCoprocess, "coprocess"},
    {Reason::kForgottenServer, "forgotten-server"},
    {Reason::kEverything, "everything"},
    {Reason::kMaxAge, "max-age"},
    {Reason::kByHand, "by-hand"},
    {Reason::kSpinning, "spinning"},
    {Reason::kSuperseded, "superseded"},
    {Reason::kAbandoned, "abandoned"},
};

const Name& entry_of(Reason reason) {
  for (const Name& entry : kNames) {
    if (entry.reason == reason) return entry;
  }
  return kNames[0];
}

}  // namespace

std::string_view reason_name(Reason reason) {
  return entry_of(reason).name;
}

std::optional<Reason> parse_reason(std::string_view name) {
  for (const Name& entry : kNames) {
    if (entry.name == name) return entry.reason;
  }
  return std::nullopt;
}

}  // namespace orphan

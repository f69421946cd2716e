// Why a process is spared or reaped.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace orphan {

// The numbers are stored in the pinned maps and never change. Marks are tried in this order.
enum class Reason : uint8_t {
  kNone = 0,
  // Marks that every policy respects.
  kProtected = 1,
  kUnknown = 2,
  kNotPermitted = 3,
  kOptOut = 4,
  kRule = 5,
  // Signs of intent.
  kHandedOff = 16,
  kNohup = 17,
  kOwnSession = 18,
  kShellJob = 19,
  kBackgroundJob = 20,
  kEndedRoot = 21,
  kOtherCgroup = 22,
  kSupervised = 23,
  kDesktop = 24,
  kAttached = 25,
  kMount = 26,
  kServing = 27,
  kVirtualMachine = 28,
  // Nothing to judge.
  kRootSucceeded = 48,
  // A leak that is only reported.
  kDryRun = 64,
  kReport = 65,
  kPaused = 66,
  kStale = 67,
  kRateLimit = 68,
  // Reaped.
  kLeak = 96,
  kCoprocess = 97,
  kForgottenServer = 98,
  kEverything = 99,
  kMaxAge = 100,
  kByHand = 101,
  kSpinning = 102,
  kSuperseded = 103,
  kAbandoned = 104,
};

constexpr bool always_respected(Reason r) {
  return r >= Reason::kProtected && r < Reason::kHandedOff;
}
constexpr bool spares(Reason r) {
  return r >= Reason::kProtected && r < Reason::kDryRun;
}
// What `everything` disregards, and a rule's `ignore_marks` may name.
constexpr bool sign_of_intent(Reason r) {
  return spares(r) && !always_respected(r);
}
constexpr bool only_reports(Reason r) {
  return r >= Reason::kDryRun && r < Reason::kLeak;
}
constexpr bool reaps(Reason r) {
  return r >= Reason::kLeak;
}
constexpr bool by_order(Reason r) {
  return r == Reason::kByHand || r == Reason::kMaxAge;
}

// The public name, such as "not-permitted"; empty for kNone.
std::string_view reason_name(Reason reason);
std::optional<Reason> parse_reason(std::string_view name);

}  // namespace orphan

// What a verdict rests on, as a value. view/grounds.cpp has the words for each.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "orphan/sys/clock.h"

namespace orphan {

// They are never stored, so their numbers may change.
enum class Ground : uint8_t {
  // Marks that every policy respects.
  kQuoted,  // Words that came with the evidence, such as a pod's annotation or a failed read.
  kNamespaceInit,
  kIsOrphand,
  kRanBeforeTracking,
  kGapInRecord,
  kParentsEndUnseen,
  kLauncherUnseen,
  kAskedByOtherUser,
  kLauncherWasOtherUser,
  kForkedByOtherUser,
  kRunByOtherUser,
  kOwnUids,
  kKept,
  kEnvironmentOptsOut,
  kWhereItRuns,
  kKeptByRule,
  kKeptByBuiltInRule,
  kRulesReason,
  kPassesSignalOn,

  // Signs of intent.
  kParentSucceeded,
  kNewMaster,
  kRanNohup,
  kIgnoresHangUp,
  kOutlivedHangUp,
  kCalledSetsid,
  kOtherSession,
  kShellJob,
  kStartedForBackground,
  kShellDidNotWait,
  kEndedLauncher,
  kOtherCgroup,
  kLauncherIsService,
  kOpened,
  kOnDisplay,
  kHoldsFuse,
  kRunsMachine,
  kAboveOneThatStays,
  kTiedToSpared,
  kTiedToUsed,
  kHadClient,

  // Why it is reaped.
  kUnmarked,
  kReapedByHand,
  kAncestorTooOld,
  kTooOld,
  kTooOldForRule,
  kUnderRun,
  kUnderEverything,
  kDetachedOnPipes,
  kServesOnScriptsOutput,
  kTerminalHungUp,
  kStdioDead,
  kStdoutDead,
  kNobodyReads,
  kHoldsScriptsOutput,
  kPortWanted,
  kCleanTakesIt,
  kEndingUnknown,
  kDescendsFrom,
  kReapingTurnedOff,
  kSignalRefused,

  // Work.
  kWrote,
  kRead,
  kWroteToPipe,
  kReadFromPipe,
  kWroteToDisk,
  kWroteToClosedFiles,
  kTouchedMapping,
  kMovedOverTcp,
  kMovedOverUdp,
  kMovedOverUnix,
  kAccepted,
  kConnected,
  kGotUnixPeer,
  kInTheLast,

  // Rest, and what comes of it.
  kBusy,
  kLoops,
  kAwaitsTimer,
  kAwaitsLock,
  kAwaitsReply,
  kMayBeWorking,
  kIdle,
  kAfterWorking,
  kListensOnPort,
  kListensOnUnix,
  kHasOutputFile,
  kHasConnection,
  kReapedIn,
  kReapedAfterItStops,
  kJudgedAfterTie,
  kToldToFinish,
  kDrains,
  kMayEnd,
  kNotShownYet,
  kFinishing,
  kStillWorks,
  kFinishingButWaits,
  kFedByLeak,

  // Containers and networks.
  kClientOptsOut,
  kClientKept,
  kClientSpared,
  kClientWasOtherUser,
  kClientUnread,
  kClientsPlaceUnknown,
  kClientsEndUnseen,
  kClientsEndForgotten,
  kClientSucceeded,
  kIsRyuk,
  kReusable,
  kSharedByTests,
  kCrossplaneWouldKeep,
  kNotRendersNetwork,
  kCleanupPolicy,
  kCleanupUnknown,
  kKeepLabel,
  kRestartPolicy,
  kUsedByContainer,
  kAnotherObject,
  kOtherUsersObject,
  kOnlyReported,
  kNoRemovalRule,
  kRemovalRule,
  kCreatedUnderRun,
  kWouldBeRemoved,
  kLeftInDryRun,
  kLeftInPause,
  kLeftUnderDryRule,
  kLingers,
  kEngineTooSlow,

  // Replay.
  kMayHaveHitRateLimit,
  kOtherPast,
  kTieMayHaveEnded,
  kNoLookThen,
  kAfterParentsReap,
  kBeforeStoredLook,
  kLauncherSpared,
  kForOtherLauncher,
};

struct ByteCount {
  uint64_t bytes = 0;
};

struct Clause {
  using Detail = std::variant<int64_t, Duration, ByteCount, std::string>;

  Ground ground = Ground::kQuoted;
  std::vector<Detail> details;
};

// Empty if there is nothing to say.
using Grounds = std::vector<Clause>;

template <typename... Details>
Grounds because(Ground ground, Details... details) {
  return {Clause{ground, {Clause::Detail(std::move(details))...}}};
}

// Empty unless it holds.
inline Grounds because_if(bool holds, Ground ground) {
  return holds ? because(ground) : Grounds();
}

inline Grounds operator+(Grounds first, const Grounds& then) {
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

}  // namespace orphan

#include "orphan/view/grounds.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "orphan/sys/duration.h"
#include "orphan/sys/text.h"

namespace orphan {
namespace {

constexpr std::pair<Reason, std::string_view> kMeanings[] = {
    {Reason::kNone, "it has not been judged yet"},
    {Reason::kProtected, "it is a PID namespace's init, or orphand itself"},
    {Reason::kUnknown, "part of its history was not seen"},
    {Reason::kNotPermitted, "the launcher's user could not have signalled it"},
    {Reason::kOptOut, "it was asked to be kept"},
    {Reason::kRule, "a keep rule matches"},
    {Reason::kHandedOff, "its parent exited 0 and left it running"},
    {Reason::kNohup, "it was set up to outlive a hang-up"},
    {Reason::kOwnSession, "it is not in its parent's POSIX session"},
    {Reason::kShellJob, "a shell with job control started it as a job"},
    {Reason::kBackgroundJob, "a shell started it in the background"},
    {Reason::kEndedRoot, "it or a descendant sent the signal that ended the launcher"},
    {Reason::kOtherCgroup, "it is not in its parent's cgroup"},
    {Reason::kSupervised, "the launcher is a systemd service, so KillMode= decides"},
    {Reason::kDesktop, "it is a desktop application"},
    {Reason::kAttached, "a spared process depends on it"},
    {Reason::kMount, "it serves a FUSE file system"},
    {Reason::kServing, "it has had a client since the launcher ended"},
    {Reason::kVirtualMachine, "it runs a virtual machine"},
    {Reason::kRootSucceeded, "no session around it has failed"},
    {Reason::kDryRun, "it is a leak, but this is a dry run"},
    {Reason::kReport, "it is a leak, but a rule asks only for a report"},
    {Reason::kPaused, "it is a leak, but reaping was paused"},
    {Reason::kStale, "it is a leak, but the failure was learnt of too late"},
    {Reason::kRateLimit, "it is a leak, but max_reaps_per_minute was reached"},
    {Reason::kLeak, "nothing shows that it was meant to outlive the launcher"},
    {Reason::kCoprocess, "its stdin and stdout lead to the ended launcher"},
    {Reason::kForgottenServer, "it is a server that a script left running"},
    {Reason::kEverything, "the policy is everything"},
    {Reason::kMaxAge, "it is older than a rule's max_age"},
    {Reason::kByHand, "orphanctl reap asked for it"},
    {Reason::kSpinning, "it uses a CPU, but does no work that anyone will see"},
    {Reason::kSuperseded, "it is an idle server whose port another process wanted"},
    {Reason::kAbandoned, "nothing uses it, and whoever it wrote to has gone"},
};

// Each {} is a detail. One that begins with a space or a mark goes on from the clause before it.
constexpr std::pair<Ground, std::string_view> kPhrases[] = {
    {Ground::kQuoted, "{}"},
    {Ground::kNamespaceInit, "it is the init of a PID namespace"},
    {Ground::kIsOrphand, "it is orphand"},
    {Ground::kRanBeforeTracking, "it was already running when orphand first saw it"},
    {Ground::kGapInRecord, "one of its execs or forks was not recorded"},
    {Ground::kParentsEndUnseen, "its parent's end was not recorded"},
    {Ground::kLauncherUnseen, "the launcher's program was not recorded"},
    {Ground::kAskedByOtherUser, "the request came from another user"},
    {Ground::kLauncherWasOtherUser, "the launcher ran as another user"},
    {Ground::kForkedByOtherUser, "the launcher forked as another user"},
    {Ground::kRunByOtherUser, "`run` came from another user"},
    {Ground::kOwnUids, "its own real, effective and saved uids are {}, {} and {}"},
    {Ground::kKept, "orphanctl keep asked for it to stay"},
    {Ground::kEnvironmentOptsOut, "its environment asks for it to stay, as with ORPHAND_KEEP"},
    {Ground::kWhereItRuns, "of where it runs"},
    {Ground::kKeptByRule, "the rule \"{}\" keeps it"},
    {Ground::kKeptByBuiltInRule, "the built-in rule \"{}\" keeps it"},
    {Ground::kRulesReason, ": {}"},
    {Ground::kPassesSignalOn, "it would pass a signal on to pid {}, which must not get one"},
    {Ground::kParentSucceeded, "its parent exited 0 and left it running"},
    {Ground::kNewMaster, "it has taken over as its parent's new master"},
    {Ground::kRanNohup, "it was started through nohup"},
    {Ground::kIgnoresHangUp, "it came to ignore SIGHUP, which its parent did not"},
    {Ground::kOutlivedHangUp, "it outlived the hang-up that ended the launcher"},
    {Ground::kCalledSetsid, "it called setsid"},
    {Ground::kOtherSession, "it is not in its parent's POSIX session"},
    {Ground::kShellJob, "a shell started it as a job, in another process group"},
    {Ground::kStartedForBackground,
     "a shell started it with SIGINT ignored or stdin on /dev/null, as shells do for `&`"},
    {Ground::kShellDidNotWait, "the launcher is a shell that exited without waiting for it"},
    {Ground::kEndedLauncher, "it or a descendant sent the {} that ended the launcher"},
    {Ground::kOtherCgroup, "it is not in its parent's cgroup"},
    {Ground::kLauncherIsService,
     "systemd started the launcher as a service, so the unit's KillMode= decides"},
    {Ground::kOpened, "it was opened through xdg-open or gio"},
    {Ground::kOnDisplay, "it is connected to the display at {}"},
    {Ground::kHoldsFuse, "it holds /dev/fuse, so a mounted file system depends on it"},
    {Ground::kRunsMachine, "it runs a virtual machine, whose memory is saved nowhere else"},
    {Ground::kAboveOneThatStays,
     "it could relay a signal to its descendant, pid {}, which is meant to stay"},
    {Ground::kTiedToSpared, "it has a live pipe or connection to pid {}, which is spared"},
    {Ground::kTiedToUsed, "it has a live pipe or connection to pid {}, which is in use"},
    {Ground::kHadClient, "it listens, and has had a client since the launcher ended"},
    {Ground::kUnmarked, "nothing shows that it was meant to outlive the launcher"},
    {Ground::kReapedByHand, "uid {} ran orphanctl reap"},
    {Ground::kAncestorTooOld, "an ancestor is older than max_age"},
    {Ground::kTooOld, "it is older than max_age"},
    {Ground::kTooOldForRule, "it is older than the {} that the rule \"{}\" allows"},
    {Ground::kUnderRun, "the launcher was started by orphanctl run"},
    {Ground::kUnderEverything, "the policy is everything, so signs of intent do not count"},
    {Ground::kDetachedOnPipes,
     "it was started detached, but stdin and stdout are pipes to the ended launcher"},
    {Ground::kServesOnScriptsOutput,
     "it is a background job that serves TCP port {} and still writes to the script's own output"},
    {Ground::kTerminalHungUp, "its terminal was hung up"},
    {Ground::kStdioDead, "stdin and stdout are pipes to the ended launcher"},
    {Ground::kStdoutDead, "stdout is a pipe to the ended launcher"},
    {Ground::kNobodyReads, "nobody is left to read its stdout"},
    {Ground::kHoldsScriptsOutput, "it is a background job that holds its ended script's output"},
    {Ground::kPortWanted, "another process of its user wanted its port"},
    {Ground::kCleanTakesIt, ", so `orphanctl clean` takes it if it is idle"},
    {Ground::kEndingUnknown, "its launcher has ended, and /proc does not show whether it failed"},
    {Ground::kDescendsFrom, "it descends from pid {}, and {}"},
    {Ground::kReapingTurnedOff, "it was signalled, and then reaping was turned off"},
    {Ground::kSignalRefused, "the kernel refused orphand's signal"},
    {Ground::kWrote, "wrote {} to {}"},
    {Ground::kRead, "read {} from {}"},
    {Ground::kWroteToPipe, "moved {} to a pipe"},
    {Ground::kReadFromPipe, "read {} from a pipe"},
    {Ground::kWroteToDisk, "wrote {} to disk"},
    {Ground::kWroteToClosedFiles, "wrote {} to files that it has closed again"},
    {Ground::kTouchedMapping, "touched new pages with {} mapped for writing"},
    {Ground::kMovedOverTcp, "moved {} over TCP"},
    {Ground::kMovedOverUdp, "moved {} over UDP"},
    {Ground::kMovedOverUnix, "moved {} over a Unix socket"},
    {Ground::kAccepted, "accepted a connection on port {}"},
    {Ground::kConnected, "opened a connection"},
    {Ground::kGotUnixPeer, "got a new peer on a Unix socket"},
    {Ground::kInTheLast, " in the last {}"},
    {Ground::kBusy, "busy, with no file or connection moving for {}"},
    {Ground::kLoops, "busy with a loop that leads nowhere for {}"},
    {Ground::kAwaitsTimer, "waiting for a timer that is due in {}"},
    {Ground::kAwaitsLock, "waiting for a lock on a file, for {} so far"},
    {Ground::kAwaitsReply, "waiting for a reply, for {} so far"},
    {Ground::kMayBeWorking,
     "waiting, since it has run and may have moved data where that cannot be seen"},
    {Ground::kIdle, "idle for {}"},
    {Ground::kAfterWorking, ", after working for {}"},
    {Ground::kListensOnPort, ", and listens on port {}"},
    {Ground::kListensOnUnix, ", and listens on a Unix socket"},
    {Ground::kHasOutputFile, ", and has {} open for writing"},
    {Ground::kHasConnection, ", and has a live connection"},
    {Ground::kReapedIn, "will be reaped in {}"},
    {Ground::kReapedAfterItStops, "will be reaped {} after it stops"},
    {Ground::kJudgedAfterTie, "will be judged again when that ends"},
    {Ground::kToldToFinish, "pid {} was sent {}, and has time to finish"},
    {Ground::kDrains, "its input has ended, and it has time to write the rest"},
    {Ground::kMayEnd, "it may be about to end"},
    {Ground::kNotShownYet, "it has yet to show whether it works"},
    {Ground::kFinishing, "it is finishing its work"},
    {Ground::kStillWorks, "it is still at work"},
    {Ground::kFinishingButWaits, "it is finishing, and waits for something"},
    {Ground::kFedByLeak, "its input ends when another leftover has gone"},
    {Ground::kClientOptsOut, "its client's environment asks to be kept"},
    {Ground::kClientKept, "orphanctl keep covered its client"},
    {Ground::kClientSpared, "its client is, or came from, pid {}, which was spared"},
    {Ground::kClientWasOtherUser, "its client ran as another user than the launcher"},
    {Ground::kClientUnread, "its client's command or environment was not read in full"},
    {Ground::kClientsPlaceUnknown, "where its client ran is not known, so a rule may spare it"},
    {Ground::kClientsEndUnseen, "how its client ended was not seen"},
    {Ground::kClientsEndForgotten, "the end of its client is no longer on record"},
    {Ground::kClientSucceeded, "its client succeeded"},
    {Ground::kIsRyuk,
     "it is Testcontainers' Ryuk, which serves other clients too and then ends by itself"},
    {Ground::kReusable, "Testcontainers made it to be used again"},
    {Ground::kSharedByTests, "other test binaries of its Testcontainers session may be using it"},
    {Ground::kCrossplaneWouldKeep, "crossplane might not have removed it"},
    {Ground::kNotRendersNetwork, ": it is not the render's own network"},
    {Ground::kCleanupPolicy, ": its clean-up policy is {}"},
    {Ground::kCleanupUnknown, ": its clean-up policy could not be learnt from the Functions' file"},
    {Ground::kKeepLabel, "it has the label orphand.keep"},
    {Ground::kRestartPolicy, "it has the restart policy {}"},
    {Ground::kUsedByContainer, "the container {} uses it"},
    {Ground::kAnotherObject, "it is not the object that was judged"},
    {Ground::kOtherUsersObject, "it belongs to another user"},
    {Ground::kOnlyReported, "a rule asks only for a report"},
    {Ground::kNoRemovalRule, "its client left it, and no rule has containers = \"remove\""},
    {Ground::kRemovalRule, "a rule has containers = \"remove\""},
    {Ground::kCreatedUnderRun, "it was created under orphanctl run"},
    {Ground::kWouldBeRemoved, "it would be removed, but this is a dry run"},
    {Ground::kLeftInDryRun, "it was left, or due to be removed, during a dry run"},
    {Ground::kLeftInPause, "it was left, or due to be removed, while reaping was paused"},
    {Ground::kLeftUnderDryRule, "it was left while its rule was in dry run"},
    {Ground::kLingers, "it is judged once linger has passed"},
    {Ground::kEngineTooSlow, "the Engine did not remove it in {}"},
    {Ground::kMayHaveHitRateLimit, "max_reaps_per_minute may have been reached"},
    {Ground::kOtherPast, "what launched it would have had another end"},
    {Ground::kTieMayHaveEnded, "what it is attached to may have ended during its wait"},
    {Ground::kNoLookThen, "it would have been watched at a time when no look was taken"},
    {Ground::kAfterParentsReap, "it would have been judged after its parent was reaped"},
    {Ground::kBeforeStoredLook, "it would have been judged before the stored look"},
    {Ground::kLauncherSpared, "what launched it would have been spared"},
    {Ground::kForOtherLauncher, "it would have been judged for another launcher's end"},
};

constexpr bool has_each_ground_in_order() {
  size_t next = 0;
  for (const auto& [ground, phrase] : kPhrases) {
    if (static_cast<size_t>(ground) != next++) return false;
  }
  return std::end(kPhrases)[-1].first == Ground::kForOtherLauncher;
}
static_assert(has_each_ground_in_order());

struct DetailInWords {
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(Duration length) const { return format_duration(length); }
  std::string operator()(ByteCount count) const { return format_bytes(count.bytes); }
  std::string operator()(const std::string& text) const { return text; }
};

}  // namespace

std::string_view reason_meaning(Reason reason) {
  const auto* found =
      std::ranges::find(kMeanings, reason, &std::pair<Reason, std::string_view>::first);
  return (found != std::end(kMeanings) ? found : kMeanings)->second;
}

std::string in_words(const Grounds& grounds, Reason reason) {
  if (grounds.empty() && reason != Reason::kNone) return std::string(reason_meaning(reason));
  std::string words;
  for (const Clause& clause : grounds) {
    const std::string_view phrase = kPhrases[static_cast<size_t>(clause.ground)].second;
    if (!words.empty() && phrase.find_first_of(" ,:") != 0) words += "; ";
    fmt::dynamic_format_arg_store<fmt::format_context> details;
    for (const Clause::Detail& detail : clause.details) {
      details.push_back(std::visit(DetailInWords(), detail));
    }
    words += fmt::vformat(phrase, details);
  }
  return words;
}

}  // namespace orphan

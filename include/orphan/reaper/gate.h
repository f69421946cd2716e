// The only way in which orphand signals a process. Just before each signal it checks again what
// every policy respects: identity, uids, opt-out, `keep`, rules, placement, pause and dry run.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "orphan/evidence/evidence_source.h"
#include "orphan/judge/judge.h"
#include "orphan/reaper/restraints.h"

namespace orphan {

// Opens a pidfd, asks `confirm`, and only then signals through it. If the process has the pid when
// that answers, it had it at the open, so a recycled pid can never receive a signal.
Result<> send_through_pidfd(pid_t pid, int signal, const std::function<bool()>& confirm);

// For the event loop's thread, except keep().
class Gate {
 public:
  using Sender = std::function<decltype(send_through_pidfd)>;

  struct Request {
    const Session& session;
    size_t member = 0;
    int signal = 0;
    Reason reason = Reason::kNone;  // Why it is reaped. kNone for a SIGSTOP before it is judged.
    BootTime since;                 // When its session arose.
  };

  struct Outcome {
    enum class Kind {
      kSent,
      kGone,
      kChanged,  // The evidence is out of date, so it has to be judged again.
      kRefused,
    };
    Kind kind = Kind::kGone;
    Verdict why_not{};  // For kRefused.
  };

  // `config` is whichever is in force.
  Gate(EvidenceSource& processes, const Restraints& restraints,
       const std::shared_ptr<const Config>& config, Sender sender = send_through_pidfd)
      : processes_(processes), restraints_(restraints), config_(config), send_(std::move(sender)) {}

  Outcome signal(const Request& request);
  // Sends SIGCONT if orphand had stopped it, and otherwise nothing.
  void undo_stop(ProcessId id);

  // Calls `mark`, which sets `keep` in a record, while no signal is on its way. So once that has
  // succeeded, none follows. Any thread may call this.
  bool keep(const std::function<bool()>& mark);

 private:
  Outcome check(const Request& request);

  EvidenceSource& processes_;
  const Restraints& restraints_;
  const std::shared_ptr<const Config>& config_;
  const Sender send_;
  std::mutex mutex_;
};

}  // namespace orphan

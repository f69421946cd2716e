// Tells a victim's terminal, in one line, that the process was reaped.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <string>
#include <unordered_map>

#include "orphan/model/event_sink.h"

namespace orphan {

// Without its line ending. It names programs only, and nothing in it can disturb a terminal.
std::string notice_text(const Finding& victim);

class TerminalNotice : public EventSink {
 public:
  static constexpr unsigned kLinesInBurst = 8;  // For each terminal, in ten seconds.

  // Runs a task off the event loop, in the share of this account.
  using Offload = std::function<void(uint32_t account, std::function<void()> task)>;

  TerminalNotice(std::function<bool()> enabled, Offload offload)
      : enabled_(std::move(enabled)), offload_(std::move(offload)) {}

  void signalling(std::span<const Finding> victims) override;
  void withdrawn(const Finding& victim) override { sids_.erase(victim.who.id); }
  void signalled(const Finding& victim, Duration latency) override;
  void settled(const Finding& finding) override { sids_.erase(finding.who.id); }

 private:
  const std::function<bool()> enabled_;
  const Offload offload_;
  std::unordered_map<uint64_t, pid_t> sids_;   // Of the victims, by id.
  std::unordered_map<pid_t, unsigned> lines_;  // By POSIX session, since the burst began.
  BootTime burst_began_;
  std::atomic<size_t> queued_ = 0;
};

}  // namespace orphan

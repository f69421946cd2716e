// Passes each event on to several observers, in the order in which they were added.
#pragma once

#include <vector>

#include "orphan/model/event_sink.h"

namespace orphan {

class EventFanout : public EventSink {
 public:
  void add(EventSink& observer) { all_.push_back(&observer); }
  // Without arguments, the observers learn only the names of programs.
  void pass_arguments(bool pass) { arguments_ = pass; }

  void signalling(std::span<const Finding> victims) override;
  void stopping(const Finding& finding) override;
  void withdrawn(const Finding& victim) override;
  void signalled(const Finding& victim, Duration latency) override;
  void reprieved(const Finding& finding) override;
  void settled(const Finding& finding) override;
  void session_closed(std::span<const Finding> victims) override;

 private:
  template <typename Tell>
  void tell_all(std::span<const Finding> findings, const Tell& tell);

  std::vector<EventSink*> all_;
  bool arguments_ = true;
};

}  // namespace orphan

// Passes each event on to several observers, in the order in which they were added.
#pragma once

#include <vector>

#include "orphan/model/event_sink.h"

namespace orphan {

class EventFanout : public EventSink {
 public:
  void add(EventSink& observer) { all_.push_back(&observer); }

  void signalling(std::span<const Finding> victims) override {
    for (EventSink* one : all_) one->signalling(victims);
  }
  void stopping(const Finding& finding) override {
    for (EventSink* one : all_) one->stopping(finding);
  }
  void withdrawn(const Finding& victim) override {
    for (EventSink* one : all_) one->withdrawn(victim);
  }
  void signalled(const Finding& victim, Duration latency) override {
    for (EventSink* one : all_) one->signalled(victim, latency);
  }
  void reprieved(const Finding& finding) override {
    for (EventSink* one : all_) one->reprieved(finding);
  }
  void settled(const Finding& finding) override {
    for (EventSink* one : all_) one->settled(finding);
  }
  void session_closed(std::span<const Finding> victims) override {
    for (EventSink* one : all_) one->session_closed(victims);
  }

 private:
  std::vector<EventSink*> all_;
};

}  // namespace orphan

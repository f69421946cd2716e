// One log line for each victim. docs/orphand.md lists the journal's fields.
#pragma once

#include <functional>
#include <string>
#include <unordered_set>

#include "orphan/model/event_sink.h"
#include "orphan/sys/log.h"

namespace orphan {

class EventLog : public EventSink {
 public:
  using Sink = std::function<void(log::Level, std::string_view, const log::Fields&)>;

  EventLog() : EventLog(log::write, log::takes_fields()) {}
  EventLog(Sink sink, bool with_fields) : sink_(std::move(sink)), with_fields_(with_fields) {}

  void withdrawn(const Finding& victim) override;
  void signalled(const Finding& victim, Duration latency) override;
  void settled(const Finding& finding) override;

 private:
  enum class Event { kSignalled, kWouldReap, kKilled, kStuck, kUnstuck };
  void write(Event event, const Finding& finding);

  Sink sink_;
  bool with_fields_;
  // Each holds a victim only until it is reaped.
  std::unordered_set<uint64_t> killed_at_once_;
  std::unordered_set<uint64_t> stuck_;
  std::unordered_set<std::string> being_removed_;
};

}  // namespace orphan

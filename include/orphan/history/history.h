// The record on disk of what was reaped, or would have been. See docs/history.md.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "orphan/model/event_sink.h"
#include "orphan/sys/result.h"

namespace orphan {

class HistoryWriter;

class History : public EventSink {
 public:
  // Creates `state_dir` if need be. A full disk is no error: records wait in memory.
  static Result<std::unique_ptr<History>> open(const std::string& state_dir, uint64_t max_bytes);
  ~History() override;

  void set_max_bytes(uint64_t max_bytes);
  // How many times records could not be written at once. Any thread may ask.
  uint64_t write_errors() const;

  void signalling(std::span<const Finding> victims) override;
  void stopping(const Finding& finding) override;
  void withdrawn(const Finding& victim) override;
  void reprieved(const Finding& finding) override;
  void settled(const Finding& finding) override;

 private:
  explicit History(std::unique_ptr<HistoryWriter> writer);
  void record(std::string_view event, std::span<const Finding> findings);

  std::unique_ptr<HistoryWriter> writer_;
  std::string boot_;
};

// Visits each victim once, oldest first. One with no recorded outcome has the state kReaping.
// Safe on any thread while a History writes. Damaged records and newer formats are passed over.
Result<> read_history(const std::string& state_dir,
                      const std::function<void(Finding&&, bool this_boot)>& visit);

}  // namespace orphan

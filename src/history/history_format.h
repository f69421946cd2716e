// The lines of a history file. docs/history.md is the reference.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orphan/history/history.h"
#include "orphan/model/finding.h"
#include "orphan/model/process.h"

namespace orphan {

struct Snapshot;

constexpr unsigned kHistoryVersion = 1;
constexpr size_t kMaxLineBytes = size_t{1} << 20;

// The other events are named after the states that they report.
constexpr std::string_view kSignalEvent = "signal";
constexpr std::string_view kStopEvent = "stop";
constexpr std::string_view kWithdrawnEvent = "withdrawn";
constexpr std::string_view kLeftAloneEvent = "left-alone";
// These two hold no orphan, and their first field is named like the event.
constexpr std::string_view kOutcomeEvent = "outcome";
constexpr std::string_view kEvidenceEvent = "evidence";

std::string history_header();
// Empty if `text` does not begin with a header.
std::optional<unsigned> history_version(std::string_view text);

std::string record_line(std::string_view boot, std::string_view event, const Finding& finding);
std::string outcome_line(std::string_view boot, ProcessId id, Account account,
                         const Outcome& outcome);
std::string snapshot_line(std::string_view boot, Account account, const Snapshot& snapshot);

// All that folding needs, found without parsing the orphan.
struct RecordView {
  std::string_view line;
  std::string_view body;  // The orphan, the outcome or the evidence.
  std::string_view key;   // BOOT/ID.
  std::string_view event;
  int signal = 0;
  bool zombie = false;

  std::string_view boot() const { return key.substr(0, key.find('/')); }
};

// Empty if the line is no record, or is torn.
std::optional<RecordView> view_record(std::string_view line);

// For a record that holds an orphan. It does not parse the rest of that.
EntrySummary summary_of(const RecordView& record);

// Whose share of the history it uses.
Account account_of(const RecordView& record);

}  // namespace orphan

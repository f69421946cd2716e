// The lines of a history file. docs/history.md is the reference.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orphan/model/finding.h"

namespace orphan {

constexpr unsigned kHistoryVersion = 1;

// The other events are named after the states that they report.
constexpr std::string_view kSignalEvent = "signal";
constexpr std::string_view kStopEvent = "stop";
constexpr std::string_view kWithdrawnEvent = "withdrawn";

std::string history_header();
// Empty if `text` does not begin with a header.
std::optional<unsigned> history_version(std::string_view text);

// The kernel's id for this boot.
std::string boot_id();

std::string record_line(std::string_view boot, std::string_view event, const Finding& finding);

// All that folding needs, found without parsing the orphan.
struct RecordView {
  std::string_view orphan;
  std::string_view key;  // BOOT/ID.
  std::string_view event;
  int signal = 0;
  bool zombie = false;
};

// Empty if the line is no record, or is torn.
std::optional<RecordView> view_record(std::string_view line);

}  // namespace orphan

#include "orphan/history/history.h"

#include "history_format.h"
#include "history_writer.h"
#include "orphan/rules/privacy.h"

namespace orphan {

Result<std::unique_ptr<History>> History::open(const std::string& state_dir, uint64_t max_bytes) {
  auto writer = std::make_unique<HistoryWriter>(state_dir, max_bytes);
  if (auto started = writer->start(); !started) {
    return Error{started.error().message + " (choose a writable --state-dir)",
                 started.error().code};
  }
  return std::unique_ptr<History>(new History(std::move(writer)));
}

History::History(std::unique_ptr<HistoryWriter> writer)
    : writer_(std::move(writer)), boot_(boot_id()) {}

History::~History() = default;

void History::set_max_bytes(uint64_t max_bytes) {
  writer_->set_max_bytes(max_bytes);
}

uint64_t History::write_errors() const {
  return writer_->errors();
}

void History::signalling(std::span<const Finding> victims) {
  record(kSignalEvent, victims);
}

void History::stopping(const Finding& finding) {
  record(kStopEvent, {&finding, 1});
}

void History::withdrawn(const Finding& victim) {
  record(kWithdrawnEvent, {&victim, 1});
}

void History::reprieved(const Finding& finding) {
  record(state_name(State::kSpared), {&finding, 1});
}

void History::settled(const Finding& finding) {
  const State state = finding.state;
  if (state == State::kReaped || state == State::kStuck || state == State::kWouldReap) {
    record(state_name(state), {&finding, 1});
  } else if (state == State::kSpared) {
    record(kLeftAloneEvent, {&finding, 1});
  }
}

void History::follow_up(ProcessId id, Account account, const Outcome& outcome) {
  writer_->append(outcome_line(boot_, id, account, outcome));
}

void History::store(const Snapshot& snapshot, Account account) {
  const std::string line = snapshot_line(boot_, account, snapshot);
  if (line.size() <= kMaxLineBytes) writer_->append(line);
}

void History::record(std::string_view event, std::span<const Finding> findings) {
  if (findings.empty()) return;
  std::string lines;
  for (const Finding& finding : findings) lines += record_line(boot_, event, masked(finding));
  writer_->append(lines);
}

}  // namespace orphan

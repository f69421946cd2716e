// Two passes: the first folds fates into a few bytes a record, the second parses and hands out.
#include <algorithm>
#include <csignal>
#include <deque>
#include <limits>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "history_files.h"
#include "history_format.h"
#include "orphan/history/history.h"
#include "orphan/history/snapshot.h"
#include "orphan/model/json.h"

namespace orphan {
namespace {

// A record still joins its victim's entry after at least this many other victims.
constexpr size_t kFoldWindow = size_t{1} << 17;
constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// What became of the victim, at the record that stands for it.
struct Fate {
  bool shown = false;
  uint8_t state = 0;
  uint8_t signal = 0;
  bool zombie = false;
  uint32_t outcome = kNone;  // Among the outcomes.
};

struct Fates {
  std::vector<Fate> of_records;
  std::deque<Outcome> outcomes;
};

// Joins the records of each victim into one fate.
class FateFinder {
 public:
  explicit FateFinder(Spared spared) : shows_spared_(spared == Spared::kShown) {}

  void add(const RecordView& record) {
    const auto index = static_cast<uint32_t>(fates_.size());
    fates_.emplace_back();
    if (record.event == kEvidenceEvent) return;
    Victim& victim = find(record.key);
    const std::optional<State> state = parse_state(record.event);
    if (record.event == kSignalEvent) {
      ++victim.announcements;
      if (victim.reaping == kNone) begin_reaping(victim, index);
      fates_[victim.reaping].signal = record.signal;
    } else if (record.event == kStopEvent) {
      victim.stop = index;
      fates_[index] = {.shown = true, .state = static_cast<uint8_t>(State::kSpared)};
    } else if (record.event == kWithdrawnEvent) {
      withdraw(victim, record.signal == SIGSTOP && victim.stop != kNone);
    } else if (record.event == kLeftAloneEvent) {
      leave_alone(victim, index);
    } else if (record.event == kOutcomeEvent) {
      follow_up(victim, record.body);
    } else if (state == State::kSpared && victim.reaping != kNone) {
      fates_[victim.reaping].state = static_cast<uint8_t>(*state);
      victim = {.reprieved = true};
    } else if (state == State::kWouldReap) {
      report(victim, index);
    } else if (state == State::kReaped || state == State::kStuck) {
      if (victim.reaping == kNone) begin_reaping(victim, index);
      Fate& fate = fates_[victim.reaping];
      fate.state = static_cast<uint8_t>(*state);
      fate.zombie = record.zombie;
      if (record.signal != 0) fate.signal = record.signal;
    }
  }

  size_t size() const { return fates_.size(); }
  Fates finish() && { return {std::move(fates_), std::move(outcomes_)}; }

 private:
  struct Victim {
    uint32_t report = kNone;   // Its first would-reap record,
    uint32_t reaping = kNone;  // which the first record of a real reap replaces.
    uint32_t stop = kNone;     // Its last stop, which that replaces too.
    uint32_t left = kNone;     // The last verdict that spared it, which any of those replaces.
    uint32_t announcements = 0;
    bool reprieved = false;
  };

  Victim& find(std::string_view key) {
    const size_t hash = std::hash<std::string_view>()(key);
    if (const auto found = older_.find(hash); found != older_.end()) return found->second;
    if (recent_.size() >= kFoldWindow && !recent_.contains(hash)) {
      older_ = std::exchange(recent_, {});
    }
    return recent_[hash];
  }

  void begin_reaping(Victim& victim, uint32_t index) {
    victim.reaping = index;
    fates_[index] = {.shown = true, .state = static_cast<uint8_t>(State::kReaping)};
    show(victim.report, false);
    show(victim.stop, false);
    show(victim.left, false);
  }

  void report(Victim& victim, uint32_t index) {
    if (victim.report != kNone || victim.reaping != kNone) return;
    victim.report = index;
    fates_[index] = {.shown = true, .state = static_cast<uint8_t>(State::kWouldReap)};
    show(std::exchange(victim.left, kNone), false);
  }

  void leave_alone(Victim& victim, uint32_t index) {
    if (!shows_spared_ || victim.reprieved || victim.report != kNone || victim.reaping != kNone)
      return;
    show(std::exchange(victim.stop, kNone), false);
    show(std::exchange(victim.left, index), false);
    fates_[index] = {.shown = true, .state = static_cast<uint8_t>(State::kSpared)};
  }

  // That it was used stands, whatever a later daemon sees of it.
  void follow_up(const Victim& victim, std::string_view body) {
    auto outcome = parse_json<Outcome>(body);
    if (victim.report == kNone || !outcome) return;
    uint32_t& known = fates_[victim.report].outcome;
    if (known == kNone) {
      known = outcomes_.size();
      outcomes_.emplace_back();
    }
    if (outcomes_[known].name != Outcome::kUsed) outcomes_[known] = std::move(*outcome);
  }

  void show(uint32_t index, bool shown) {
    if (index != kNone) fates_[index].shown = shown;
  }

  // This takes back one announcement. One by an earlier daemon may have been carried out.
  void withdraw(Victim& victim, bool stop) {
    if (stop) return show(std::exchange(victim.stop, kNone), false);
    if (victim.announcements == 0 || --victim.announcements > 0) return;
    Fate& fate = fates_[victim.reaping];
    if (fate.state != static_cast<uint8_t>(State::kReaping)) return;
    fate.shown = false;
    victim.reaping = kNone;
    show(victim.report, true);
    show(victim.stop, true);
    show(victim.left, true);
  }

  const bool shows_spared_;
  std::vector<Fate> fates_;
  std::deque<Outcome> outcomes_;
  std::unordered_map<size_t, Victim> recent_;
  std::unordered_map<size_t, Victim> older_;
};

struct OpenFile {
  uint64_t number = 0;
  uint64_t bytes = 0;  // Just before it was opened.
  GzFile file;
};

// Oldest first.
Result<std::vector<OpenFile>> open_all(const std::string& state_dir) {
  const HistoryFiles directory(state_dir);
  const auto numbers = directory.list();
  if (!numbers) return numbers.error();

  // Open files keep their content whatever rotation does next. It deletes from the other end, so
  // what is opened has no gap.
  std::vector<OpenFile> files;
  for (auto number = numbers->rbegin(); number != numbers->rend(); ++number) {
    const uint64_t bytes = directory.bytes(*number);
    auto file = directory.open(*number);
    const bool holds_nothing =
        !file && (file.error().code == ENOENT || file.error().code == EINVAL);
    if (!file && !holds_nothing) return file.error();
    if (file) files.push_back({*number, bytes, std::move(*file)});
  }
  std::reverse(files.begin(), files.end());
  return files;
}

bool is_wanted(const EntrySummary& entry, const HistoryQuery& query) {
  return (query.spared == Spared::kShown || !entry.left_alone) &&
         query.user.value_or(entry.uid) == entry.uid &&
         query.pid.value_or(entry.pid) == entry.pid && entry.time >= query.since &&
         entry.time <= query.until;
}

bool holds_orphan(const RecordView& record) {
  return record.event != kEvidenceEvent && record.event != kOutcomeEvent;
}

std::vector<EntrySummary> summarise_file(gzFile file) {
  FateFinder finder(Spared::kShown);
  std::vector<std::pair<size_t, EntrySummary>> records;
  for_each_record(file, [&](const RecordView& record) {
    if (holds_orphan(record)) records.emplace_back(finder.size(), summary_of(record));
    finder.add(record);
  });
  const Fates fates = std::move(finder).finish();
  std::vector<EntrySummary> entries;
  for (const auto& [index, summary] : records) {
    if (fates.of_records[index].shown) entries.push_back(summary);
  }
  entries.shrink_to_fit();
  return entries;
}

// Returns how many were left out because of `newest`.
uint64_t read_entries(std::span<const OpenFile> files, const HistoryQuery& query,
                      const HistoryReader::Visit& visit) {
  std::vector<size_t> ends;  // The second pass ignores what was appended after the first.
  std::vector<bool> wanted;
  FateFinder finder(query.spared);
  for (const OpenFile& one : files) {
    for_each_record(one.file.get(), [&](const RecordView& record) {
      finder.add(record);
      wanted.push_back(holds_orphan(record) && is_wanted(summary_of(record), query));
    });
    ends.push_back(finder.size());
  }
  const Fates fates = std::move(finder).finish();
  uint64_t matched = 0;
  for (size_t index = wanted.size(); index-- > 0;) {
    wanted[index] = wanted[index] && fates.of_records[index].shown;
    if (wanted[index] && ++matched > query.newest && query.newest != 0) wanted[index] = false;
  }

  for (size_t i = 0; i < files.size(); ++i) {
    size_t next = i == 0 ? 0 : ends[i - 1];
    if (std::count(wanted.begin() + next, wanted.begin() + ends[i], true) == 0) continue;
    for_each_record(files[i].file.get(), [&](const RecordView& record) {
      const size_t index = next++;
      if (index >= ends[i] || !wanted[index]) return;
      auto finding = parse_json<Finding>(record.body);
      if (!finding) return;
      const Fate& fate = fates.of_records[index];
      finding->state = static_cast<State>(fate.state);
      finding->zombie = fate.zombie;
      if (fate.signal != 0) finding->signal = fate.signal;
      if (fate.outcome != kNone) finding->outcome = fates.outcomes[fate.outcome];
      visit(std::move(*finding), record.boot());
    });
  }
  return query.newest == 0 ? 0 : matched - std::min<uint64_t>(matched, query.newest);
}

}  // namespace

Result<uint64_t> HistoryReader::read(const HistoryQuery& query, const Visit& visit) {
  const auto files = open_all(state_dir_);
  if (!files) return files.error();
  std::unique_lock lock(mutex_);
  auto known = summaries_;
  lock.unlock();

  // A later record can change an entry, so all files are read from the oldest that is needed.
  decltype(summaries_) current;
  std::unordered_set<size_t> seen;
  size_t first = files->size();
  uint64_t older = 0;
  for (size_t i = files->size(); i-- > 0;) {
    const auto& [number, bytes, file] = (*files)[i];
    auto& summary = current[number] = known[number];
    if (!summary || summary->bytes != bytes) {
      summary = std::make_shared<FileSummary>(FileSummary{bytes, summarise_file(file.get())});
    }
    const bool needed = query.newest == 0 || seen.size() < query.newest;
    for (const EntrySummary& entry : summary->entries) {
      if (!is_wanted(entry, query)) continue;
      if (needed) first = i;
      if (query.newest != 0 && seen.insert(entry.key).second && !needed) ++older;
    }
  }
  lock.lock();
  summaries_ = std::move(current);
  lock.unlock();
  return older + read_entries(std::span(*files).subspan(first), query, visit);
}

Result<> read_snapshots(const std::string& state_dir,
                        const std::function<void(const Snapshot&, std::string_view boot)>& visit) {
  const auto files = open_all(state_dir);
  if (!files) return files.error();
  for (const OpenFile& one : *files) {
    for_each_record(one.file.get(), [&](const RecordView& record) {
      if (record.event != kEvidenceEvent) return;
      if (const auto snapshot = parse_json<Snapshot>(record.body)) visit(*snapshot, record.boot());
    });
  }
  return {};
}

}  // namespace orphan

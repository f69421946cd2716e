// Two passes: the first folds fates into a few bytes a record, the second parses and hands out.
#include <algorithm>
#include <array>
#include <csignal>
#include <limits>
#include <unordered_map>

#include "history_files.h"
#include "history_format.h"
#include "orphan/history/history.h"
#include "orphan/model/json.h"

namespace orphan {
namespace {

constexpr size_t kMaxLineBytes = size_t{1} << 20;
// A record still joins its victim's entry after at least this many other victims.
constexpr size_t kFoldWindow = size_t{1} << 17;
constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// What became of the victim, at the record that stands for it.
struct Fate {
  bool shown = false;
  uint8_t state = 0;
  uint8_t signal = 0;
  bool zombie = false;
};

// Joins the records of each victim into one fate.
class FateFinder {
 public:
  void add(const RecordView& record) {
    const auto index = static_cast<uint32_t>(fates_.size());
    fates_.emplace_back();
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
    } else if (state == State::kSpared && victim.reaping != kNone) {
      fates_[victim.reaping].state = static_cast<uint8_t>(*state);
      victim = {};
    } else if (state == State::kWouldReap) {
      if (victim.report != kNone || victim.reaping != kNone) return;
      victim.report = index;
      fates_[index] = {.shown = true, .state = static_cast<uint8_t>(*state)};
    } else if (state == State::kReaped || state == State::kStuck) {
      if (victim.reaping == kNone) begin_reaping(victim, index);
      Fate& fate = fates_[victim.reaping];
      fate.state = static_cast<uint8_t>(*state);
      fate.zombie = record.zombie;
      if (record.signal != 0) fate.signal = record.signal;
    }
  }

  size_t size() const { return fates_.size(); }
  std::vector<Fate> finish() && { return std::move(fates_); }

 private:
  struct Victim {
    uint32_t report = kNone;   // Its first would-reap record,
    uint32_t reaping = kNone;  // which the first record of a real reap replaces.
    uint32_t stop = kNone;     // Its last stop, which that replaces too.
    uint32_t announcements = 0;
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
  }

  std::vector<Fate> fates_;
  std::unordered_map<size_t, Victim> recent_;
  std::unordered_map<size_t, Victim> older_;
};

// From the start of the file to its end, or to where a compressed file is damaged.
void for_each_record(gzFile file, const std::function<void(const RecordView&)>& visit) {
  gzrewind(file);
  std::array<char, 65536> buffer;
  std::string line;
  for (int got = 0; (got = gzread(file, buffer.data(), buffer.size())) > 0;) {
    for (std::string_view rest(buffer.data(), got); !rest.empty();) {
      const size_t end = rest.find('\n');
      if (line.size() <= kMaxLineBytes) line += rest.substr(0, end);
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      if (history_version(line) > kHistoryVersion) return;
      if (const auto record = view_record(line)) visit(*record);
      line.clear();
    }
  }
}

}  // namespace

Result<> read_history(const std::string& state_dir,
                      const std::function<void(Finding&&, bool this_boot)>& visit) {
  const HistoryFiles directory(state_dir);
  const auto numbers = directory.list();
  if (!numbers) return numbers.error();

  // Open files keep their content whatever rotation does next. It deletes from the other end, so
  // what is opened has no gap.
  std::vector<GzFile> files;
  for (auto number = numbers->rbegin(); number != numbers->rend(); ++number) {
    auto file = directory.open(*number);
    if (!file && file.error().code != ENOENT) return file.error();
    if (file) files.push_back(std::move(*file));
  }
  std::reverse(files.begin(), files.end());

  std::vector<size_t> ends;  // The second pass ignores what was appended after the first.
  std::vector<Fate> fates;
  {
    FateFinder finder;
    for (const GzFile& file : files) {
      for_each_record(file.get(), [&finder](const RecordView& record) { finder.add(record); });
      ends.push_back(finder.size());
    }
    fates = std::move(finder).finish();
  }

  const std::string this_boot = boot_id() + '/';
  for (size_t i = 0; i < files.size(); ++i) {
    size_t index = i == 0 ? 0 : ends[i - 1];
    for_each_record(files[i].get(), [&](const RecordView& record) {
      if (index >= ends[i]) return;
      const Fate fate = fates[index++];
      if (!fate.shown) return;
      auto finding = parse_json<Finding>(record.orphan);
      if (!finding) return;
      finding->state = static_cast<State>(fate.state);
      finding->newer.state.clear();
      finding->zombie = fate.zombie;
      if (fate.signal != 0) finding->signal = fate.signal;
      visit(std::move(*finding), record.key.starts_with(this_boot));
    });
    files[i].reset();
  }
  return {};
}

}  // namespace orphan

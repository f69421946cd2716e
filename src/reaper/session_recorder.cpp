#include "orphan/reaper/session_recorder.h"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "orphan/evidence/holds_reader.h"

namespace orphan {
namespace {

constexpr unsigned kMaxSnapshots = 16;               // Of one session.
constexpr size_t kMaxQueuedBytes = size_t{2} << 20;  // For one account.
constexpr size_t kMaxAllQueuedBytes = size_t{8} << 20;

// Until then the signals and the victims' exits need the CPUs more.
constexpr auto kStartAfter = std::chrono::milliseconds(2);

constexpr size_t kMaxReadings = 2048;
constexpr size_t kMaxReadingsOfSession = 64;
constexpr Duration kReadingLife = std::chrono::minutes(1);
constexpr size_t kMaxPorts = 64;
constexpr size_t kMaxDevices = 16;
constexpr size_t kMaxDeviceBytes = 128;
constexpr size_t kMaxPathBytes = 1024;

Holds bounded(Holds holds) {
  if (holds.ports.size() > kMaxPorts) holds.ports.resize(kMaxPorts);
  if (holds.devices.size() > kMaxDevices) holds.devices.resize(kMaxDevices);
  Holds copy{
      holds.ports, {}, holds.cwd.substr(0, kMaxPathBytes), holds.pss_bytes, holds.cpu_percent};
  for (const std::string& path : holds.devices)
    copy.devices.push_back(path.substr(0, kMaxDeviceBytes));
  return copy;
}

}  // namespace

void SessionRecorder::planned(const Planning& planning, Trail& trail) {
  read_holds(planning);
  if (planning.session.order || trail.snapshots >= kMaxSnapshots) return;
  const std::optional<size_t> bytes = snapshot_bytes(planning.session);
  if (!bytes || !deserves_snapshot(planning, trail.weighed)) return;
  ++trail.snapshots;
  store(planning, *bytes);
}

void SessionRecorder::store(const Planning& planning, size_t bytes) {
  auto snapshot = std::make_shared<Snapshot>(take_snapshot(planning));
  // A root that forked has an account by now, and its children share it.
  const Account account = planning.session.members.back().process.payer();
  submit(account, bytes, [this, snapshot, account, config = config_](EvidenceSource&) {
    mask(*snapshot, *config);
    snapshot->rules = digest_of(config);
    history_.store(*snapshot, account);
  });
}

RulesDigest SessionRecorder::digest_of(const std::shared_ptr<const Config>& config) {
  const std::lock_guard lock(digest_mutex_);
  if (std::exchange(digested_, config) != config) digest_ = RulesDigest::of(*config);
  return digest_;
}

void SessionRecorder::submit(Account account, size_t bytes, BackgroundCollector::Job job) {
  {
    const std::lock_guard lock(mutex_);
    size_t& queued = queued_bytes_[account];
    if (queued + bytes > kMaxQueuedBytes || all_queued_bytes_ + bytes > kMaxAllQueuedBytes) return;
    queued += bytes;
    all_queued_bytes_ += bytes;
  }
  const auto start = std::chrono::steady_clock::now() + kStartAfter;
  workers_.submit(account,
                  [this, account, bytes, start, job = std::move(job)](EvidenceSource& source) {
                    std::this_thread::sleep_until(start);
                    job(source);
                    const std::lock_guard lock(mutex_);
                    queued_bytes_[account] -= bytes;
                    all_queued_bytes_ -= bytes;
                  });
}

void SessionRecorder::read_holds(const Planning& planning) {
  const auto waits = [](const Step& step) { return step.kind == Step::Kind::kWait; };
  if (std::ranges::none_of(planning.plan.steps, waits)) return;
  // Among thousands it would be pushed out before the next look. A reap has one just before it.
  const bool crowded = planning.progress.shortest_look > kReadingLife;
  if (crowded && planning.plan.look_again > planning.at + kReadingLife) return;
  const BootTime now = BootClock::now();
  std::vector<Process> wanted;
  {
    const std::lock_guard lock(mutex_);
    if (readings_.size() >= kMaxReadings) {
      std::erase_if(readings_,
                    [&](const auto& one) { return now - one.second.asked_at > 2 * kReadingLife; });
    }
    size_t seen = 0;
    for (const Member& member : planning.session.members) {
      if (!member.facts || member.process.reason() != Reason::kNone) continue;
      if (++seen > kMaxReadingsOfSession || readings_.size() >= kMaxReadings) break;
      const auto [reading, added] = readings_.try_emplace(member.process.id);
      if (!added && now - reading->second.asked_at < kReadingLife) continue;
      reading->second.asked_at = now;
      wanted.push_back(member.process);
    }
  }
  if (wanted.empty()) return;
  submit(wanted.front().payer(), wanted.size() * sizeof(Process),
         [this, wanted](EvidenceSource& source) {
           thread_local ProcReader files;
           HoldsReader reader(files);
           for (const Process& process : wanted) {
             Holds holds = bounded(reader.read(static_cast<pid_t>(process.pid), process.payer()));
             const bool runs = source.presence(process.id, process.handle) == ORPHAN_RUNNING;
             const std::lock_guard lock(mutex_);
             const auto reading = readings_.find(process.id);
             if (reading == readings_.end()) continue;
             runs ? void(reading->second.holds = std::move(holds)) : void(readings_.erase(reading));
           }
         });
}

// The facts are newer than any reading, and are there even when nothing waited.
std::optional<Holds> SessionRecorder::holds_of(const Member& member) {
  Holds holds;
  {
    const std::lock_guard lock(mutex_);
    if (auto reading = readings_.extract(member.process.id))
      holds = std::move(reading.mapped().holds);
  }
  if (!member.facts) return holds;
  member.facts->for_each_descriptor([&](const Descriptor& file) {
    if (file.has(ORPHAN_FILE_LISTENS) && file.port != 0) holds.ports.push_back(file.port);
  });
  std::ranges::sort(holds.ports);
  holds.ports.erase(std::unique(holds.ports.begin(), holds.ports.end()), holds.ports.end());
  const std::chrono::duration<double> age = BootClock::now() - member.process.started_at();
  if (age.count() > 0) holds.cpu_percent = std::round(member.facts->counters.cpu / age * 1000) / 10;
  return bounded(std::move(holds));
}

}  // namespace orphan

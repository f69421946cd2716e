#include "orphan/sys/proc_reader.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "orphan/sys/files.h"
#include "orphan/sys/proc_stat.h"

namespace orphan {
namespace {

constexpr std::chrono::milliseconds kPatience{100};
// Waking from a sleep takes longer than reading a file or two.
constexpr std::chrono::microseconds kWaitAwake{100};
constexpr size_t kMaxStuckForAccount = 4;
constexpr size_t kMaxStuck = 1024;

// The reads that threads have been left behind in, by any reader.
class StuckReads {
 public:
  using Entry = std::list<ProcReader::Request>::iterator;

  // Never destroyed, since such a thread may outlive main().
  static StuckReads& instance() {
    static auto* const reads = new StuckReads;
    return *reads;
  }

  bool forbid(const ProcReader::Request& request) {
    const std::lock_guard lock(mutex_);
    size_t same_account = 0;
    for (const ProcReader::Request& stuck : reads_) {
      if (stuck.pid == request.pid) return true;
      same_account += stuck.account == request.account ? 1 : 0;
    }
    return same_account >= kMaxStuckForAccount || reads_.size() >= kMaxStuck;
  }

  Entry add(const ProcReader::Request& request) {
    const std::lock_guard lock(mutex_);
    return reads_.insert(reads_.end(), request);
  }

  void remove(Entry entry) {
    const std::lock_guard lock(mutex_);
    reads_.erase(entry);
  }

 private:
  std::mutex mutex_;
  std::list<ProcReader::Request> reads_;
};

std::optional<std::string> read_one(const ProcReader::Request& request, size_t& bytes) {
  if (StuckReads::instance().forbid(request)) return std::nullopt;
  const size_t limit =
      bytes > ProcReader::kBudget ? std::min(request.limit, ProcReader::kShortRead) : request.limit;
  auto text =
      request.fd >= 0
          ? read_open_file(fmt::format("/proc/{}/fd/{}", request.pid, request.fd), request.limit)
          : read_file(fmt::format("/proc/{}/{}", request.pid, request.file), limit);
  if (!text || (limit < request.limit && text->size() == limit)) return std::nullopt;
  bytes += text->size();
  return std::move(*text);
}

}  // namespace

struct ProcReader::Worker {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Request> requests;
  Contents contents;  // Of the first so many requests.
  size_t bytes = 0;
  pid_t thread = 0;
  std::atomic<bool> busy = false;  // A hint, to be read without the lock.
  bool reading = false;
  bool dismissed = false;
  std::optional<StuckReads::Entry> stuck;

  static std::shared_ptr<Worker> start() {
    auto worker = std::make_shared<Worker>();
    std::thread([worker] { worker->run(); }).detach();
    return worker;
  }

  bool done() const { return contents.size() >= requests.size(); }

  // As opposed to waiting for a CPU on a busy machine.
  bool blocked() const {
    if (!reading) return false;
    auto stat = read_file(fmt::format("/proc/self/task/{}/stat", thread));
    return !stat || parse_stat(*stat).value_or(ProcStat()).state != 'R';
  }

  void run() {
    std::unique_lock lock(mutex);
    thread = ::gettid();
    while (true) {
      changed.wait(lock, [&] { return dismissed || !done(); });
      if (dismissed) break;
      const Request request = requests[contents.size()];
      size_t total = bytes;
      reading = true;
      lock.unlock();
      std::optional<std::string> text = read_one(request, total);
      lock.lock();
      reading = false;
      if (dismissed) break;
      bytes = total;
      contents.push_back(std::move(text));
      if (!done()) continue;
      lock.unlock();
      busy = false;
      changed.notify_all();
      lock.lock();
    }
    if (stuck) StuckReads::instance().remove(*stuck);
  }
};

ProcReader::ProcReader() : worker_(Worker::start()) {}

ProcReader::~ProcReader() {
  const std::lock_guard lock(worker_->mutex);
  worker_->dismissed = true;
  worker_->changed.notify_all();
}

ProcReader::Contents ProcReader::read(std::vector<Request> requests,
                                      const std::function<void()>& meanwhile, BootTime deadline) {
  const auto submit = [&](std::vector<Request> all, Contents known, size_t bytes) {
    {
      const std::lock_guard lock(worker_->mutex);
      worker_->requests = std::move(all);
      worker_->contents = std::move(known);
      worker_->bytes = bytes;
      worker_->busy = !worker_->done();
    }
    worker_->changed.notify_all();
  };
  if (!requests.empty()) submit(std::move(requests), {}, 0);
  if (meanwhile) meanwhile();
  const auto sleep_at = std::chrono::steady_clock::now() + kWaitAwake;
  while (worker_->busy && std::chrono::steady_clock::now() < sleep_at) std::this_thread::yield();

  while (true) {
    const std::shared_ptr<Worker> worker = worker_;
    std::unique_lock lock(worker->mutex);
    const size_t before = worker->contents.size();
    const Duration wait = std::min<Duration>(kPatience, deadline - BootClock::now());
    if (worker->changed.wait_for(lock, wait, [&] { return worker->done(); })) {
      worker->requests = {};
      return std::exchange(worker->contents, {});
    }
    if (BootClock::now() >= deadline) {
      // The read in hand is left behind in case it is stuck, and counts only until it ends.
      worker->dismissed = true;
      if (worker->reading) {
        worker->stuck = StuckReads::instance().add(worker->requests[worker->contents.size()]);
      }
      worker->changed.notify_all();
      worker_ = Worker::start();
      Contents contents = std::move(worker->contents);
      contents.resize(worker->requests.size());
      return contents;
    }
    if (worker->contents.size() != before || !worker->blocked()) continue;

    worker->dismissed = true;
    worker->stuck = StuckReads::instance().add(worker->requests[before]);
    worker->contents.emplace_back();
    worker_ = Worker::start();
    submit(std::move(worker->requests), std::move(worker->contents), worker->bytes);
  }
}

}  // namespace orphan

// Usage: soak FORKS KILLS SEED
// Runs the workload twice: while the daemon is killed at random, and then in peace.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <random>

#include "../e2e/fixture/daemon.h"
#include "../e2e/fixture/sandbox.h"
#include "workload.h"

namespace soak {
namespace {

using namespace e2e;

constexpr int kRounds = 4;                // Of the peaceful run. The first warms the daemon up.
constexpr long kAllowedGrowthKib = 1024;  // For the allocator's high-water mark.

class Run {
 public:
  explicit Run(uint64_t seed) : random_(seed) {
    daemon_.start();
    entries_ = entries();
    workload_ = start_workload(books_, seed);
  }

  bool with_kills(int64_t forks, int kills) {
    std::vector<int64_t> moments(kills);
    for (int64_t& moment : moments) moment = pick(forks);
    std::sort(moments.begin(), moments.end());
    for (int i = 0; i < kills; ++i) {
      // The workload goes on while the daemon is down, but may not finish before the last kill.
      books_.allowance = i + 3 < kills ? moments[i + 3] : forks;
      await_forks(moments[i]);
      if (daemon_.started()) {
        daemon_.crash();
      } else {
        kill_while_starting();
      }
      ::usleep(pick(300'000));
      if (i + 1 == kills || pick(5) != 0) daemon_.start_again();
    }
    drain(forks);
    show("daemon killed", kills);
    return finish();
  }

  bool in_peace(int64_t forks) {
    std::vector<long> rss, descriptors;
    for (int round = 1; round <= kRounds; ++round) {
      drain(forks * round / kRounds);
      rss.push_back(daemon_.process().status_field("VmRSS"));
      descriptors.push_back(daemon_.process().descriptors());
    }
    show_series("RSS by quarter, KiB", rss);
    show_series("descriptors by quarter", descriptors);
    require(rss.back() <= rss.front() + kAllowedGrowthKib, "RSS is not flat");
    require(descriptors.back() <= descriptors.front(), "the descriptor count is not flat");
    return finish();
  }

 private:
  int64_t pick(int64_t choices) { return static_cast<int64_t>(random_() % choices); }
  int64_t entries() const { return daemon_.status()["map"]["entries"].number(); }

  static void show(const char* what, long value) { show_series(what, {value}); }

  static void show_series(const char* what, const std::vector<long>& values) {
    std::printf("  %-24s", what);
    for (const long value : values) std::printf(" %8ld", value);
    std::puts("");
  }

  void require(bool holds, const std::string& fault) {
    if (!holds) faults_.push_back(fault);
  }

  // What does not come true in time shows in the figures.
  static void wait_a_while(const std::function<bool()>& holds) {
    const auto deadline = Clock::now() + patience();
    while (!holds() && Clock::now() < deadline) ::usleep(20'000);
  }

  void kill_while_starting() {
    const Process starting =
        spawn({"sh", "-c", "exec " + daemon_.command()}, {.output = "orphand.log"});
    ::usleep(pick(400'000));
    starting.signal(SIGKILL);
    require(starting.ending() == "SIGKILL", "the daemon failed to start");
  }

  void await_forks(int64_t forks) {
    while (books_.forks < forks) {
      const int64_t seen = books_.forks;
      await("the workload to go on", [&] { return books_.forks > seen; });
    }
  }

  void drain(int64_t forks) {
    books_.allowance = forks;
    await_forks(forks);
    wait_a_while([&] { return books_.live_leaks() == 0 && books_.live_bystanders() == 0; });
  }

  bool finish() {
    books_.finished = true;
    wait_a_while([&] { return !workload_.alive() && entries() == entries_; });
    const Json status = daemon_.status();
    const int64_t entries_left = status["map"]["entries"].number();
    daemon_.stop();

    show("forks", books_.forks);
    show("with a reused pid", books_.reused_pids);
    show("failures", books_.failures);
    show("leaks", books_.leaks);
    show("bystanders", books_.bystanders);
    show("missed leaks", books_.live_leaks());
    show("wrongful kills", books_.wrongful_kills);
    show_series("map entries, start, end", {entries_, entries_left});
    show("events that BPF missed", status["lost"]["missed_events"].number());
    show("seconds", (Clock::now() - started_) / 1s);

    require(books_.leaks > 0 && books_.bystanders > 0 && books_.reused_pids > 0,
            "the run was too short to show anything");
    require(books_.live_leaks() == 0, "leaks were missed");
    require(books_.wrongful_kills == 0, "bystanders were killed");
    require(books_.live_bystanders() == 0 && books_.faults == 0, "the workload broke down");
    require(entries_left == entries_, "the map did not return to its starting size");
    const std::vector<std::string> complaints = daemon_.complaints();
    if (!complaints.empty()) faults_.push_back("the daemon logged: " + complaints.front());
    for (const std::string& fault : faults_) std::printf("  FAILED: %s\n", fault.c_str());
    return faults_.empty();
  }

  Books& books_ = open_books();
  std::mt19937_64 random_;
  Daemon daemon_;
  Process workload_;
  int64_t entries_ = 0;
  Clock::time_point started_ = Clock::now();
  std::vector<std::string> faults_;
};

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  const long forks = argc == 4 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (forks <= 0) {
    std::fputs("usage: soak FORKS KILLS SEED\n", stderr);
    return 2;
  }
  const int kills = static_cast<int>(std::max(0L, std::strtol(argv[2], nullptr, 10)));
  const uint64_t seed = std::strtoull(argv[3], nullptr, 10);
  const auto limit = std::chrono::seconds(600 + forks / 100);

  std::printf("With the daemon killed at random (seed %s):\n", argv[3]);
  int failed =
      e2e::run_in_sandbox(limit, [&] { return !soak::Run(seed).with_kills(forks, kills); });
  std::puts("Without kills:");
  failed |= e2e::run_in_sandbox(limit, [&] { return !soak::Run(seed).in_peace(forks); });
  std::puts(failed != 0 ? "soak failed" : "soak passed");
  return failed != 0 ? 1 : 0;
}

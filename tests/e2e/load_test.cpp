// Thousands of processes. The runner gives the tests of this suite one turn at a time.
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstdlib>

#include "fixture/fixture.h"

namespace e2e {
namespace {

std::string size(int here, int under_emulation) {
  return std::to_string(in_guest() ? under_emulation : here);
}

// Read before the sandbox clears the environment.
const bool kSanitized = std::getenv("ORPHAND_SANITIZED") != nullptr;

// A sanitized daemon is about as slow as an emulated one.
std::string tree_size(int full, int when_slow) {
  return size(kSanitized ? when_slow : full, when_slow);
}

// Only a guest may run a fork loop that does not end by itself.
constexpr int kUnbounded = 2'000'000'000;

// A tree whose stdout is a FIFO, which hangs up when the last member has gone. Unlike a look
// through /proc, that cannot miss a process that keeps changing its pid.
class Tree {
 public:
  explicit Tree(const std::string& steps) {
    ::mkfifo("tree", 0600);
    fifo_.reset(::open("tree", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    act(steps, {.output = "tree", .errors = "output.log"});
    ::unlink("tree");
  }

  void await_empty() const {
    pollfd entry{fifo_.get(), 0, 0};
    if (::poll(&entry, 1, 3 * patience().count()) != 1) {
      throw std::runtime_error("the session was not emptied");
    }
    EXPECT_EQ(read_text("output.log"), "");
  }

 private:
  orphan::UniqueFd fifo_;
};

class Load : public E2e {};

TEST_F(Load, AFullRingLosesNothing) {
  daemon.start();
  const int64_t entries = map_entries();
  daemon.stall();
  Tree("hop 17000 1").await_empty();  // Each hop is a failure that leaves a child.
  const Process plugin = leak("plugin");
  const Process job = leak("job", "setsid");
  daemon.resume();
  expect_reaped(plugin, "leak");
  expect_spared(job, "own-session");
  EXPECT_GT(lost("ring_full"), 0);
  await_map_entries(entries + 2);
}

TEST_F(Load, ManyMoreOrphansThanDescriptors) {
  daemon.start({.wrapper = "prlimit --nofile=1024:1024"});
  const int64_t entries = map_entries();
  const int descriptors = daemon.process().descriptors();
  const std::string count = tree_size(20'000, 1'200);
  // They ignore SIGTERM, so that the daemon must wait for all of them at once.
  const Tree tree("ignore TERM child [ null setsid as job idle ] await job repeat " + count +
                  " [ child [ sleep 800000 ] ] exit 1");
  tree.await_empty();
  expect_total_reaped(std::stoi(count));
  expect_spared("job", "own-session");
  await_map_entries(entries + 2);
  await("the descriptors to be closed",
        [&] { return daemon.process().descriptors() <= descriptors + 4; });
}

TEST_F(Load, ADeepChain) {
  daemon.start();
  const int64_t entries = map_entries();
  const std::string depth = tree_size(10'000, 200);
  const Tree tree(
      "child [ as link chain " + depth +
      " child [ null setsid as job idle ] await job name last idle ] await last exit 1");
  tree.await_empty();
  expect_total_reaped(std::stoi(depth) + 1);
  EXPECT_EQ(await_state("job").reason, "own-session");
  find("job").signal(SIGKILL);
  await_map_entries(entries);
}

TEST_F(Load, ASessionThatForksAsFastAsItIsKilledIsEmptied) {
  // It is busy, so it goes only because its root was cancelled.
  daemon.start();
  const int64_t entries = map_entries();
  // One replaces each child that dies; in the other it is always the newest process that forks.
  const Tree tree(
      "ignore TERM child [ null setsid as job idle ] child [ name respawner ready "
      "repeat " +
      size(20'000, kUnbounded) +
      " [ child [ default TERM sleep 5 ] wait ] note finished ] "
      "child [ name grower ready chain " +
      size(10'000, kUnbounded) +
      " note finished idle ] await job await respawner await grower exit 143");
  tree.await_empty();
  EXPECT_EQ(count_events("respawner finished"), 0);
  EXPECT_EQ(count_events("grower finished"), 0);
  expect_spared("job", "own-session");
  await_map_entries(entries + 2);
}

TEST_F(Load, UnderEverythingAProcessThatKeepsChangingPidIsCaught) {
  daemon.start({.config = R"([[rule]]
name = "ci"
root = "ci-job *"
policy = "everything")"});
  const Tree tree("as ci-job ignore TERM child [ as hopper ready hop " + size(100'000, kUnbounded) +
                  " 0 note finished ] await hopper exit 1");
  play("child [ hop 20 0 as wanderer idle ] await wanderer exit 1");
  tree.await_empty();
  EXPECT_EQ(count_events("hopper finished"), 0);
  expect_spared("wanderer", "");
}

}  // namespace
}  // namespace e2e

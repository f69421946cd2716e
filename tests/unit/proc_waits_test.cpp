// What /proc tells of timers, locks, mappings and scripts, for real children of the test.

#include "orphan/evidence/proc_waits.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <thread>

#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;

// The facts of a child once it waits for something, or after it has slept for a while without.
Facts waits_of(const std::function<void()>& block) {
  const pid_t child = ::fork();
  if (child == 0) {
    block();
    ::_exit(0);
  }
  Facts facts;
  for (int tries = 0; tries < 200 && facts.timers.empty() && !facts.awaits_lock; ++tries) {
    std::this_thread::sleep_for(10ms);
    read_waits(child, facts);
  }
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return facts;
}

TEST(ProcWaits, ASleepAndATimeoutAreTimersAndAPauseIsNone) {
  const auto about_a_minute =
      testing::ElementsAre(testing::AllOf(testing::Gt(50s), testing::Le(60s)));
  EXPECT_THAT(waits_of([] { ::sleep(60); }).timers, about_a_minute);
  EXPECT_THAT(waits_of([] { ::poll(nullptr, 0, 60'000); }).timers, about_a_minute);
  EXPECT_THAT(waits_of([] { ::poll(nullptr, 0, -1); }).timers, testing::IsEmpty());
}

TEST(ProcWaits, OneThatIsQueuedForALockAwaitsIt) {
  const auto lock = [] {
    UniqueFd file(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    ::flock(file.get(), LOCK_EX);
    return file;
  };
  const UniqueFd held = lock();
  EXPECT_TRUE(waits_of([&] { lock(); }).awaits_lock);
}

TEST(ProcWaits, OnlyANamedFileThatIsSharedAndWritableIsAMappedOne) {
  Facts facts;
  add_mapped_files(
      "1000-2000 rw-s 00000000 08:01 5   /data/out put.bin\n"
      "2000-3000 rw-p 00000000 08:01 6   /usr/lib/libc.so.6\n"
      "3000-4000 r--s 00000000 08:01 7   /data/in.bin\n"
      "4000-5000 rw-s 00000000 00:01 8   /dev/zero (deleted)\n"
      "5000-6000 rw-s 00000000 00:01 9   /dev/shm/queue\n"
      "6000-7000 rw-s 00000000 08:01 10  /tmp/hsperfdata_ada/42\n",
      facts);
  ASSERT_EQ(facts.others.size(), 2U);
  EXPECT_EQ(facts.others[0].name, "out put.bin");
  EXPECT_FALSE(facts.others[0].has(ORPHAN_FILE_TRANSIENT));
  EXPECT_TRUE(facts.others[1].has(ORPHAN_FILE_TRANSIENT));
}

TEST(ProcWaits, AScriptEndsInSleepOnlyIfNothingCanFollow) {
  for (const char* script : {"sleep 99", "#!/bin/sh\nsleep 99\n", "setup; sleep 1m;\n"}) {
    EXPECT_TRUE(ends_in_sleep(script)) << script;
  }
  for (const char* script :
       {"", "sleep 5; cp a b", "sleep 5\nls\n", "sleep 5; sh", "sleep 5; cp a b; sleep 5",
        "while :; do sleep 5; done", "trap save EXIT; sleep 5", ". ./job; sleep 5", "sleep 5 && ls",
        "ssh host sleep 5", "sleep $(next)"}) {
    EXPECT_FALSE(ends_in_sleep(script)) << script;
  }
}

TEST(ProcWaits, AnOpenFileIsReadOnlyIfItIsStillThatRegularFile) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const UniqueFd reader(ends[0]);
  const UniqueFd writer(ends[1]);
  ASSERT_TRUE(write_all(writer.get(), "data"));
  EXPECT_FALSE(read_open_file("/proc/self/fd/" + std::to_string(reader.get()), 4));
  EXPECT_EQ(*read_file("/proc/self/fd/" + std::to_string(reader.get()), 4), "data");
}

}  // namespace
}  // namespace orphan

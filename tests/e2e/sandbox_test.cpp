// The sandbox itself: the other tests are only safe, and only mean something, if these hold.
#include <unistd.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class Sandbox : public E2e {};

TEST_F(Sandbox, HoldsOnlyItsOwnProcessesAndFiles) {
  EXPECT_EQ(::getpid(), 2);
  EXPECT_EQ(must_run("cd /proc && echo [0-9]*"), "1 2 3\n");
  EXPECT_EQ(must_run("find /tmp /dev/shm /run/work -mindepth 1"), "");
  EXPECT_FALSE(exists("/sys/fs/bpf/orphand"));
  EXPECT_EQ(run(as_user(1000) + "act ready").status, 0);
}

TEST_F(Sandbox, WithoutADaemonALeakStays) {
  const Process worker = leak("worker");
  EXPECT_TRUE(worker.alive());
  EXPECT_EQ(worker.status_field("PPid"), 1);
  worker.signal(SIGUSR1);
  EXPECT_EQ(worker.ending(), "SIGUSR1");
}

}  // namespace
}  // namespace e2e

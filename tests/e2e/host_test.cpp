// What the daemon asks of the kernel before it loads anything.
#include "fixture/fixture.h"

namespace e2e {
namespace {

class Host : public E2e {};

TEST_F(Host, AnOldKernelIsRefusedBeforeAnythingIsLoaded) {
  daemon.start();
  daemon.stop();
  must_run("orphand --unpin");

  const Output refusal = run("setarch --uname-2.6 " + daemon.command());
  EXPECT_EQ(refusal.status, 1);
  for (const char* part : {"Linux 2.6.", "Linux 6.1 or later", "orphand --user"}) {
    EXPECT_TRUE(contains(refusal.err, part)) << refusal.err;
  }
  EXPECT_NE(run("test -e /sys/fs/bpf/orphand").status, 0);
}

}  // namespace
}  // namespace e2e

// The daemon finds pins of another layout, or things that are no pins, in its folder.
#include <sys/stat.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

class OtherLayouts : public E2e {
 protected:
  void SetUp() override {
    E2e::SetUp();
    daemon.start();
    daemon.stop();
  }

  static std::string folder() {
    struct stat space {};
    ::stat("/proc/self/ns/pid", &space);
    return "/sys/fs/bpf/orphand/pidns-" + std::to_string(space.st_ino);
  }

  static void in_folder(const std::string& command) { must_run("cd " + folder() + ";" + command); }
  static std::string layouts() { return must_run("LC_ALL=C ls " + folder()); }
  static std::string every_pin() { return must_run("ls -iR " + folder()); }
};

TEST_F(OtherLayouts, ANewerOneIsRefusedAndLeftWhole) {
  in_folder("mv v2 v10");
  const Process plugin = leak("plugin");
  const Process job = leak("job", "setsid");
  const std::string before = every_pin();

  const Output refusal = run(daemon.command());
  EXPECT_EQ(refusal.status, 1);
  EXPECT_EQ(lines_of(refusal.err).size(), 1U) << refusal.err;
  for (const char* part : {"/v10", "newer", "--unpin"}) {
    EXPECT_TRUE(contains(refusal.err, part)) << refusal.err;
  }
  EXPECT_EQ(every_pin(), before);
  EXPECT_TRUE(plugin.alive());

  in_folder("mv v10 v2");
  daemon.start_again();
  expect_reaped(plugin, "leak");
  expect_spared(job, "own-session");
}

TEST_F(OtherLayouts, UnpinCuresTheRefusal) {
  in_folder("mkdir v3");
  EXPECT_EQ(run(daemon.command()).status, 1);
  must_run("orphand --unpin");
  daemon.start_again();
  EXPECT_EQ(layouts(), "v2\n");
}

TEST_F(OtherLayouts, AnOlderOneGoesOnlyOnceTheNewOneIsPinned) {
  in_folder("mv v2 v0");
  const std::string before = every_pin();
  const Output cannot_load = run("setpriv --bounding-set -all " + daemon.command());
  EXPECT_TRUE(contains(cannot_load.err, "CAP_BPF")) << cannot_load.err;
  EXPECT_EQ(every_pin(), before);

  must_run("mount -o remount,ro /sys/fs/bpf");
  daemon.start_again();
  daemon.await_log("running unpinned");
  daemon.stop();
  must_run("mount -o remount,rw /sys/fs/bpf");
  EXPECT_EQ(every_pin(), before);

  daemon.start_again();
  daemon.await_log("/v0");
  EXPECT_TRUE(daemon.status()["pinned"].boolean());
  EXPECT_EQ(layouts(), "v2\n");
}

TEST_F(OtherLayouts, WhatIsNoLayoutIsLeftAlone) {
  in_folder("mkdir backup v v02 v2-old && ln -s v2 v3");
  const Process plugin = leak("plugin");
  const Process job = leak("job", "setsid");
  daemon.start_again();
  expect_reaped(plugin, "leak");
  expect_spared(job, "own-session");
  EXPECT_EQ(layouts(), "backup\nv\nv02\nv2\nv2-old\nv3\n");
}

}  // namespace
}  // namespace e2e

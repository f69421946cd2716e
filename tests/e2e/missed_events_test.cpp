// The newest kernels can skip a BPF program. These tests lose events for certain, by detaching one
// program while no daemon runs.

#include <bpf/bpf.h>

#include "fixture/fixture.h"

namespace e2e {
namespace {

using orphan::UniqueFd;

class MissedEvents : public E2e {
 protected:
  // Another link takes the pin's place, so that the next daemon finds the set complete.
  void lose(const std::string& event) {
    daemon.stop();
    const std::string folder = lines_of(must_run("ls -d /sys/fs/bpf/orphand/*/v2")).at(0);
    const std::string pin = folder + "/orphand_" + event;
    bpf_link_info link{};
    uint32_t size = sizeof(link);
    ASSERT_EQ(bpf_obj_get_info_by_fd(UniqueFd(bpf_obj_get(pin.c_str())).get(), &link, &size), 0);
    ASSERT_EQ(::unlink(pin.c_str()), 0);
    const UniqueFd other(bpf_obj_get((folder + "/orphand_signal").c_str()));
    ASSERT_EQ(bpf_obj_pin(other.get(), pin.c_str()), 0);
    await("the program to go", [&] { return !UniqueFd(bpf_prog_get_fd_by_id(link.prog_id)); });
  }

  void expect_healed() { expect_reaped(leak("later"), "leak"); }
};

TEST_F(MissedEvents, AnUnseenExitIsNoFailureAndItsRecordIsFreed) {
  daemon.start();
  const int64_t entries = map_entries();
  lose("exit");
  const Process child = leak("child");
  daemon.start_again();
  EXPECT_GT(lost("missed_events"), 0);
  expect_healed();
  EXPECT_EQ(await_state(child).reason, "unknown");
  ASSERT_TRUE(child.alive());
  child.signal(SIGKILL);
  await_map_entries(entries);
}

TEST_F(MissedEvents, AnUnseenExecCouldHaveBeenNohup) {
  daemon.start();
  const Process root = act("child [ until go as child idle ] name root ready await child exit 1");
  find("root");
  lose("exec");
  write_text("go");
  root.await_end();
  daemon.start_again();
  expect_spared("child", "unknown");
  expect_healed();
}

TEST_F(MissedEvents, AnUnseenForkLeavesAProcessThatIsAdoptedButNotJudged) {
  daemon.start();
  const Process root = act("name root ready until go child [ name child idle ] until fail exit 1");
  find("root");
  lose("fork");
  write_text("go");
  find("child");
  daemon.start_again();
  write_text("fail");
  root.await_end();
  expect_spared("child", "unknown");
  expect_healed();
}

}  // namespace
}  // namespace e2e

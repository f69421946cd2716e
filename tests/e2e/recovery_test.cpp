// The daemon is killed, stalled or upgraded, and pids are reused behind its back.
#include <bpf/bpf.h>
#include <sys/stat.h>

#include "fixture/fixture.h"
#include "orphan/abi.h"

namespace e2e {
namespace {

class Recovery : public E2e {
 protected:
  static std::string pins() {
    struct stat space {};
    ::stat("/proc/self/ns/pid", &space);
    return "/sys/fs/bpf/orphand/pidns-" + std::to_string(space.st_ino);
  }

  // The daemon stops a process for only microseconds, so this notes one as it would have.
  static void note_stop(const Process& process) {
    const orphan::UniqueFd cells(bpf_obj_get((pins() + "/v2/cells").c_str()));
    const orphan::UniqueFd table(bpf_obj_get((pins() + "/v2/processes").c_str()));
    const auto mark = [&](orphan_process& record) {
      record.stopped = ORPHAN_STOPPED;
      return record.id != 0 && record.pid == static_cast<__u32>(process.pid());
    };
    orphan_cell cell{};
    for (__u32 i = 0; bpf_map_lookup_elem(cells.get(), &i, &cell) == 0; ++i) {
      if (!mark(cell.process)) continue;
      ASSERT_EQ(bpf_map_update_elem(cells.get(), &i, &cell, BPF_EXIST), 0);
      return;
    }
    orphan_process record{};
    for (__u64 id = 0; bpf_map_get_next_key(table.get(), &id, &id) == 0;) {
      if (bpf_map_lookup_elem(table.get(), &id, &record) != 0 || !mark(record)) continue;
      ASSERT_EQ(bpf_map_update_elem(table.get(), &id, &record, BPF_EXIST), 0);
      return;
    }
    FAIL() << process.name() << " has no record";
  }

  static bool is_stopped(const Process& process) {
    return contains(read_text("/proc/" + std::to_string(process.pid()) + "/status"), "(stopped)");
  }

  static void stop(const Process& process) {
    process.signal(SIGSTOP);
    await(process.name() + " to stop", [&] { return is_stopped(process); });
  }

  // The daemon must be stopped, or one of its threads could take the pid.
  static Process start_with_pid(pid_t pid, const std::string& steps) {
    write_text("/proc/sys/kernel/ns_last_pid", std::to_string(pid - 1));
    Process process = act(steps);
    EXPECT_EQ(process.pid(), pid);
    return process;
  }
};

TEST_F(Recovery, FailuresWhileTheDaemonIsDeadAreHandledAtItsReturn) {
  daemon.start();
  EXPECT_TRUE(daemon.status()["pinned"].boolean());
  EXPECT_TRUE(exists(pins() + "/v2"));
  act("child [ as from-before idle ] until go exit 2");
  find("from-before");
  daemon.crash();
  write_text("go");
  leak("meanwhile");
  play("child [ run nohup act default HUP as job idle ] await job exit 1");
  play("child [ child [ as service idle ] await service ] wait exit 1");
  daemon.start_again();
  EXPECT_EQ(expect_reaped("from-before", "leak").root_ending, "exit 2");
  expect_reaped("meanwhile", "leak");
  expect_spared("job", "nohup");
  expect_spared("service", "handed-off");
}

TEST_F(Recovery, FailuresWhileItIsStalledAreHandledWhenItGoesOn) {
  daemon.start();
  daemon.stall();
  const Process plugin = leak("plugin");
  const Process job = leak("job", "setsid");
  daemon.resume();
  expect_reaped(plugin, "leak");
  expect_spared(job, "own-session");
}

TEST_F(Recovery, AnInterruptedReapIsFinishedWithoutASecondSignal) {
  daemon.start({.flags = "--grace 1h"});
  leak("stubborn", "child [ setsid as detached idle ] trap TERM await detached");
  leak("polite", "child [ as worker idle ] trap TERM await worker ready until go exit 0");
  await_event("stubborn SIGTERM");
  await_event("polite SIGTERM");
  daemon.crash();
  write_text("go");
  EXPECT_EQ(find("polite").ending(), "exit 0");

  daemon.start();
  EXPECT_EQ(find("stubborn").ending(), "SIGKILL");
  EXPECT_EQ(count_events("stubborn SIGTERM"), 1);
  expect_reaped("stubborn", "leak");
  expect_reaped("worker", "leak");  // Its parent's exit 0 came after the signal.
  expect_spared("detached", "own-session");
}

TEST_F(Recovery, WhatADeadDaemonHadStoppedIsContinuedAndNothingElse) {
  daemon.start();
  daemon.crash();
  const Process caught = leak("caught", "setsid");
  const Process suspended = leak("suspended", "setsid");
  stop(caught);
  stop(suspended);
  note_stop(caught);
  daemon.start_again();
  expect_spared(caught, "own-session");
  expect_spared(suspended, "own-session");
  EXPECT_FALSE(is_stopped(caught));
  EXPECT_TRUE(is_stopped(suspended));
}

TEST_F(Recovery, AStoppedVictimIsContinuedIfTheNextDaemonCallsItsReapOff) {
  daemon.start({.flags = "--grace 1h"});
  const Process victim = leak("victim", "trap TERM");
  const Process suspended = leak("suspended", "trap TERM");
  await_event("victim SIGTERM");
  await_event("suspended SIGTERM");
  daemon.crash();
  stop(victim);
  stop(suspended);
  note_stop(victim);
  daemon.start({.flags = "--grace 1h --dry-run"});
  await_state(victim, "would-reap");
  await_state(suspended, "would-reap");
  EXPECT_FALSE(is_stopped(victim));
  EXPECT_TRUE(is_stopped(suspended));  // That stop was not orphand's.
}

TEST_F(Recovery, AVerdictOutlastsTheDaemon) {
  daemon.start();
  const Process job = leak("job", "ignore HUP ready until go default HUP note changed");
  expect_spared(job, "nohup");
  daemon.crash();
  write_text("go");
  await_event("job changed");
  daemon.start_again();
  outlast_canary();
  expect_spared(job, "nohup");
}

TEST_F(Recovery, AskingForAnotherMapSizeLosesNoLineage) {
  daemon.start({.flags = "--max-processes 256"});
  daemon.stop();
  const Process job = leak("job", "setsid");
  const Process plugin = leak("plugin");
  daemon.start({.flags = "--max-processes 512"});
  daemon.await_log("--unpin");
  EXPECT_EQ(daemon.status()["map"]["capacity"].number(), 256);
  expect_reaped(plugin, "leak");
  expect_spared(job, "own-session");
}

TEST_F(Recovery, RemovedPinsAreMadeAgainWithWhatWasKept) {
  daemon.start();
  act("child [ as kept idle ] child [ as plugin idle ] until go exit 1");
  find("plugin");
  must_run("orphanctl keep " + std::to_string(find("kept").pid()));
  must_run("rm -r /sys/fs/bpf/orphand");
  daemon.allow_warning("pins were removed");
  daemon.stop();
  write_text("go");
  daemon.start_again();
  expect_reaped("plugin", "leak");
  expect_spared("kept", "opt-out");
}

TEST_F(Recovery, PinsThatMissedAKeepAreNotTrusted) {
  daemon.start();
  daemon.stop();
  daemon.start({.flags = "--pin-dir /sys/fs/bpf/other"});
  const Process root = act("child [ as kept idle ] until go exit 1");
  must_run("orphanctl keep " + std::to_string(find("kept").pid()));
  daemon.stop();
  daemon.start();
  daemon.await_log("not those that the last daemon used");
  write_text("go");
  root.await_end();
  expect_spared("kept", "unknown");
  expect_reaped(leak("plugin"), "leak");
}

TEST_F(Recovery, WithoutBpffsItWarnsAndRunsUnpinned) {
  must_run("mount -t tmpfs none /sys/fs/bpf");
  daemon.start();
  EXPECT_TRUE(contains(daemon.await_log("/sys/fs/bpf"), "warning"));
  EXPECT_FALSE(daemon.status()["pinned"].boolean());
  expect_reaped(leak("plugin"), "leak");
  daemon.crash();
  const Process unseen = leak("unseen");
  daemon.start_again();
  outlast_canary();
  expect_survives(unseen);
}

TEST_F(Recovery, UnpinRemovesEverythingButNotFromUnderADaemon) {
  daemon.start();
  EXPECT_EQ(run("orphand --unpin").status, 1);
  EXPECT_TRUE(exists(pins() + "/v2"));
  daemon.stop();
  must_run("orphand --unpin");
  EXPECT_FALSE(exists("/sys/fs/bpf/orphand"));
  must_run("orphand --unpin");

  const Process unseen = leak("unseen");
  daemon.start_again();
  outlast_canary();
  expect_survives(unseen);
}

TEST_F(Recovery, AReusedPidIsNotTakenForTheOrphanOrItsRoot) {
  daemon.start();
  daemon.stall();
  const Process root =
      act("child [ as first idle ] child [ as second idle ] await first "
          "await second exit 1");
  root.wait_status();
  const Process first = find("first");
  first.signal(SIGKILL);
  first.wait_status();
  expect_survives(start_with_pid(first.pid(), "idle"));
  expect_survives(start_with_pid(root.pid(), "child [ as innocent idle ] idle"));
  expect_survives("innocent");
  daemon.resume();
  expect_reaped("second", "leak");
  outlast_canary();
}

TEST_F(Recovery, APidReusedDuringGraceGetsNoSigkill) {
  daemon.start({.config = "grace = \"" + setting(2s) + "\""});
  const Process victim = leak("victim", "trap TERM ready until go exit 0");
  await_event("victim SIGTERM");
  daemon.stall();
  write_text("go");
  victim.wait_status();
  expect_survives(start_with_pid(victim.pid(), "idle"));
  daemon.resume();
  outlast_canary();
}

}  // namespace
}  // namespace e2e

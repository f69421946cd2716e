// Work on any channel, and what a job may be waiting for, as the real kernel shows them.

#include <fmt/format.h>
#include <sys/utsname.h>

#include "use_support.h"

namespace e2e {
namespace {

// Before Linux 6.3 the traffic of these sockets is not counted, so running stands for it.
std::string activity_of_socket_traffic() {
  utsname system{};
  ::uname(&system);
  return ::strverscmp(system.release, "6.3") < 0 ? "waiting" : "working";
}

class Timers : public Use, public testing::WithParamInterface<const char*> {};

TEST_P(Timers, OneWithinTheHorizonIsWaitedForAndALaterOneIsNot) {
  start("horizon = \"10m\"");
  const std::string wait = std::string("uid 1000 ready ") + GetParam();
  const Process soon = leak("soon", wait + " 500000");
  expect_reaped(leak("late", wait + " 800000"), "leak");
  EXPECT_TRUE(contains(await_activity(soon, "waiting").evidence, "a timer that is due in "));
  expect_survives(soon);
}

INSTANTIATE_TEST_SUITE_P(Kinds, Timers,
                         testing::Values("sleep", "timeout poll", "timeout select", "timeout epoll",
                                         "timeout futex", "timeout timerfd", "timeout alarm"),
                         [](const auto& kind) {
                           const std::string steps = kind.param;
                           return steps.substr(steps.rfind(' ') + 1);
                         });

TEST_F(Use, AScriptThatSleepsFirstFinishesButABareSleepAndATickerGo) {
  start();
  write_text("job.sh", "echo $$ > job.pid; sleep 100; cp job.sh copy\n");
  write_text("bare.sh", "echo $$ > bare.pid; exec sleep 100\n");
  write_text("last.sh", "echo $$ > last.pid\nsleep 100\n");
  play("child [ run sh last.sh ] await last exit 1");
  expect_reaped("last", "leak");
  // Under emulation, starting two programs a second would make it busy.
  write_text("loop.sh", std::string("echo $$ > loop.pid; export LANG=C.UTF-8; while :; do sleep ") +
                            (in_guest() ? "20" : "0.5") + "; done\n");
  play("child [ run sh loop.sh ] await loop exit 1");
  expect_reaped("loop", "leak");
  play("child [ run sh job.sh ] child [ run sh bare.sh ] await job await bare exit 1");
  expect_reaped(leak("ticker", "ready repeat 9999 [ sleep 500 ]"), "leak");
  expect_reaped("bare", "leak");
  const Process script = find("job");
  await_activity(script, "waiting");
  must_run("kill $(pgrep -P " + std::to_string(script.pid()) + ")");
  await("the copy", [] { return contains(must_run("ls"), "copy"); });
}

TEST_F(Use, TheSleepingChildOfACancelledRootGoes) {
  start();
  play("child [ as sleeper ready sleep 100000 ] await sleeper exit 130");
  expect_reaped("sleeper", "leak");
}

TEST_F(Use, OneThatIsQueuedForALockWaitsAndOneThatHoldsItDoesNot) {
  start_patient();
  for (const std::string kind : {"flock", "lockf"}) {
    const auto with_kind = [&](const char* steps) {
      return fmt::format(fmt::runtime(steps), kind);
    };
    act(with_kind("name owner-{0} {0} {0}-theirs idle"));
    find("owner-" + kind);
    play(
        with_kind("pipe-out child [ as queued-{0} ready {0} {0}-theirs ] await queued-{0} exit 1"));
    play(with_kind("pipe-out child [ as holder-{0} {0} {0}-ours idle ] await holder-{0} exit 1"));
    act(with_kind("{0} {0}-ours"));
  }
  for (const std::string kind : {"flock", "lockf"}) {
    expect_reaped("holder-" + kind, "leak");
    EXPECT_TRUE(contains(await_activity("queued-" + kind, "waiting").evidence, "for a lock"));
    expect_survives("queued-" + kind);
  }
}

TEST_F(Use, OneThatAwaitsAReplyStaysAndAWorkerThatPollsNoConnectionGoes) {
  start_patient();
  act("name database null listen 5432 idle");
  find("database");
  play("pipe-out child [ as asker dial 5432 ready receive ] await asker exit 1");
  play("child [ name worker dial 5432 idle ] await worker exit 1");
  expect_reaped("worker", "leak");
  outlast_canary();
  EXPECT_TRUE(contains(await_activity("asker", "waiting").evidence, "for a reply"));
}

TEST_F(Use, UdpAndUnixTrafficIsWorkAndTheSystemLogIsNot) {
  start_patient();
  must_run("mkdir /run/systemd");
  act("name peer null serve peer.sock ready accept");
  act("name journal null serve /run/systemd/log ready accept");
  find("peer");
  find("journal");
  const Process server = job("server", "serve-udp 9000", "receive", "pipe-out");
  const Process silent = job("silent", "serve-udp 9001", "receive", "pipe-out");
  act("udp 9000 while working [ emit ]");
  const Process streamer = job("streamer", "connect peer.sock", "emit", "pipe-out");
  expect_reaped(job("logger", "connect /run/systemd/log", "emit", "pipe-out"), "leak");
  expect_reaped(silent, "leak");
  outlast_canary();
  await_activity(server, activity_of_socket_traffic());
  await_activity(streamer, activity_of_socket_traffic());
}

TEST_F(Use, AFifoSmallFilesAndAMappedFileAreWork) {
  start();
  must_run("mkfifo sink");
  spawn({"sh", "-c", "exec cat sink > /dev/null"});
  const Process fifo = job("fifo", "attach sink", "send", "pipe-out");
  const Process files = job("files", "", "write part text", "pipe-out");
  const Process mapped = job("mapped", "map output", "dirty sleep 100", "pipe-out");
  EXPECT_TRUE(contains(await_activity(fifo, "working").evidence, "to a pipe"));
  EXPECT_TRUE(contains(await_activity(mapped, "working").evidence, "output mapped"));
  outlast_canary();
  EXPECT_TRUE(files.alive());
  must_run("rm working");
  for (const Process& done : {fifo, files, mapped}) expect_reaped(done, "leak");
}

TEST_F(Use, ASerialLineIsWorkAndChatterOnItsTerminalIsNot) {
  start();
  const Process terminal =
      spawn({"script", "-qc", "tty > line; exec act name line idle", "/dev/null"},
            {.output = "/dev/null"});
  find("line");
  const std::string line = must_run("tr -d '\\n' < line");
  const Process serial = job("serial", "attach " + line, "send", "pipe-out");
  script(
      "exec act child [ as chatter attach /dev/stdout ready while working [ send sleep 200 ] ] "
      "await chatter exit 1 > " +
      line);
  expect_reaped("chatter", "leak");
  EXPECT_TRUE(contains(await_activity(serial, "working").evidence, line));
}

TEST_F(Use, SigkillWaitsForASaveButNotForOneThatDoesNothing) {
  start("patience = \"1h\"\ngrace = \"" + setting(2s) + "\"");
  const Process saver =
      leak("saver", "trap TERM ready signalled create checkpoint while working [ send ]");
  const Process stubborn = leak("stubborn", "trap TERM");
  EXPECT_EQ(stubborn.ending(), "SIGKILL");
  outlast_canary();
  EXPECT_EQ(count_events("saver SIGTERM"), 1);
  EXPECT_TRUE(saver.alive());
  must_run("rm working");
  EXPECT_EQ(saver.ending(), "SIGKILL");
}

TEST_F(Use, AVirtualMachineIsListedWhoeverStartedIt) {
  start();
  must_run("cp /run/bin/act qemu-system-x86_64 && cp /run/bin/act qemu-img");
  play(
      "pipe-out child [ run ./qemu-system-x86_64 name guest idle ] "
      "child [ run ./qemu-img name tool idle ] await guest await tool exit 1");
  expect_spared("guest", "virtual-machine");
  expect_reaped("tool", "leak");
}

}  // namespace
}  // namespace e2e

// Work is not interrupted, and what has stopped working goes.

#include "use_support.h"

namespace e2e {
namespace {

TEST_F(Use, AWriterOfAnyUserStaysWhileItWritesAndGoesAfterwards) {
  start();
  const Process writer = job("writer", "uid 1000 create out.mp4", "send", "pipe-out", "raise KILL");
  play("pipe-out child [ as holder uid 1000 create other idle ] await holder exit 1");
  const Process holder = find("holder");
  EXPECT_TRUE(contains(await_activity(writer, "working").evidence, " to out.mp4 in the last "));
  EXPECT_TRUE(
      contains(must_run("orphanctl why " + std::to_string(writer.pid())), "after it stops"));
  EXPECT_TRUE(contains(expect_reaped(holder, "leak").evidence, "has other open for writing"));
  EXPECT_TRUE(writer.alive());
  must_run("rm working");
  EXPECT_TRUE(contains(expect_reaped(writer, "leak").evidence, "after working for"));
}

TEST_F(Use, AWrapperAndWhatFeedsTheWorkStayWithIt) {
  start();
  play(
      "pipe-in child [ as wrapper child [ as writer create out ready while working [ send ] ] "
      "ready wait ] pipe-on child [ as feeder idle ] child [ as bystander idle ] "
      "await writer await feeder await bystander exit 1");
  expect_reaped("bystander", "leak");
  await_activity("wrapper", "working");
  await_activity("writer", "working");
  EXPECT_TRUE(contains(await_state("feeder", "pending").evidence, "which is in use"));
  must_run("rm working");
  expect_reaped("feeder", "leak");
}

TEST_F(Use, TrafficCountsOnlyWithAnOutsidePeer) {
  start();
  act("name receiver null listen 8001 ready accept");
  act("name short null listen 8002 ready while working [ accept ]");
  find("receiver");
  find("short");
  const Process upload = job("upload", "dial 8001", "send");
  const Process poller = job("poller", "", "dial 8002 hang-up");
  play(
      "child [ as server null listen 8003 ready while working [ accept ] ] await server "
      "child [ as client ready while working [ dial 8003 send hang-up ] ] await client exit 143");
  const Process client = find("client");
  expect_reaped("server", "");
  EXPECT_NE(client.ending(), "exit 0");  // It is reaped too, or finds the server gone.
  await_activity(upload, "working");
  await_activity(poller, "working");
}

// These keep a CPU busy, so the runner gives them one turn at a time.
class LoadedCpu : public Use {};

TEST_F(LoadedCpu, AComputationStaysWithADeadStdoutButALoopOnADeadDescriptorGoes) {
  start_patient();
  play("pipe-in pipe-out child [ run nice act as computes spin ] await computes exit 1");
  play("pipe-in pipe-out child [ run nice act as loops reread ] await loops exit 1");
  expect_reaped("loops", "spinning");
  play("pipe-out child [ run nice act as cancelled spin ] await cancelled exit 143");
  expect_reaped("cancelled", "spinning");
  await_activity("computes", "busy");
}

TEST_F(LoadedCpu, ALoopThatPilesUpSleepersIsSpinning) {
  start_patient();
  expect_reaped(job("piler", "", "child [ sleep 90000 ]", "pipe-out"), "spinning");
}

TEST_F(LoadedCpu, CommandsThatEndDuringALookAreNoWork) {
  start_patient();
  write_text("loop.sh", "echo $$ > loop.pid; while :; do sleep 90 & sleep .02; done\n");
  play("pipe-out child [ run sh loop.sh ] await loop exit 1");
  expect_reaped("loop", "spinning");
}

TEST_F(Use, AQuietServerWaitsUnlessItsRootWasCancelled) {
  start_patient();
  const Process quiet = leak("quiet", "listen 8001");
  play("child [ as cancelled listen 8002 idle ] await cancelled exit 130");
  expect_reaped("cancelled", "leak");
  EXPECT_TRUE(contains(await_activity(quiet, "idle").evidence, "listens on port 8001"));
  expect_survives(quiet);
}

TEST_F(Use, OneShortConnectionSparesAServerForGood) {
  start("patience = \"" + setting(4s) + "\"");
  const Process used = leak("used", "listen 8001 ready accept");
  const Process unused = leak("unused", "listen 8002");
  await_activity(used, "idle");
  play("dial 8001 hang-up");
  expect_spared(used, "serving");
  expect_reaped(unused, "leak");
}

TEST_F(Use, AnIdleServerIsSupersededOnlyIfItsOwnUserWantsItsPort) {
  start_patient();
  const Process old = leak("server", "listen 8001");
  const Process other = leak("other", "listen 8002");
  const Process datagrams = leak("datagrams", "serve-udp 8001");
  for (const Process& server : {old, other, datagrams}) await_activity(server, "idle");
  play("uid 1000 want 8002");
  play("want 8003");
  play("want 8001");
  expect_reaped(old, "superseded");
  outlast_canary();
  expect_survives(other);
  EXPECT_TRUE(datagrams.alive());
  play("serve-udp 8001");
  expect_reaped(datagrams, "superseded");
}

TEST_F(Use, TheSameCommandOnAnotherPortSupersedesNothing) {
  start_patient();
  write_text("serve.sh", "exec act as server listen $PORT idle\n");
  write_text("start.sh", "PORT=8001 act child [ run sh serve.sh ] await server exit 1\n");
  script(". ./start.sh");
  const Process first = find("server");
  await_activity(first, "idle");
  must_run("rm server.pid");
  spawn({"env", "PORT=8002", "sh", "serve.sh"});
  find("server");
  outlast_canary();
  expect_survives(first);
}

TEST_F(Use, WatchingOutlastsTheDaemonAndStaleAfter) {
  const std::string stale = "stale_after = \"" + setting(1s) + "\"\n";
  start(stale + "patience = \"1h\"");
  const Process paused = job("paused", "create out", "send");
  const Process server = leak("server", "listen 8001");
  await_activity(paused, "working");
  await_activity(server, "idle");
  daemon.crash();
  must_run("rm working");
  start(stale + "patience = \"1h\"\n[[rule]]\nprogram = 'server'\npatience = '1s'");
  must_run("rm working");
  expect_reaped(server, "leak");
  EXPECT_TRUE(contains(await_activity(paused, "idle").evidence, "after working for"));
}

TEST_F(Use, PythonsResourceTrackerCleansUpAfterItsStubbornSiblings) {
  daemon.start();
  write_text("crash.py", R"(import multiprocessing, os, signal, time
from multiprocessing.shared_memory import SharedMemory
def work():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open("worker.pid", "w").write(f"{os.getpid()}\n")
    time.sleep(900)
if __name__ == "__main__":
    memory = SharedMemory(create=True, size=4096)
    multiprocessing.get_context("spawn").Process(target=work).start()
    while not os.path.exists("go"):
        time.sleep(0.05)
    os._exit(1)
)");
  spawn({"/usr/bin/python3", "crash.py"});
  const Process worker = find("worker");
  EXPECT_NE(must_run("ls /dev/shm"), "");
  write_text("go");
  EXPECT_EQ(worker.ending(), "SIGKILL");
  await("the shared memory to go", [] { return must_run("ls /dev/shm").empty(); });
}

class Thorough : public Use {
 protected:
  void SetUp() override {
    Use::SetUp();
    start("policy = \"thorough\"");
  }
};

TEST_F(Thorough, TakesWhatIsLeftOnADeadStdoutButNoRealDaemon) {
  play("pipe-out child [ setsid null as daemon idle ] await daemon exit 0");
  play("pipe-out child [ run nohup act as asked idle ] await asked exit 0");
  const Process writer = job("writer", "create out", "send", "pipe-out", "exit 0");
  play("pipe-in pipe-out child [ as helper idle ] await helper exit 0");
  play("pipe-out child [ setsid as detached idle ] await detached exit 1");
  expect_reaped("helper", "abandoned");
  expect_reaped("detached", "abandoned");
  expect_spared("daemon", "root-succeeded");
  expect_spared("asked", "root-succeeded");
  await_activity(writer, "working");
}

TEST_F(Thorough, TakesAJobThatHoldsAPipelineOpenButNotOneWithALog) {
  must_run("sh -c 'act as logged idle > log 2>&1 & act as held idle & act await held' | cat");
  expect_reaped("held", "abandoned");
  expect_spared("logged", "root-succeeded");
}

TEST_F(Thorough, TakesWhatOutlivesItsTerminal) {
  const Process terminal = spawn({"script", "-qc",
                                  "exec act child [ as server ignore HUP idle ] "
                                  "child [ as logged ignore HUP null idle ] idle",
                                  "/dev/null"});
  const Process server = find("server");
  const Process logged = find("logged");
  terminal.signal(SIGKILL);
  expect_reaped(server, "abandoned");
  expect_spared(logged, "nohup");
}

TEST_F(LoadedCpu, UnderThoroughAComputationWithADeadStdoutIsSpinning) {
  start("policy = \"thorough\"");
  play("child [ run nice act as computes spin ] await computes exit 1");
  play("pipe-out child [ run nice act as unread spin ] await unread exit 1");
  expect_reaped("unread", "spinning");
  await_activity("computes", "busy");
}

TEST_F(Thorough, CancelledMeansStopButACrashDoesNot) {
  const Process crashed = job("crashed", "create one", "send");
  expect_reaped(job("cancelled", "create two", "send", "", "exit 143"), "leak");
  await_activity(crashed, "working");
}

}  // namespace
}  // namespace e2e

// Waiting, work that is easy to overlook, and saves, with the default times.

#include "use_support.h"

namespace orphan {
namespace {

// A timer that first rings after `first`, and then every `period`. Each ring takes a little CPU.
void set_timer(Simulation::Simulated& process, Duration first, Duration period = 24h) {
  process.facts.timers = {first};
  process.activity = [period](Facts& facts, Duration elapsed) {
    Duration& left = facts.timers.at(0);
    for (left -= elapsed; left <= 0s; left += period) facts.counters.cpu += 10us;
  };
}

// A hundred bytes a second, in one call, through no open file that shows it.
void write_unseen(Facts& facts, Duration elapsed) {
  facts.counters.written += elapsed / 10ms;
  facts.counters.write_calls += 1;
}

Descriptor udp(uint16_t flags, uint16_t port = 9000) {
  return {.kind = ORPHAN_FILE_INET,
          .flags = static_cast<uint16_t>(flags | ORPHAN_FILE_LISTENS),
          .identity = 70,
          .port = port};
}

Descriptor device(const std::string& path) {
  return {.kind = ORPHAN_FILE_DEVICE, .flags = ORPHAN_FILE_WRITABLE, .identity = 80, .name = path};
}

TEST_F(Use, ATimerWithinTheHorizonIsWaitedForAndWhySaysUntilWhen) {
  const ProcessId distant = machine.add();
  set_timer(machine[child], 100s);
  set_timer(machine[distant], 130s);
  run_until(1500ms);
  EXPECT_EQ(machine.note(child).activity, Activity::kWaiting);
  EXPECT_THAT(machine.note(child).evidence, HasSubstr("waiting for a timer that is due in 1m39s"));
  EXPECT_EQ(reaped_after(), 100);
  EXPECT_EQ(reaped_after(distant), 1);
}

TEST_F(Use, OneThatOnlyTicksGoesAfterOneRing) {
  set_timer(machine[child], 30s, 30s);
  EXPECT_EQ(reaped_after(), 30);
}

TEST_F(Use, TheTimersThatFollowWorkAreWaitedForAgain) {
  facts().out = test::dead_pipe();
  work();
  run_until(1500ms);
  set_timer(machine[child], 90s);
  EXPECT_EQ(reaped_after(), 91);
}

TEST_F(Use, AProgramThatWasStillStartingAtTheFirstLookHasItsTimerNoted) {
  run_until(300ms);
  set_timer(machine[child], 5s);
  EXPECT_EQ(reaped_after(), 5);
}

TEST_F(Use, AHorizonOfZeroTurnsTimersOffAndARuleCanWidenIt) {
  machine.reload("horizon = '0s'\n[[rule]]\nprogram = 'patient'\nhorizon = '1h'");
  const ProcessId patient = machine.add();
  machine[patient].facts.command = {"patient"};
  set_timer(machine[child], 5s);
  set_timer(machine[machine.add(patient)], 10min);
  EXPECT_EQ(reaped_after(), 1);
  EXPECT_EQ(reaped_after(patient), 600);
}

TEST_F(Use, AListenerAndABareSleepNeverWait) {
  const ProcessId sleep = machine.add();
  const ProcessId script = machine.add();
  const ProcessId heir = machine.add();
  const ProcessId scripts_sleep = machine.add(script);
  facts().out = machine[heir].facts.out = test::dead_pipe();
  facts().others = {test::listener(80)};
  machine[heir].facts.others = {test::listener(81)};
  machine[heir].facts.others[0].flags |= ORPHAN_FILE_UNPOLLED;
  machine[sleep].facts.executable = machine[scripts_sleep].facts.executable = "sleep";
  for (const ProcessId id : {child, sleep, scripts_sleep, heir}) set_timer(machine[id], 20s);
  EXPECT_EQ(reaped_after(), 1);
  EXPECT_EQ(reaped_after(sleep), 1);
  EXPECT_EQ(reaped_after(script), 20);
  EXPECT_EQ(reaped_after(heir), 20);
}

TEST_F(Use, TheChildOfACancelledRootNeverWaits) {
  status = SIGINT;
  set_timer(machine[child], 20s);
  facts().awaits_lock = true;
  EXPECT_EQ(reaped_after(), 1);
}

TEST_F(Use, ALockAndAReplyAreWaitedForUntilPatienceEnds) {
  const ProcessId asker = machine.add();
  const ProcessId worker = machine.add();
  facts().awaits_lock = true;
  machine[asker].facts.out = test::dead_pipe();
  machine[asker].facts.others = machine[worker].facts.others = {test::connection(40000, 5432)};
  machine[worker].process.flags = 0;  // It never called exec, and polls nothing.
  machine[worker].facts.others[0].flags |= ORPHAN_FILE_UNPOLLED;
  run_until(1min);
  EXPECT_THAT(machine.note(child).evidence, HasSubstr("waiting for a lock"));
  EXPECT_THAT(machine.note(asker).evidence, HasSubstr("waiting for a reply"));
  EXPECT_EQ(reaped_after(), 3600);
  EXPECT_EQ(reaped_after(asker), 3600);
  EXPECT_EQ(reaped_after(worker), 1);
}

TEST_F(Use, UnderThoroughASilentConnectionGetsOnlyWindDown) {
  machine.reload("policy = 'thorough'");
  facts().out = test::dead_pipe();
  facts().others = {test::connection(40000, 5432)};
  EXPECT_EQ(reaped_after(), 10);
}

TEST_F(Use, UdpTrafficIsWorkButDiscoveryIsNot) {
  const ProcessId announcer = machine.add();
  status = SIGTERM;
  facts().others = {udp(0)};
  machine[announcer].facts.others = {udp(0, 5353)};
  machine[child].activity = machine[announcer].activity = write;
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(announcer), 1);
}

TEST_F(Use, WhereTrafficIsNotCountedOneThatRunsWithASocketWaits) {
  const ProcessId asleep = machine.add();
  for (const ProcessId id : {child, asleep}) {
    machine[id].facts.out = test::dead_pipe();
    machine[id].facts.others = {udp(ORPHAN_FILE_UNCOUNTED)};
  }
  machine[child].activity = [](Facts& f, Duration elapsed) { f.counters.cpu += elapsed / 1000; };
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.note(child).activity, Activity::kWaiting);
  EXPECT_EQ(reaped_after(asleep), 1);
}

TEST_F(Use, OneWhoseWatchFailedIsNotIdleWhileItRuns) {
  const ProcessId watched = machine.add();
  facts().watch_failed = true;
  machine[child].activity = machine[watched].activity = [](Facts& f, Duration elapsed) {
    f.counters.cpu += elapsed / 1000;
  };
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(watched), 1);
}

TEST_F(Use, BytesThatNoOpenFileAccountsForAreWork) {
  const ProcessId chatters = machine.add();
  const ProcessId wakes = machine.add();
  const ProcessId silenced = machine.add();
  facts().out = machine[chatters].facts.out = {ORPHAN_FILE_TERMINAL, ORPHAN_FILE_WRITABLE, 5};
  machine[silenced].facts.out = {ORPHAN_FILE_NULL, ORPHAN_FILE_WRITABLE, 6};
  machine[wakes].facts.others = {{ORPHAN_FILE_EVENT, ORPHAN_FILE_WRITABLE, 7}};
  machine[child].activity = machine[silenced].activity = write_unseen;
  machine[chatters].activity = [](Facts& f, Duration elapsed) {
    write_unseen(f, elapsed);
    f.out.offset = f.counters.written;
  };
  machine[wakes].activity = [](Facts& f, Duration elapsed) {
    f.counters.written = 8 * (f.counters.write_calls += elapsed / 10ms);
  };
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(chatters), 1);
  EXPECT_EQ(reaped_after(wakes), 1);
  EXPECT_EQ(reaped_after(silenced), 3600);  // They may all have gone to /dev/null.
}

TEST_F(Use, ReadingSmallFilesIsWaitedForButStartingSleepsIsNot) {
  const ProcessId loop = machine.add();
  machine[child].activity = [](Facts& f, Duration elapsed) {
    f.counters.read += 40 * (elapsed / 1ms);
  };
  machine[loop].activity = [](Facts& f, Duration elapsed) {
    f.counters.read = f.counters.read_by_ended += 40 * (elapsed / 1ms);
  };
  EXPECT_EQ(reaped_after(), 3600);
  EXPECT_EQ(reaped_after(loop), 1);
}

TEST_F(Use, TheNewMasterOfAnUpgradeStaysAndAReloadersChildDoesNot) {
  const ProcessId reloaded = machine.add();
  status = SIGKILL;
  for (const ProcessId id : {kRoot, child, reloaded}) {
    Process& process = machine[id].process;
    process.command_length = std::string_view("server").copy(process.command, 6);
    machine[id].facts.others = {test::listener(80 + id)};
  }
  machine[machine.add(child)].process.flags = 0;
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.reason(child), "handed-off");
  EXPECT_EQ(reaped_after(reloaded), 1);
}

TEST_F(Use, ASerialDeviceIsAChannelAndAGpuIsNot) {
  const ProcessId trainer = machine.add();
  facts().others = {device("/dev/ttyUSB0")};
  machine[trainer].facts.others = {device("/dev/nvidia0")};
  machine[child].activity = write_unseen;
  set_timer(machine[trainer], 100ms, 100ms);
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(trainer), 1);
}

TEST_F(Use, OutputToALivePipeIsWorkUnlessItIsAServersLog) {
  const ProcessId server = machine.add();
  facts().out = machine[server].facts.out = test::writing(1);
  machine[server].facts.others = {test::listener(80)};
  machine[child].activity = machine[server].activity = [](Facts& f, Duration elapsed) {
    write_unseen(f, elapsed);
    f.out.size = f.counters.written;
  };
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(reaped_after(server), 1);
}

TEST_F(Use, AJavaMachinesStatisticsAreNoWork) {
  const ProcessId mapper = machine.add();
  facts().others = {{ORPHAN_FILE_MAPPED, ORPHAN_FILE_TRANSIENT}};
  machine[mapper].facts.others = {{ORPHAN_FILE_MAPPED}};
  machine[child].activity = [](Facts& f, Duration /*elapsed*/) { f.counters.stored += 4096; };
  machine[mapper].activity = [](Facts& f, Duration /*elapsed*/) { ++f.counters.faults; };
  EXPECT_EQ(reaped_after(), 1);
  EXPECT_EQ(reaped_after(mapper), -1);
}

TEST_F(Use, AHeadlessBrowsersProfileIsNoWorkButItsPrintoutIs) {
  const ProcessId printer = machine.add();
  facts().command = {"chromium", "--headless", "--remote-debugging-port=9222"};
  machine[printer].facts.command = {"chromium", "--headless", "--print-to-pdf", "page.html"};
  for (const ProcessId browser : {child, printer}) {
    machine[browser].facts.others = {test::listener(9222 + browser)};
    const ProcessId helper = machine.add(browser);
    machine[helper].facts.others = {test::file(ORPHAN_FILE_WRITABLE)};
    machine[helper].activity = write;
  }
  EXPECT_EQ(reaped_after(), 1);
  EXPECT_EQ(reaped_after(printer), -1);
}

TEST_F(Use, AWindowAndAVirtualMachineStayWhoeverStartedThem) {
  const ProcessId driver = machine.add();
  const ProcessId window = machine.add(driver);
  const ProcessId headless = machine.add();
  facts().executable = "qemu-system-x86_64";
  machine[driver].facts.command = {"chromedriver"};
  machine[window].facts.command =
      machine[headless].facts.command = {"chrome", "--enable-automation"};
  machine[window].facts.others = {
      {.kind = ORPHAN_FILE_UNIX, .flags = ORPHAN_FILE_CONNECTED, .name = "/tmp/.X11-unix/X0"}};
  EXPECT_EQ(reaped_after(), -1);
  EXPECT_EQ(machine.reason(child), "virtual-machine");
  EXPECT_EQ(reaped_after(window), -1);
  EXPECT_EQ(machine.reason(driver), "attached");
  EXPECT_EQ(reaped_after(headless), 1);
}

class Save : public Use {
 protected:
  // It outlives SIGTERM, and works from then until `until`.
  void save_until(Duration until) {
    machine[child].fatal = SIGKILL;
    run_until(1100ms);
    work();
    run_until(until);
    machine[child].activity = nullptr;
    run_until(2h);
  }
  Duration killed_at() const { return machine.signals.back().at; }
};

TEST_F(Save, GraceRunsFromWhenTheSaveStops) {
  save_until(100s);
  EXPECT_THAT(machine.signals_to(child), testing::StartsWith("SIGTERM at 1s, SIGKILL"));
  EXPECT_GE(killed_at(), 110s);
  EXPECT_LE(killed_at(), 112s);
}

TEST_F(Save, ASaveGetsNoMoreThanPatience) {
  machine.reload("patience = '1m'");
  save_until(10min);
  EXPECT_EQ(killed_at() / 1s, 71);
}

TEST_F(Save, UnderEverythingGraceIsFirm) {
  machine.reload("policy = 'everything'");
  save_until(100s);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 11s");
}

TEST_F(Save, AChildThatDoesTheSavingIsNotSignalledMeanwhile) {
  machine[child].fatal = SIGKILL;
  run_until(1100ms);
  const ProcessId saver = machine.add(child);
  machine[saver].facts.others = {test::file(ORPHAN_FILE_WRITABLE)};
  machine[saver].activity = write;
  run_until(5min);
  EXPECT_EQ(machine.signals_to(saver), "");
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s");
}

TEST_F(Save, ASaveOutlastsARestartOfTheDaemon) {
  machine[child].fatal = SIGKILL;
  run_until(1100ms);
  work();
  run_until(1min);
  machine.restart_daemon();
  run_until(5min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s");
}

TEST_F(Save, OneThatIgnoresTheSignalAndCarriesOnIsNotSaving) {
  machine.reload("policy = 'thorough'");
  status = SIGTERM;
  machine[child].fatal = SIGKILL;
  facts().ignores_term = true;
  work();
  run_until(5min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 10s, SIGKILL at 20s");
}

}  // namespace
}  // namespace orphan

// Victims share what they have in common, and each must still come back as it was noted.
#include "orphan/reaper/verdict_notes.h"

#include <gtest/gtest.h>

#include <csignal>
#include <functional>
#include <vector>

#include "orphan/model/json.h"

namespace orphan {
namespace {

Finding worker(pid_t pid) {
  Finding finding;
  finding.who = {.id = 1000U + pid, .pid = pid, .command = {"worker"}, .inner_pid = pid + 1};
  finding.root.who = {.id = 7, .pid = 7, .command = {"trainer"}};
  finding.state = State::kReaping;
  finding.reason = Reason::kLeak;
  finding.signal = SIGTERM;
  finding.rss_bytes = pid;
  finding.started_at = WallTime(std::chrono::seconds(pid));
  finding.time = WallTime(std::chrono::minutes(pid));
  finding.holds = Holds{.pss_bytes = 2 * finding.rss_bytes, .cpu_percent = pid / 2.0};
  return finding;
}

TEST(VerdictNotes, AVictimTakesNothingFromTheOneBeforeIt) {
  const std::vector<std::function<void(Finding&)>> differences = {
      [](Finding&) {},
      [](Finding& one) { one.who.command = {"other"}; },
      [](Finding& one) { one.who.command_cut = true; },
      [](Finding& one) { one.who.uid = 1000; },
      [](Finding& one) { one.who.pid_namespace = 5; },
      [](Finding& one) { one.root.who.id = 8; },
      [](Finding& one) { one.state = State::kStuck; },
      [](Finding& one) { one.reason = Reason::kByHand; },
      [](Finding& one) { one.evidence = "it was asked for"; },
      [](Finding& one) { one.rule = "mine"; },
      [](Finding& one) { one.signal = SIGKILL; },
      [](Finding& one) { one.privileged = true; },
      [](Finding& one) { one.workload = Workload{.pod = "web"}; },
      [](Finding& one) { one.holds.value().ports = {80}; },
      [](Finding& one) { one.holds.value().devices = {"/dev/nvidia0"}; },
      [](Finding& one) { one.holds.value().cwd = "/srv"; },
      [](Finding& one) { one.holds.reset(); },
  };
  for (const auto& change : differences) {
    VerdictNotes notes([](ProcessId) { return true; });
    const Finding first = worker(10);
    Finding second = worker(20);
    change(second);
    notes.note(first);
    notes.note(second);
    EXPECT_EQ(json_text(notes.victim(first.who.id)), json_text(first));
    EXPECT_EQ(json_text(notes.victim(second.who.id)), json_text(second));
    EXPECT_EQ(notes.find(second.who.id).value().time, second.time);
  }
}

TEST(VerdictNotes, AVictimOutlastsItsRecordUnlessItIsSparedAfterAll) {
  VerdictNotes notes([](ProcessId) { return false; });
  const Finding victim = worker(10);
  Finding reprieved = worker(20);
  notes.note(victim);
  notes.note(reprieved);
  reprieved.state = State::kSpared;
  notes.note(reprieved);
  EXPECT_EQ(notes.find(reprieved.who.id).value().state, State::kSpared);

  notes.prune();
  EXPECT_FALSE(notes.find(reprieved.who.id));
  EXPECT_EQ(notes.find(victim.who.id).value().state, State::kReaping);
  notes.erase(victim.who.id);
  EXPECT_FALSE(notes.find(victim.who.id));
}

}  // namespace
}  // namespace orphan

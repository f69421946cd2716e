#include <gmock/gmock.h>

#include "findings.h"
#include "orphan/sys/files.h"
#include "recorded_machine.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::kRoot;
using test::RecordedMachine;
using testing::HasSubstr;
using testing::Not;

ProcessId leak(RecordedMachine& machine, const Command& command = {"worker"},
               ProcessId parent = kRoot) {
  const ProcessId id = machine.add(parent);
  machine[id].fatal = SIGTERM;
  machine[id].facts.command = command;
  return id;
}

void fail(RecordedMachine& machine) {
  machine.end(kRoot);
  machine.run_until(1min);
}

std::string keep(const std::string& match) {
  return "[[rule]]\nname = 'mine'\naction = 'keep'\n" + match;
}

std::string stored(const RecordedMachine& machine) {
  return *read_file(machine.folder + "/history-000001.jsonl");
}

TEST(Replay, AKeepRuleSparesWhatItNamesWithAllBelowThatAndNothingElse) {
  RecordedMachine machine;
  const ProcessId kept = leak(machine, {"backup"});
  const ProcessId below = leak(machine, {"gzip"}, kept);
  const ProcessId other = leak(machine);
  fail(machine);
  const test::Replayed replayed = machine.replay(keep("program = 'backup'"));
  EXPECT_EQ(replayed.change(kept), "reaped -> spared");
  EXPECT_EQ(replayed.changes.at(kept).rule, "mine");
  EXPECT_EQ(replayed.change(below), "reaped -> spared");
  EXPECT_EQ(replayed.change(other), "");
  EXPECT_EQ(replayed.totals.replayed, 3U);
}

TEST(Replay, LeavingDryRunReapsWhatWasReportedAndNotWhatWasSpared) {
  RecordedMachine machine("dry_run = true");
  const ProcessId reported = leak(machine, {"node", "--token=hunter2"});
  const ProcessId daemon = leak(machine);
  machine[daemon].facts.sid_leader = true;
  fail(machine);
  EXPECT_EQ(machine.note(reported).cause, Reason::kLeak);
  EXPECT_EQ(machine.note(daemon).cause, Reason::kNone);
  EXPECT_EQ(machine.replay("").change(reported), "would-reap -> reaped");
  EXPECT_EQ(machine.replay("").change(daemon), "");
  EXPECT_EQ(machine.replay("policy = 'everything'").change(daemon), "spared -> reaped");
}

TEST(Replay, ShowsTheWorkThatAHarsherPolicyWouldHaveInterrupted) {
  RecordedMachine machine;
  const ProcessId job = leak(machine);
  machine[job].facts.others = {test::file(ORPHAN_FILE_WRITABLE)};
  machine[job].activity = [](Facts& facts, Duration time) { facts.others[0].offset += time / 1ms; };
  fail(machine);
  EXPECT_EQ(machine.replay("policy = 'everything'").change(job), "pending -> reaped");
  EXPECT_EQ(machine.replay("patience = '1s'").change(job), "pending -> undecidable");
  EXPECT_EQ(machine.replay("patience = '2h'").change(job), "");
}

TEST(Replay, ALookThatWasNeverTakenCannotDecide) {
  RecordedMachine machine;
  const ProcessId id = leak(machine);
  fail(machine);
  EXPECT_EQ(machine.replay("linger = '1m'").change(id), "reaped -> undecidable");
  EXPECT_EQ(machine.replay("linger = '1m'\n" + keep("program = 'worker'")).change(id),
            "reaped -> spared");
  EXPECT_EQ(machine.replay("linger = '0s'").change(id), "");
}

TEST(Replay, ASecretIsNotStoredAndDecidesOnlyWhereAPatternCouldReachIt) {
  RecordedMachine machine;
  const ProcessId id = leak(machine, {"worker", "--token=hunter2", "--serve"});
  fail(machine);
  EXPECT_EQ(machine.replay(keep("process = '*hunter*'")).change(id), "reaped -> undecidable");
  EXPECT_EQ(machine.replay(keep("process = '*--serve'")).change(id), "reaped -> spared");
  EXPECT_EQ(machine.replay(keep("process = 'backup *'")).change(id), "");
  EXPECT_EQ(machine.replay(keep("program = 'backup'\nprocess = '*hunter*'")).change(id), "");
  EXPECT_THAT(stored(machine), Not(HasSubstr("hunter2")));
}

TEST(Replay, MasksThatNoRuleOfTheTimeCaredAboutLeaveNoDoubt) {
  const std::string rule = keep("process = '*--precious*'");
  RecordedMachine machine(rule);
  const ProcessId id = leak(machine, {"worker", "--name", "private"});
  machine[id].facts.sid_leader = true;
  fail(machine);
  EXPECT_EQ(machine.replay("policy = 'everything'\n" + rule).change(id), "spared -> reaped");
}

TEST(Replay, AProgramWhoseNameWasMaskedCannotBeMatched) {
  RecordedMachine machine;
  const ProcessId id = leak(machine, {"node", "--inspect", "backup"});
  fail(machine);
  EXPECT_EQ(machine.replay(keep("program = 'backup'")).change(id), "reaped -> undecidable");
}

TEST(Replay, WarnsOfRulesThatReachWhatTheHistoryLacks) {
  EXPECT_THAT(Replay(test::config_of(keep("program = 'a'"))).warnings(), testing::IsEmpty());
  for (const std::string key :
       {"max_age = '1h'", "on = 'any-exit'\npolicy = 'everything'", "policy = 'thorough'"}) {
    const Config config =
        test::config_of("[[rule]]\nname = 'mine'\nprogram = 'a'\nuser = 7\n" + key);
    EXPECT_THAT(Replay(config).warnings(), testing::ElementsAre(HasSubstr("mine"))) << key;
  }
}

TEST(Replay, WithoutArgumentsOnlyRulesOnProgramsDecide) {
  RecordedMachine machine("record_arguments = false");
  const ProcessId id = leak(machine, {"/usr/bin/python3", "/srv/job.py", "private"});
  fail(machine);
  EXPECT_THAT(stored(machine), testing::AllOf(HasSubstr("job.py"), Not(HasSubstr("private"))));
  EXPECT_EQ(machine.replay(keep("program = 'job.py'")).change(id), "reaped -> spared");
  EXPECT_EQ(machine.replay(keep("program = 'python3'")).change(id), "reaped -> spared");
  EXPECT_EQ(machine.replay(keep("process = '*other*'")).change(id), "reaped -> undecidable");
}

TEST(Replay, PastTheRateLimitNothingIsSure) {
  RecordedMachine machine;
  const ProcessId inner = machine.add();
  leak(machine, {"worker"}, inner);
  leak(machine);
  machine.end(inner);
  fail(machine);
  EXPECT_EQ(machine.replay("max_reaps_per_minute = 2").changes.size(), 0U);
  const test::Replayed limited = machine.replay("max_reaps_per_minute = 1");
  ASSERT_EQ(limited.changes.size(), 1U);
  EXPECT_EQ(limited.changes.begin()->second.state, State::kUndecidable);
}

TEST(Replay, ARecordWithoutEvidenceIsCountedAndNotJudged) {
  Replay replay(test::config_of(keep("program = '*'")));
  EXPECT_FALSE(replay.revise("boot", sample_finding(1, State::kReaped)));
  EXPECT_EQ(replay.totals().without_evidence, 1U);
  EXPECT_EQ(replay.totals().replayed, 0U);
}

}  // namespace
}  // namespace orphan

#include <gtest/gtest.h>

#include "sessions.h"

namespace orphan {
namespace {

using test::Tree;

// Each test starts from one child with no mark, and changes one thing at a time.
class Judge : public testing::Test {
 protected:
  std::string_view reason() { return tree.reason(child); }
  Process& root() { return tree.process(0); }
  Process& process() { return tree.process(child); }
  Facts& facts() { return tree.facts(child); }
  void place(Place where) { facts().place = std::make_shared<Place>(std::move(where)); }

  Tree tree;
  size_t child = tree.add(0);
};

TEST_F(Judge, TheFirstMarkInOrderIsTheReason) {
  EXPECT_EQ(reason(), "leak");
  facts().others = {{ORPHAN_FILE_FUSE}};
  EXPECT_EQ(reason(), "mount");
  facts().others.push_back({.kind = ORPHAN_FILE_UNIX, .name = "/tmp/.X11-unix/X0"});
  EXPECT_EQ(reason(), "desktop");
  facts().cgroup.hash = 7;
  EXPECT_EQ(reason(), "other-cgroup");
  process().flags |= ORPHAN_FROM_SHELL;
  EXPECT_EQ(reason(), "background-job");
  process().flags |= ORPHAN_EXEC_OWN_GROUP;
  EXPECT_EQ(reason(), "shell-job");
  facts().sid_leader = true;
  EXPECT_EQ(reason(), "own-session");
  process().flags |= ORPHAN_RAN_NOHUP;
  EXPECT_EQ(reason(), "nohup");
  root().status = 0;
  EXPECT_EQ(reason(), "handed-off");

  tree.set_policy(Policy::kEverything);
  EXPECT_EQ(reason(), "everything");
  tree.at(child).ruling.action = Action::kKeep;
  EXPECT_EQ(reason(), "rule");
  process().keep = 1;
  EXPECT_EQ(reason(), "opt-out");
  root().uid = 1000;
  EXPECT_EQ(reason(), "not-permitted");
  process().incomplete = 1;
  EXPECT_EQ(reason(), "unknown");
  process().inner_pid = 1;
  EXPECT_EQ(reason(), "protected");
}

TEST_F(Judge, TheDaemonIsProtectedUnderAnyNameButItsNameProtectsNoUser) {
  process().flags |= ORPHAN_ORPHAND;
  facts().euid = 1000;
  EXPECT_EQ(reason(), "leak");
  process().flags = ORPHAN_EXECED;
  facts().is_self = true;
  EXPECT_EQ(reason(), "protected");
}

TEST_F(Judge, AnyOneOtherUidIsNotPermitted) {
  root().uid = process().parent_uid = facts().uid = facts().euid = facts().suid = 1000;
  EXPECT_EQ(reason(), "leak");
  for (uid_t* uid : {&facts().uid, &facts().euid, &facts().suid}) {
    *uid = 0;
    EXPECT_EQ(reason(), "not-permitted");
    *uid = 1000;
  }
  process().parent_uid = 1001;
  EXPECT_EQ(reason(), "not-permitted");
}

TEST_F(Judge, AContainersRootHasPowerOnlyFromInside) {
  root().uid = process().parent_uid = facts().namespace_root = 200000;
  facts().uid = facts().euid = facts().suid = 200033;
  EXPECT_EQ(reason(), "leak");
  ++root().pid_namespace;
  EXPECT_EQ(reason(), "not-permitted");
  facts().namespace_owner = 200000;
  EXPECT_EQ(reason(), "leak");
}

TEST_F(Judge, RunLendsNoPowerThroughASetuidRoot) {
  root().run = 1;
  EXPECT_EQ(reason(), "leak");
  root().run_uid = 1000;
  EXPECT_EQ(reason(), "not-permitted");
}

TEST_F(Judge, OnlyAMissingFactThatMayClearIsProvisional) {
  const auto provisional = [&] { return judge(tree.session, child).provisional; };
  place({{}, false, {Placement::Standing::kUndecided, "no pod yet", {}, {}}});
  EXPECT_EQ(reason(), "unknown");
  EXPECT_TRUE(provisional());
  facts().missing = "too many descriptors";
  EXPECT_FALSE(provisional());
  facts().may_clear = true;
  EXPECT_TRUE(provisional());
  root().flags |= ORPHAN_END_UNSEEN;
  EXPECT_FALSE(provisional());
}

TEST_F(Judge, IgnoringSighupCountsOnlyIfTheParentDidNot) {
  facts().ignores_hup = true;
  EXPECT_EQ(reason(), "nohup");
  process().flags |= ORPHAN_PARENT_IGNORED_HUP;
  EXPECT_EQ(reason(), "leak");
}

TEST_F(Judge, AHangUpCountsOnlyIfItEndedTheRoot) {
  root().status = 129 << 8;
  EXPECT_EQ(reason(), "leak");
  root().hung_up = 1;
  EXPECT_EQ(reason(), "nohup");
  root().status = SIGKILL;  // An nginx master that was once reloaded.
  EXPECT_EQ(reason(), "leak");
  root().status = SIGHUP;
  EXPECT_EQ(reason(), "nohup");
}

TEST_F(Judge, ACoprocessWasDetachedByItsLauncherAndHasTwoDeadPipes) {
  facts().sid_leader = true;
  facts().in = facts().out = test::dead_pipe();
  EXPECT_EQ(reason(), "own-session");
  process().flags |= ORPHAN_EXEC_OWN_SID;
  EXPECT_EQ(reason(), "coprocess");
  tree.set_policy(Policy::kCareful);
  EXPECT_EQ(reason(), "own-session");
  tree.set_policy(Policy::kStandard);
  facts().in = {ORPHAN_FILE_NULL};
  EXPECT_EQ(reason(), "own-session");
}

TEST_F(Judge, AKilledShellsBackgroundJobIgnoresSigint) {
  root().status = SIGKILL;
  process().flags |= ORPHAN_FROM_SHELL;
  EXPECT_EQ(reason(), "leak");
  process().flags |= ORPHAN_EXEC_IGNORED_INT;
  EXPECT_EQ(reason(), "background-job");
  process().flags |= ORPHAN_PARENT_IGNORED_INT;
  EXPECT_EQ(reason(), "leak");
}

TEST_F(Judge, AForgottenServerStillHasTheScriptsOutput) {
  process().flags |= ORPHAN_FROM_SHELL;
  process().parent_stdout = 5;
  facts().out = {ORPHAN_FILE_OTHER, 0, 5};
  EXPECT_EQ(reason(), "background-job");

  const size_t server = tree.add(child);
  tree.process(server).flags |= ORPHAN_FROM_SHELL;
  tree.facts(server).others = {test::listener(8000)};
  tree.facts(server).out = facts().out;
  EXPECT_EQ(reason(), "forgotten-server");
  tree.facts(server).out.identity = 9;  // cd app && ./server > log &
  EXPECT_EQ(reason(), "background-job");
  tree.process(server).flags = ORPHAN_EXECED;  // A wrapper that pipes its server's output.
  EXPECT_EQ(reason(), "forgotten-server");
  facts().out.kind = ORPHAN_FILE_NULL;
  EXPECT_EQ(reason(), "background-job");
}

TEST_F(Judge, OnlyTheSignalThatEndedTheRootCounts) {
  root().status = SIGTERM;
  process().sent_to_parent = 1 << SIGUSR1;
  EXPECT_EQ(reason(), "leak");
  process().sent_to_parent = 1 << SIGTERM;
  EXPECT_EQ(reason(), "ended-root");
  root().status = test::kExit1;
  EXPECT_EQ(reason(), "leak");
  root().told_signal = SIGTERM;  // It caught the signal.
  EXPECT_EQ(reason(), "ended-root");
}

TEST_F(Judge, SupervisedNeedsBothSystemdAndAService) {
  place({{}, true, {}});
  EXPECT_EQ(reason(), "leak");
  root().flags |= ORPHAN_FROM_SYSTEMD;
  EXPECT_EQ(reason(), "supervised");
  place({{}, false, {}});
  EXPECT_EQ(reason(), "leak");
}

TEST_F(Judge, BeingFedByASparedMemberIsTransitive) {
  const size_t middle = tree.add(0);
  const size_t source = tree.add(0);
  facts().in = test::reading(11);
  tree.facts(middle).out = test::writing(11);
  tree.facts(middle).in = test::reading(12);
  tree.facts(source).out = test::writing(12);
  EXPECT_EQ(reason(), "leak");
  tree.process(source).flags |= ORPHAN_RAN_NOHUP;
  EXPECT_EQ(reason(), "attached");
}

TEST_F(Judge, ASparedMemberKeepsWhatFeedsItAndTheServerThatItUses) {
  const size_t job = tree.add(0);
  const size_t server = tree.add(0);
  const size_t sharer = tree.add(0);
  facts().out = test::writing(1);
  tree.facts(job).in = test::reading(1);
  tree.facts(job).others = {test::connection(40000, 6379), test::reading(9), test::writing(9)};
  tree.facts(server).others = {test::listener(6379), test::connection(6379, 40000)};
  tree.facts(sharer).others = {test::reading(9), test::writing(9)};  // make's job slots.
  EXPECT_EQ(tree.reason(server), "leak");
  tree.process(job).flags |= ORPHAN_RAN_NOHUP;
  EXPECT_EQ(reason(), "attached");
  EXPECT_EQ(tree.reason(server), "attached");
  EXPECT_EQ(tree.reason(sharer), "leak");
}

TEST_F(Judge, ADetachedBrowserDoesNotKeepTheDriverAboveIt) {
  const size_t browser = tree.add(child);
  tree.facts(browser).sid_leader = true;
  tree.facts(browser).out = test::writing(1);
  facts().others = {test::reading(1)};
  EXPECT_EQ(reason(), "leak");
}

TEST_F(Judge, CgroupsWithTheSameHashDifferByTheirId) {
  root().flags |= ORPHAN_CGROUP_ID_AT_END;
  root().parent_pgid = 7;
  root().parent_stdout = 1;
  facts().cgroup.id = (uint64_t{1} << 32) + 7;
  EXPECT_EQ(reason(), "leak");
  facts().cgroup.id = 7;
  EXPECT_EQ(reason(), "other-cgroup");
  root().flags &= ~ORPHAN_CGROUP_ID_AT_END;  // The first release noted only the hash.
  EXPECT_EQ(reason(), "leak");
}

TEST_F(Judge, AServiceIsSupervisedThroughAWrapperThatEndedWithIt) {
  place({{}, true, {}});
  Process& wrapper = tree.session.ancestors.emplace_back().process;
  wrapper.flags = ORPHAN_FROM_SYSTEMD;
  EXPECT_EQ(reason(), "leak");
  wrapper.end_ns = 1;
  EXPECT_EQ(reason(), "supervised");
}

TEST_F(Judge, IgnoredMarksDoNotCountExceptUnderCareful) {
  facts().sid_leader = true;
  tree.at(child).ruling.ignored_marks = {Reason::kOwnSession};
  EXPECT_EQ(reason(), "leak");
  tree.set_policy(Policy::kCareful);
  EXPECT_EQ(reason(), "own-session");
  tree.set_policy(Policy::kStandard);
  process().flags |= ORPHAN_RAN_NOHUP;
  EXPECT_EQ(reason(), "nohup");
}

TEST_F(Judge, ThoroughLiftsOnlyWeakMarksAndOnlyWithADeadStdout) {
  tree.set_policy(Policy::kThorough);
  facts().sid_leader = facts().ignores_hup = true;
  EXPECT_EQ(reason(), "nohup");
  facts().out = test::dead_pipe();
  EXPECT_EQ(reason(), "abandoned");
  facts().cgroup.hash = 7;
  EXPECT_EQ(reason(), "other-cgroup");
  process().flags |= ORPHAN_RAN_NOHUP;
  EXPECT_EQ(reason(), "nohup");
}

TEST_F(Judge, ThoroughTakesAJobThatHoldsItsScriptsPipeButNotItsLog) {
  tree.set_policy(Policy::kThorough);
  process().flags |= ORPHAN_FROM_SHELL;
  facts().out = test::writing(1);
  EXPECT_EQ(reason(), "background-job");
  process().parent_stdout = facts().out.identity;
  EXPECT_EQ(reason(), "abandoned");
  facts().out.kind = ORPHAN_FILE_REGULAR;
  EXPECT_EQ(reason(), "background-job");
}

TEST_F(Judge, AWrapperIsAttachedOnlyToADescendantThatIsMeantToStay) {
  const size_t inner = tree.add(tree.add(child));
  tree.facts(inner).sid_leader = true;
  EXPECT_EQ(reason(), "leak");
  tree.process(inner).flags |= ORPHAN_OPT_OUT;
  EXPECT_EQ(reason(), "attached");
}

}  // namespace
}  // namespace orphan

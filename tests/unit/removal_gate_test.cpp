#include "orphan/reaper/removal_gate.h"

#include <gtest/gtest.h>

#include <csignal>

#include "docker_support.h"
#include "kube_support.h"

namespace orphan::docker {
namespace {

using namespace std::chrono_literals;

// Each test starts from a removal that passes, and changes one thing.
class RemovalGate : public testing::Test {
 protected:
  // "passes", or the reason why not.
  std::string outcome(std::optional<uid_t> ordered_by = {}) const {
    const Removal removal{"ab", created_, root_, ordered_by, {lineage_, kUser, {}}, details_};
    const auto verdict = check_removal(removal, configured(toml_), restraints_);
    return verdict ? std::string(reason_name(verdict->reason)) : "passes";
  }
  void expect(const std::string& by_rule, const std::string& by_hand) const {
    EXPECT_EQ(outcome(), by_rule);
    EXPECT_EQ(outcome(kUser), by_hand);
  }
  void add_rule(const std::string& keys) { toml_ += "[[rule]]\nname = 'other'\n" + keys + "\n"; }
  void put_under_run() {
    lineage_.push_back(running(2, "server"));
    lineage_.push_back(ended(declared(running(3, "sh job")), 0));
    root_ = 3;
  }

  kube::test::Folder state_;
  Restraints restraints_{state_ / "."};
  std::string toml_ = kRemoveRule;
  std::vector<Process> lineage_ = {ended(running(1, "tests"), SIGKILL)};
  ProcessId root_ = 1;
  const WallTime created_ = WallTime(1000h);
  ObjectDetails details_{.id = "ab", .created = created_};
};

TEST_F(RemovalGate, PassesWhenNothingHasChanged) {
  expect("passes", "passes");
  put_under_run();
  expect("passes", "passes");
}

TEST_F(RemovalGate, StopsWhatWasLeftWhileItsRuleWasInDryRun) {
  const BootTime ended_at = lineage_[0].ended_at();
  toml_ = "dry_run = false\n" + toml_;
  ASSERT_TRUE(restraints_.dry_runs.begin(configured(toml_ + "dry_run = true"), ended_at - 1s));
  toml_ += "dry_run = false";
  ASSERT_TRUE(restraints_.dry_runs.begin(configured(toml_), ended_at + 1s));
  expect("dry-run", "passes");
  lineage_[0] = ended(lineage_[0], SIGKILL, ended_at + 2s);
  expect("passes", "passes");
}

TEST_F(RemovalGate, StopsAnotherObject) {
  details_.id = "cd";
  expect("unknown", "unknown");
  details_ = {.id = "ab", .created = created_ + 1s};
  expect("unknown", "unknown");
}

TEST_F(RemovalGate, StopsWithoutARecordOfTheEnd) {
  root_ = 7;
  expect("unknown", "unknown");
  root_ = 1;
  lineage_ = {running(1, "tests")};
  expect("unknown", "unknown");
  lineage_.clear();
  expect("unknown", "unknown");
}

TEST_F(RemovalGate, StopsWhatIsProtectedOrInUse) {
  details_.users = {"guest"};
  expect("attached", "attached");
  details_.users.clear();
  details_.restart_policy = "always";
  expect("rule", "rule");
  details_.restart_policy.clear();
  details_.labels = {{"orphand.keep", ""}};
  expect("rule", "rule");
}

TEST_F(RemovalGate, StopsForAnOptOutEvenOfAClientThatSucceeded) {
  lineage_[0].flags |= ORPHAN_OPT_OUT;
  expect("opt-out", "opt-out");
  lineage_[0].status = 0;
  expect("opt-out", "opt-out");
}

TEST_F(RemovalGate, StopsForAKeepOnALivingAncestor) {
  put_under_run();
  lineage_[1].keep = 1;
  expect("opt-out", "opt-out");
}

TEST_F(RemovalGate, StopsForAKeepRuleOnlyIfItMatches) {
  add_rule("user = 1001\naction = 'keep'");
  expect("passes", "passes");
  toml_ = kRemoveRule;
  add_rule("user = 1000\naction = 'keep'");
  expect("rule", "rule");
}

TEST_F(RemovalGate, ASparedAncestorDoesNotHideAKeepRuleFromAnOrder) {
  put_under_run();
  lineage_[1].verdict = static_cast<uint8_t>(Reason::kUnknown);
  expect("unknown", "passes");
  add_rule("root = 'sh job'\naction = 'keep'");
  expect("unknown", "rule");
}

TEST_F(RemovalGate, NeedsARuleOrAnOrder) {
  add_rule("user = 1000\naction = 'report'");
  expect("report", "passes");
  toml_ = "";
  expect("report", "passes");
}

TEST_F(RemovalGate, KeepsUsersApart) {
  EXPECT_EQ(outcome(kUser + 1), "not-permitted");
  EXPECT_EQ(outcome(0), "passes");
  put_under_run();
  lineage_[2].run_uid = kUser + 1;
  expect("not-permitted", "passes");
}

TEST_F(RemovalGate, OnlyAnOrderPassesADryRunOrItsBacklog) {
  toml_ = std::string("dry_run = true") + kRemoveRule;
  expect("dry-run", "passes");
  toml_ = kRemoveRule;
  restraints_.dry_run_until = lineage_[0].ended_at() + 1ns;
  expect("dry-run", "passes");
  restraints_.dry_run_until = lineage_[0].ended_at() - 1ns;
  expect("passes", "passes");
}

TEST_F(RemovalGate, OnlyAnOrderPassesAPauseOrItsBacklog) {
  lineage_[0].end_ns -= Duration(1s).count();
  ASSERT_TRUE(restraints_.pause.begin(std::nullopt));
  expect("paused", "passes");
  ASSERT_TRUE(restraints_.pause.end());
  expect("paused", "passes");
  lineage_[0].end_ns += Duration(1h).count();
  expect("passes", "passes");
}

}  // namespace
}  // namespace orphan::docker

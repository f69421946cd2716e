#include <gtest/gtest.h>

#include "docker_support.h"
#include "orphan/judge/object_judge.h"

namespace orphan::docker {
namespace {

using namespace std::chrono_literals;
using Lineage = std::vector<Process>;

// The reason and the root's id, as in "leak 1".
std::string outcome(const Lineage& lineage, const std::string& toml = "", uint64_t through = 0,
                    const std::vector<std::string>& cgroups = {}) {
  const auto decision = judge_object(configured(toml), {lineage, kUser, cgroups, through});
  if (!decision) return "wait";
  return std::string(reason_name(decision->verdict.reason)) + " " + std::to_string(decision->root);
}

std::string with_rule(const std::string& keys) {
  return std::string(kRemoveRule) + "[[rule]]\nname = 'other'\n" + keys;
}

TEST(ObjectJudge, OnlyListsByDefault) {
  EXPECT_EQ(outcome({running(1, "docker run x")}), "wait");
  EXPECT_EQ(outcome({ended(running(1, "docker run x"), kExit1)}), "report 1");
  EXPECT_EQ(outcome({ended(running(1, "docker run -d x"), 0), ended(running(2, "sh x"), kExit1)}),
            "root-succeeded 1");
}

TEST(ObjectJudge, ARuleRemovesAfterAFailure) {
  EXPECT_EQ(outcome({ended(running(1, "tests"), SIGKILL)}, kRemoveRule), "leak 1");
  EXPECT_EQ(outcome({ended(running(1, "tests"), 0)}, kRemoveRule), "root-succeeded 1");
  EXPECT_EQ(outcome({ended(running(1, "other"), SIGKILL)}, kRemoveRule), "report 1");
  EXPECT_EQ(outcome({ended(running(1, "tests"), 0)}, std::string(kRemoveRule) + "on = 'any-exit'"),
            "leak 1");
}

TEST(ObjectJudge, CrossplaneIsCleanedUpOnlyAfterASignal) {
  for (const char* line : {"crossplane render a b", "/bin/crossplane operation render a b"}) {
    EXPECT_EQ(outcome({ended(running(1, line), 130 << 8)}), "leak 1");
    EXPECT_EQ(outcome({ended(running(1, line), SIGKILL)}), "leak 1");
    EXPECT_EQ(outcome({ended(running(1, line), kExit1)}), "report 1");
  }
}

TEST(ObjectJudge, TakesItsTimesFromTheRule) {
  const Lineage lineage = {ended(running(1, "tests"), SIGKILL)};
  const Config config = configured(std::string(kRemoveRule) + "linger = '7s'\ngrace = '3s'");
  const ObjectDecision decision =
      judge_object(config, {lineage, kUser, {}}).value_or(ObjectDecision());
  EXPECT_EQ(decision.due, lineage[0].ended_at() + 7s);
  EXPECT_EQ(decision.grace, 3s);
  EXPECT_EQ(decision.verdict.rule, "tests");
}

TEST(ObjectJudge, KeepReportAndDryRunWin) {
  const Lineage lineage = {ended(running(1, "tests"), SIGKILL)};
  EXPECT_EQ(outcome(lineage, with_rule("user = 1000\naction = 'keep'")), "rule 1");
  EXPECT_EQ(outcome(lineage, with_rule("user = 1001\naction = 'keep'")), "leak 1");
  EXPECT_EQ(outcome(lineage, with_rule("user = 1000\naction = 'report'")), "report 1");
  EXPECT_EQ(outcome(lineage, std::string("dry_run = true") + kRemoveRule), "dry-run 1");
}

TEST(ObjectJudge, AKeepRuleForACgroupSparesAClientWhoseCgroupIsUnknown) {
  const Lineage lineage = {ended(running(1, "tests"), SIGKILL)};
  const std::string toml = with_rule("cgroup = '/prod*'\naction = 'keep'");
  EXPECT_EQ(outcome(lineage, toml, 0, {"/prod"}), "rule 1");
  EXPECT_EQ(outcome(lineage, toml, 0, {"/ci"}), "leak 1");
  EXPECT_EQ(outcome(lineage, toml), "unknown 1");
}

TEST(ObjectJudge, SparesAClientThatOptedOutOrIsNotKnownInFull) {
  const auto flagged = [](uint32_t flag) {
    Process client = ended(running(1, "tests"), SIGKILL);
    client.flags = flag;
    client.keep = flag == 0 ? 1 : 0;
    return outcome({client}, kRemoveRule);
  };
  EXPECT_EQ(flagged(0), "opt-out 1");
  EXPECT_EQ(flagged(ORPHAN_OPT_OUT), "opt-out 1");
  EXPECT_EQ(flagged(ORPHAN_ENVIRONMENT_UNREAD), "unknown 1");
  EXPECT_EQ(flagged(ORPHAN_UNDESCRIBED), "unknown 1");
  EXPECT_EQ(flagged(ORPHAN_END_UNSEEN), "unknown 1");
}

TEST(ObjectJudge, ADeclaredSessionRemovesAtItsEndAndNotBefore) {
  const Process client = ended(running(1, "docker run -d x"), 0);
  const Process step = ended(running(2, "sh step"), kExit1);
  const Process job = declared(running(3, "sh job"));
  EXPECT_EQ(outcome({client, step, job}), "root-succeeded 1");
  EXPECT_EQ(outcome({client, step, job}, "", step.end_ns), "wait");
  const Process over = ended(job, 0, step.ended_at() + 1s);
  EXPECT_EQ(outcome({client, step, over}, "", step.end_ns), "everything 3");
  EXPECT_EQ(outcome({client, step, over}, "", over.end_ns), "wait");
  EXPECT_EQ(outcome({running(1, "docker run x"), over}), "wait");
  EXPECT_EQ(outcome({declared(client)}), "everything 1");
}

TEST(ObjectJudge, ADeclaredSessionRespectsWhatEveryPolicyDoes) {
  const Process client = ended(running(1, "docker run -d x"), 0);
  const Process job = ended(declared(running(3, "sh job")), 0);
  EXPECT_EQ(outcome({client, job}, with_rule("root = 'docker*'\naction = 'keep'")), "rule 3");
  EXPECT_EQ(outcome({client, job}, with_rule("root = 'sh job'\naction = 'keep'")), "rule 3");
  Process server = running(2, "sshd");
  EXPECT_EQ(outcome({client, server, job}), "everything 3");
  server.verdict = static_cast<uint8_t>(Reason::kRule);
  EXPECT_EQ(outcome({client, server, job}), "rule 3");
  Process foreign = job;
  foreign.run_uid = kUser + 1;
  EXPECT_EQ(outcome({client, foreign}), "not-permitted 3");
  foreign.run_uid = 0;
  EXPECT_EQ(outcome({client, foreign}), "everything 3");
}

TEST(ObjectJudge, ARuleForAScriptReachesItsClientsOnlyUnderEverything) {
  const Lineage lineage = {ended(running(1, "docker run -d x"), 0),
                           ended(running(2, "tests"), kExit1)};
  EXPECT_EQ(outcome(lineage, kRemoveRule), "root-succeeded 1");
  EXPECT_EQ(outcome(lineage, std::string(kRemoveRule) + "policy = 'everything'"), "everything 2");
}

}  // namespace
}  // namespace orphan::docker

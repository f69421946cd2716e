// Properties of judging and planning over random process trees. The seed is fixed, so a failure
// repeats; RC_PARAMS="seed=N max_success=M" tries others.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>

#include "orphan/config/load.h"
#include "sessions.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::Tree;
using Signalled = std::set<size_t>;

// One number makes one process, so RapidCheck shrinks a tree by dropping processes.
using Genes = std::vector<uint32_t>;

void give_traits(Tree& tree, size_t index, std::minstd_rand& random) {
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  Process& process = tree.process(index);
  Facts& facts = tree.facts(index);
  for (const uint32_t flag : {ORPHAN_FROM_SHELL, ORPHAN_EXEC_OWN_SID, ORPHAN_PARENT_IGNORED_HUP}) {
    if (one_in(3)) process.flags |= flag;
  }
  for (const uint32_t flag : {ORPHAN_OPT_OUT, ORPHAN_RAN_NOHUP, ORPHAN_ADOPTED, ORPHAN_VIA_OPENER,
                              ORPHAN_EXEC_OWN_GROUP, ORPHAN_EXEC_IGNORED_INT}) {
    if (one_in(24)) process.flags |= flag;
  }
  if (one_in(8)) process.told_ns = test::ns(test::kRootEnd);
  if (one_in(16)) process.sent_to_parent = 1 << SIGKILL;
  process.parent_stdout = 1;
  facts.command = {"worker"};
  facts.sid_leader = one_in(5);
  facts.ignores_hup = one_in(16);
  facts.cgroups = one_in(24) ? 1 : 0;
  facts.in = {ORPHAN_FILE_PIPE, one_in(2), 0, 1 + random() % 16};
  facts.out = {ORPHAN_FILE_PIPE, one_in(2), one_in(2) ? 1U : 2U, 0};
  if (one_in(3)) facts.writes_to = {1 + random() % 16};
  if (one_in(3)) facts.listens_on = 8000;
}

// `statuses` are the ends that a process may have had, the root among them.
Tree grow(const Genes& genes, const std::vector<int>& statuses, Policy policy) {
  static const Config defaults = *parse_config("");
  Tree tree(statuses[genes.size() % statuses.size()]);
  std::vector<std::pair<size_t, int>> ends;
  for (const uint32_t gene : genes) {
    std::minstd_rand random(gene * 2654435761U + 1);
    const size_t index = tree.add(random() % 3 == 0 ? 0 : random() % tree.session.members.size());
    give_traits(tree, index, random);
    const Command root_command = {"launcher"};
    Subject subject;
    subject.root_command = root_command;
    subject.ending = tree.session.root().ending();
    subject.command = tree.facts(index).command;
    tree.at(index).ruling = apply_rules(defaults, subject);
    if (random() % 5 == 0) ends.emplace_back(index, statuses[random() % statuses.size()]);
  }
  for (const auto& [index, status] : ends) tree.end(index, status);
  tree.set_policy(policy);
  return tree;
}

// Plays the session to its end. Every second victim dies of its first signal.
Signalled play(Tree& tree) {
  Signalled signalled;
  for (Duration time = 0s; time < 40s; time += 1s) {
    const Plan plan = tree.step(time);
    for (const Step& step : plan.steps) {
      if (step.kind != Step::Kind::kSignal && step.kind != Step::Kind::kKill) continue;
      signalled.insert(step.member);
      if (step.kind == Step::Kind::kKill || step.member % 2 == 0) tree.end(step.member, SIGTERM);
    }
  }
  RC_ASSERT(!tree.step(40s).look_again.has_value());
  return signalled;
}

template <typename Property>
void holds(const Property& property) {
  ::setenv("RC_PARAMS", "seed=20240229 max_success=400 max_size=40", 0);
  EXPECT_TRUE(rc::check(property));
}

const std::vector<int> kAnyEnd = {test::kExit1, SIGKILL, 0};

TEST(PolicyProperties, ByDefaultNothingIsSignalledWhoseAncestorsAllEndedWell) {
  holds([](const Genes& genes) {
    Tree well = grow(genes, {0}, Policy::kStandard);
    RC_ASSERT(play(well).empty());
    // More strongly, each victim hangs from a failure by a line of victims.
    Tree mixed = grow(genes, kAnyEnd, Policy::kStandard);
    const Signalled signalled = play(mixed);
    for (const size_t index : signalled) {
      const size_t parent = mixed.at(index).parent;
      RC_ASSERT(mixed.process(parent).failed() || signalled.contains(parent));
    }
  });
}

TEST(PolicyProperties, NothingUnderASparedProcessIsSignalledForTheSameFailure) {
  holds([](const Genes& genes) {
    for (const Policy policy : {Policy::kCareful, Policy::kStandard, Policy::kEverything}) {
      Tree tree = grow(genes, kAnyEnd, policy);
      for (size_t index : play(tree)) {
        for (; index != 0; index = tree.at(index).parent) {
          RC_ASSERT(!spares(tree.process(index).reason()));
        }
      }
    }
  });
}

TEST(PolicyProperties, CarefulReapsASubsetOfStandardAndStandardOfEverything) {
  size_t careful_differs = 0;
  size_t everything_differs = 0;
  holds([&](const Genes& genes) {
    const auto under = [&](Policy policy) {
      Tree tree = grow(genes, kAnyEnd, policy);
      return play(tree);
    };
    const Signalled careful = under(Policy::kCareful);
    const Signalled standard = under(Policy::kStandard);
    const Signalled everything = under(Policy::kEverything);
    RC_ASSERT(std::includes(standard.begin(), standard.end(), careful.begin(), careful.end()));
    RC_ASSERT(
        std::includes(everything.begin(), everything.end(), standard.begin(), standard.end()));
    careful_differs += careful != standard ? 1 : 0;
    everything_differs += standard != everything ? 1 : 0;
  });
  // The trees tell the policies apart, so the property is not true by default.
  EXPECT_GT(careful_differs, 10U);
  EXPECT_GT(everything_differs, 10U);
}

}  // namespace
}  // namespace orphan

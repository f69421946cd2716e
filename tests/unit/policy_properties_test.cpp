// Properties of judging and reaping over random process trees. The seed is fixed, so a failure
// repeats; RC_PARAMS="seed=N max_success=M" tries others.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>

#include "orphan/config/load.h"
#include "orphan/evidence/collector.h"
#include "orphan/model/json.h"
#include "orphan/view/grounds.h"
#include "simulation.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::Simulation;
using Signalled = std::set<ProcessId>;
using test::kRoot;

// One number makes one process, so RapidCheck shrinks a tree by dropping processes.
using Genes = std::vector<uint32_t>;

void give_traits(Simulation::Simulated& one, std::minstd_rand& random) {
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  Process& process = one.process;
  Facts& facts = one.facts;
  for (const uint32_t flag : {ORPHAN_FROM_SHELL, ORPHAN_EXEC_OWN_SID, ORPHAN_PARENT_IGNORED_HUP}) {
    if (one_in(3)) process.flags |= flag;
  }
  for (const uint32_t flag : {ORPHAN_OPT_OUT, ORPHAN_RAN_NOHUP, ORPHAN_ADOPTED, ORPHAN_VIA_OPENER,
                              ORPHAN_EXEC_OWN_GROUP, ORPHAN_EXEC_IGNORED_INT}) {
    if (one_in(24)) process.flags |= flag;
  }
  if (one_in(8)) process.told_ns = test::ns(test::kRootEnd);
  if (one_in(16)) process.sent_to_parent = 1 << SIGKILL;
  if (one_in(2)) one.fatal = SIGTERM;
  facts.dies_of_term = one.fatal == SIGTERM && one_in(2);
  facts.sid_leader = one_in(5);
  facts.ignores_hup = one_in(16);
  facts.cgroup.hash = one_in(24) ? 1 : 0;
  facts.in = one_in(2) ? test::dead_pipe() : test::reading(1 + random() % 16);
  facts.out = one_in(2) ? test::dead_pipe() : test::writing(1 + random() % 48);
  process.parent_stdout = one_in(2) ? facts.out.identity : 1;
  if (one_in(3)) facts.others = {test::listener(8000)};
  facts.command = {process.id % 2 == 0 ? "worker" : "helper\xff"};
}

// `statuses` are the ends that a process may have had, the root among them.
std::unique_ptr<Simulation> grow(const Genes& genes, const std::vector<int>& statuses,
                                 const std::string& policy) {
  auto machine = std::make_unique<Simulation>("patience = '15s'\npolicy = '" + policy + "'");
  std::vector<std::pair<ProcessId, int>> ends = {{kRoot, statuses[genes.size() % statuses.size()]}};
  ProcessId last = kRoot;
  for (const uint32_t gene : genes) {
    std::minstd_rand random(gene * 2654435761U + 1);
    last = machine->add(random() % 3 == 0 ? kRoot : 1 + random() % last);
    give_traits((*machine)[last], random);
    if (random() % 5 == 0) ends.emplace_back(last, statuses[random() % statuses.size()]);
  }
  for (const auto& [id, status] : ends) machine->end(id, status);
  return machine;
}

// Plays the sessions to their end.
Signalled play(Simulation& machine) {
  machine.run_until(3min);
  RC_ASSERT(machine.idle());
  Signalled signalled;
  for (const Simulation::Signal& signal : machine.signals) signalled.insert(signal.id);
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
    RC_ASSERT(play(*grow(genes, {0}, "standard")).empty());
    // More strongly, each victim hangs from a failure by a line of victims.
    const auto mixed = grow(genes, kAnyEnd, "standard");
    const Signalled signalled = play(*mixed);
    for (const ProcessId id : signalled) {
      const ProcessId parent = (*mixed)[id].process.parent;
      RC_ASSERT((*mixed)[parent].process.failed() || signalled.contains(parent));
    }
  });
}

TEST(PolicyProperties, NothingUnderASparedProcessIsSignalledForTheSameFailure) {
  holds([](const Genes& genes) {
    const auto machine = grow(genes, kAnyEnd, std::string(kPolicyNames.at(genes.size() % 4)));
    for (ProcessId id : play(*machine)) {
      for (; !(*machine)[id].process.ended() || (*machine)[id].process.signalled();
           id = (*machine)[id].process.parent) {
        RC_ASSERT(!spares((*machine)[id].process.reason()));
      }
    }
  });
}

TEST(PolicyProperties, CarefulReapsASubsetOfStandardAndStandardOfEverything) {
  size_t careful_differs = 0;
  size_t everything_differs = 0;
  holds([&](const Genes& genes) {
    const auto under = [&](const std::string& policy) {
      return play(*grow(genes, kAnyEnd, policy));
    };
    const Signalled careful = under("careful");
    const Signalled standard = under("standard");
    const Signalled everything = under("everything");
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

TEST(EvidenceProperties, ItComesBackFromJsonWholeAndIsJudgedAlike) {
  const Config config = *parse_config("policy = 'thorough'");
  holds([&](const Genes& genes) {
    const auto machine = grow(genes, kAnyEnd, "standard");
    const std::optional<Evidence> evidence = collect(*machine, config, kRoot);
    if (!evidence) return;
    const std::string text = json_text(*evidence);
    const Result<Evidence> again = parse_json<Evidence>(text);
    RC_ASSERT(json_text(*again) == text);
    const Session before = make_session(*evidence, config);
    const Session after = make_session(*again, config);
    for (const size_t i : before.live_subtree(0)) {
      RC_ASSERT(after.members[i].facts->command == before.members[i].facts->command);
      RC_ASSERT(in_words(judge(after, i).grounds) == in_words(judge(before, i).grounds));
    }
  });
}

TEST(Evidence, AMemberThatComesBeforeItsParentIsRefused) {
  EXPECT_TRUE(parse_json<Evidence>(R"({"members": [{}, {"parent": 0}]})"));
  EXPECT_FALSE(parse_json<Evidence>(R"({"members": [{}, {"parent": 1}]})"));
  EXPECT_FALSE(parse_json<Evidence>(R"({"members": []})"));
}

}  // namespace
}  // namespace orphan

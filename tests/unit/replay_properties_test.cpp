// Replay against the real reaper: one random machine is played under two configurations. The seed
// is fixed, so a failure repeats; RC_PARAMS="seed=N max_success=M" tries others.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <cstdlib>
#include <random>

#include "recorded_machine.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::RecordedMachine;
using test::Simulation;
using Genes = std::vector<uint32_t>;  // One for each process.
using test::kRoot;

constexpr std::array<std::string_view, 16> kConfigs = {
    "",
    "dry_run = true",
    "policy = 'careful'",
    "policy = 'thorough'",
    "policy = 'everything'",
    "policy = 'everything'\ndry_run = true",
    "linger = '0s'",
    "linger = '8s'",
    "wind_down = '2s'",
    "wind_down = '40s'",
    "record_arguments = false",
    "[[rule]]\nprogram = 'worker'\naction = 'keep'",
    "[[rule]]\nprogram = 'helper'\naction = 'report'",
    "[[rule]]\nprogram = 'helper'\nignore_marks = ['own-session', 'background-job']",
    "[[rule]]\nprocess = '*--token=a*'\naction = 'keep'",
    "[[rule]]\nprocess = 'helper *'\npolicy = 'everything'",
};

void work_for(Simulation::Simulated& one, Duration time, uint32_t file) {
  one.facts.others.insert(one.facts.others.begin(), test::file(ORPHAN_FILE_WRITABLE, file));
  one.activity = [left = time](Facts& facts, Duration elapsed) mutable {
    const Duration worked = std::min(elapsed, left);
    left -= worked;
    facts.counters.written += worked / 1ms;
    facts.others.front().offset += worked / 1ms;
  };
}

void give_traits(Simulation::Simulated& one, std::minstd_rand& random) {
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  Process& process = one.process;
  Facts& facts = one.facts;
  for (const uint32_t flag : {ORPHAN_FROM_SHELL, ORPHAN_EXEC_OWN_SID}) {
    if (one_in(3)) process.flags |= flag;
  }
  for (const uint32_t flag : {ORPHAN_OPT_OUT, ORPHAN_RAN_NOHUP, ORPHAN_EXEC_OWN_GROUP}) {
    if (one_in(20)) process.flags |= flag;
  }
  if (one_in(10)) process.told_ns = test::ns(test::kRootEnd);
  if (one_in(2)) one.fatal = SIGTERM;
  facts.sid_leader = one_in(5);
  facts.in = one_in(2) ? test::dead_pipe() : test::reading(1 + random() % 12);
  facts.out = one_in(2) ? test::dead_pipe() : test::writing(1 + random() % 24);
  process.parent_stdout = one_in(2) ? facts.out.identity : 1;
  if (one_in(4)) facts.others = {test::listener(8000)};
  if (one_in(5)) work_for(one, one_in(2) ? 3s : 24h, 100 + process.id);
  facts.command = {one_in(2) ? "worker" : "helper", "--serve"};
  if (one_in(8)) facts.command.emplace_back(one_in(2) ? "--token=abc" : "--token=xyz");
}

// Some processes have ended with the root, and some end later if they are left to. None ends
// within a linger, because the daemon stores nothing of those.
void play(Simulation& machine, const Genes& genes) {
  std::vector<std::pair<ProcessId, int>> early = {
      {kRoot, genes.size() % 2 == 0 ? test::kExit1 : SIGKILL}};
  std::vector<std::pair<ProcessId, int>> late;
  ProcessId last = kRoot;
  for (const uint32_t gene : genes) {
    std::minstd_rand random(gene * 2654435761U + 1);
    last = machine.add(random() % 2 == 0 ? kRoot : 1 + random() % last);
    give_traits(machine[last], random);
    const int status = random() % 2 == 0 ? 0 : test::kExit1;
    if (const unsigned fate = random() % 8; fate < 2)
      (fate == 0 ? early : late).emplace_back(last, status);
  }
  for (const auto& [id, status] : early) machine.end(id, status);
  machine.run_until(9s);
  for (const auto& [id, status] : late) {
    if (!machine[id].process.ended()) machine.end(id, status);
  }
  machine.run_until(2min);
}

// To be spared, to wait and to get no verdict all come to the same.
std::string fate_of(const Simulation& machine, ProcessId id) {
  std::string fate = "spared";
  for (const Finding& outcome : machine.outcomes) {
    if (outcome.who.id == id) fate = outcome.state_text();
  }
  return fate;
}

// The daemon stores nothing about the end of one that it never judged, nor about a success that it
// had no cause to look at.
bool left_no_trace(Simulation& real, ProcessId id, const std::string& after) {
  if (!real.reason(id).empty()) return false;
  const bool heeds_successes = after.find("thorough") != std::string::npos;
  for (ProcessId up = real[id].process.parent; up > kRoot; up = real[up].process.parent) {
    const Process& above = real[up].process;
    if (real[id].process.ended() && above.signalled()) return true;
    if (heeds_successes && above.ended() && !above.failed()) return true;
  }
  return false;
}

// Under other waits the looks fall at other times, and `everything` takes none.
bool took_the_same_looks(const std::string& before, const std::string& after) {
  const auto sets_a_wait = [](const std::string& text) {
    return text.starts_with("linger") || text.starts_with("wind_down");
  };
  return !sets_a_wait(before) && !sets_a_wait(after) &&
         before.find("everything") == std::string::npos;
}

TEST(ReplayProperties, ItSaysWhatTheDaemonWouldHaveDoneOrThatItCannotTell) {
  ::setenv("RC_PARAMS", "seed=20240229 max_success=600 max_size=40", 0);
  size_t decided = 0;
  size_t undecidable = 0;
  EXPECT_TRUE(rc::check([&] {
    const auto any_config =
        rc::gen::map(rc::gen::elementOf(kConfigs), [](auto text) { return std::string(text); });
    const std::string before = *any_config;
    const std::string after = *any_config;
    const auto genes = *rc::gen::scale(
        0.25, rc::gen::container<Genes>(rc::gen::resize(100, rc::gen::arbitrary<uint32_t>())));
    RecordedMachine real(before);
    Simulation other(after);
    play(real, genes);
    play(other, genes);

    const test::Replayed same = real.replay(before);
    RC_ASSERT(same.changes.empty());
    RC_ASSERT(same.totals.without_evidence == 0U);
    const test::Replayed replayed = real.replay(after);
    RC_ASSERT(replayed.totals.without_evidence == 0U);
    for (ProcessId id = kRoot + 1; id <= kRoot + genes.size(); ++id) {
      if (left_no_trace(real, id, after)) continue;
      const auto change = replayed.changes.find(id);
      const bool changes = change != replayed.changes.end();
      const std::string said = changes ? change->second.state_text() : fate_of(real, id);
      RC_LOG() << id << " below " << real[id].process.parent << ": " << fate_of(real, id) << " ("
               << real.reason(id) << ") would be " << fate_of(other, id) << " (" << other.reason(id)
               << "), replay says " << said << ": " << (changes ? change->second.evidence : "")
               << '\n';
      if (changes && took_the_same_looks(before, after))
        ++(said == "undecidable" ? undecidable : decided);
      if (said != "undecidable") RC_ASSERT(said == fate_of(other, id));
    }
  }));
  // It does not get by on saying that it cannot tell, where it has the looks.
  EXPECT_GT(decided, 100U);
  EXPECT_GT(decided, undecidable);
}

}  // namespace
}  // namespace orphan

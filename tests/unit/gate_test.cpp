// Whatever happens, and whenever, nothing that every policy respects is signalled.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "orphan/sys/signals.h"
#include "simulation.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::kRoot;
using test::Simulation;
constexpr uid_t kUser = 1000;
const std::string kKeepRule = "[[rule]]\nprogram = 'precious'\naction = 'keep'\n";

ProcessId add_users_process(Simulation& machine, ProcessId parent) {
  const ProcessId id = machine.add(parent);
  Simulation::Simulated& one = machine[id];
  one.process.uid = one.process.parent_uid = one.facts.uid = one.facts.euid = one.facts.suid =
      kUser;
  return id;
}

// Each makes one process something that no policy may signal.
struct Change {
  const char* reason;
  void (*make)(Simulation&, ProcessId);
};

template <Placement::Standing kStanding>
void place(Simulation& machine, ProcessId id) {
  machine[id].facts.place =
      std::make_shared<Place>(Place{{}, false, {kStanding, "its pod", {}, {}}});
}

constexpr Change kChanges[] = {
    {"opt-out", [](Simulation& m, ProcessId id) { m[id].process.keep = 1; }},
    {"opt-out", [](Simulation& m, ProcessId id) { m.exec(id, {"worker"}, ORPHAN_OPT_OUT); }},
    {"opt-out", place<Placement::Standing::kOptedOut>},
    {"rule", place<Placement::Standing::kExcluded>},
    {"rule", [](Simulation& m, ProcessId id) { m.exec(id, {"precious"}); }},
    {"not-permitted", [](Simulation& m, ProcessId id) { m[id].facts.uid = 0; }},
    {"not-permitted", [](Simulation& m, ProcessId id) { m[id].facts.euid = 0; }},
    {"not-permitted", [](Simulation& m, ProcessId id) { m[id].facts.suid = 1001; }},
};

class TheGate : public testing::Test {
 protected:
  TheGate() {
    machine[kRoot].process.uid = kUser;
    machine.end(kRoot);
  }

  Simulation machine{kKeepRule};
  ProcessId child = add_users_process(machine, kRoot);
  ProcessId twin = add_users_process(machine, kRoot);
};

class EachChange : public TheGate, public testing::WithParamInterface<size_t> {};

TEST_P(EachChange, DuringGraceCallsOffSigkill) {
  machine.run_until(5s);
  kChanges[GetParam()].make(machine, child);
  machine.run_until(1min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s");
  EXPECT_EQ(machine.reason(child), kChanges[GetParam()].reason);
  EXPECT_EQ(machine.signals_to(twin), "SIGTERM at 1s, SIGKILL at 11s");
}

TEST_P(EachChange, AfterTheVerdictCallsOffTheFirstSignal) {
  machine.on_signal = [&](const Simulation::Signal& signal) {
    if (signal.id == child && signal.number == SIGTERM) kChanges[GetParam()].make(machine, twin);
  };
  machine.run_until(1min);
  EXPECT_EQ(machine.signals_to(twin), "");
  EXPECT_EQ(machine.reason(twin), kChanges[GetParam()].reason);
}

INSTANTIATE_TEST_SUITE_P(Gate, EachChange, testing::Range<size_t>(0, std::size(kChanges)));

TEST_F(TheGate, APauseHoldsBackSigkillButNotAnOrderByHand) {
  machine.run_until(5s);
  (void)machine.restraints.pause.begin(std::nullopt);
  const ProcessId ordered = add_users_process(machine, machine.add(0));
  machine.reaper().open({Reason::kByHand, ordered, kUser});
  machine.run_until(1min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s");
  EXPECT_EQ(machine.reason(child), "paused");
  EXPECT_EQ(machine.signals_to(ordered), "SIGTERM at 5s, SIGKILL at 15s");
}

TEST_F(TheGate, AnExecThatChangesNothingIsNoWayOut) {
  machine.run_until(5s);
  machine.exec(child, {"other"});
  machine[child].process.incomplete = 1;  // One of its forks found the table full.
  machine.run_until(1min);
  EXPECT_EQ(machine.signals_to(child), "SIGTERM at 1s, SIGKILL at 11s");
}

TEST_F(TheGate, AForkLoopIsStoppedUnlessItsPodHasOptedOut) {
  machine.run_until(10s);
  const ProcessId newcomer = add_users_process(machine, child);
  const ProcessId opted_out = add_users_process(machine, twin);
  place<Placement::Standing::kOptedOut>(machine, opted_out);
  machine.reaper().review_victims();
  machine.run_until(10900ms);
  // This one forks just as it is killed.
  const ProcessId forker = add_users_process(machine, newcomer);
  ProcessId latest = 0;
  ProcessId latest_opted_out = 0;
  machine.on_signal = [&](const Simulation::Signal& signal) {
    if (signal.id != forker) return;
    latest = add_users_process(machine, forker);
    latest_opted_out = add_users_process(machine, forker);
    place<Placement::Standing::kOptedOut>(machine, latest_opted_out);
  };
  machine.run_until(1min);
  EXPECT_EQ(machine.signals_to(latest), "SIGSTOP at 11s, SIGKILL at 11s");
  EXPECT_EQ(machine.signals_to(opted_out), "");
  EXPECT_EQ(machine.signals_to(latest_opted_out), "");
}

// One number makes one event, so RapidCheck shrinks a history by dropping events.
class History {
 public:
  History(const std::string& policy, unsigned seed)
      : config_("policy = '" + policy + "'\n"), random_(seed) {
    machine_.reload(config_ + kKeepRule);
    machine_[kRoot].process.uid = kUser;
    for (int i = 0; i < 6; ++i) fork_from(1 + random_() % last_);
    machine_.end(kRoot);
    machine_.on_signal = [this](const Simulation::Signal& signal) { check(signal); };
    machine_.meanwhile = [this] {
      if (!pending_.empty() && random_() % 4 == 0)
        change_machine(pending_.back()), pending_.pop_back();
    };
  }

  void play(const std::vector<uint32_t>& events) {
    for (const uint32_t event : events) {
      std::minstd_rand choice(event * 2654435761U + 1);
      machine_.run_until(time_ += 1ms * (choice() % 1500));
      const unsigned kind = choice() % 40;
      if (kind == 0) dry_run_ = !dry_run_;
      if (kind <= 1) machine_.reload(config_ + (dry_run_ ? "dry_run = true\n" : "") + kKeepRule);
      if (kind == 2) machine_.restart_daemon();
      if (kind == 3) (void)machine_.restraints.pause.begin(std::nullopt);
      if (kind > 3) pending_.push_back(choice());
    }
    machine_.run_until(time_ + 1min);
  }

  const std::vector<Simulation::Signal>& signals() const { return machine_.signals; }
  std::string faults;

 private:
  void fork_from(ProcessId parent) {
    last_ = add_users_process(machine_, parent);
    if (random_() % 3 == 0) machine_[last_].fatal = SIGTERM;
  }

  void change_machine(uint32_t event) {
    const ProcessId id = 2 + event % (last_ - 1);
    const size_t kind = event / 64 % (2 * std::size(kChanges));
    if (machine_[id].process.ended()) return;
    if (kind < std::size(kChanges)) {
      kChanges[kind].make(machine_, id);
      respected_.insert(id);
    } else if (kind == std::size(kChanges)) {
      machine_.end(id, event % 2 == 0 ? 0 : test::kExit1);
    } else {
      fork_from(id);
    }
  }

  void check(const Simulation::Signal& signal) {
    if (signal.number == SIGCONT) {
      if (stopped_.erase(signal.id) == 0) faults += "SIGCONT without a stop; ";
    } else if (respected_.contains(signal.id) || dry_run_ || machine_.restraints.pause.active()) {
      faults += signal_name(signal.number) + " to " + std::to_string(signal.id) + "; ";
    }
    if (signal.number == SIGSTOP) stopped_.insert(signal.id);
  }

  const std::string config_;
  std::minstd_rand random_;
  Simulation machine_;
  ProcessId last_ = kRoot;
  Duration time_{0};
  std::vector<uint32_t> pending_;
  std::set<ProcessId> respected_;
  std::set<ProcessId> stopped_;
  bool dry_run_ = false;
};

TEST(GateProperty, NoOrderOfEventsSignalsWhatEveryPolicyRespects) {
  ::setenv("RC_PARAMS", "seed=20240229 max_success=400 max_size=40", 0);
  std::map<int, size_t> sent;
  EXPECT_TRUE(rc::check([&](const std::vector<uint32_t>& events, uint16_t seed) {
    History history(std::string(kPolicyNames.at(seed % kPolicyNames.size())), seed + 1);
    history.play(events);
    RC_ASSERT(history.faults == "");
    for (const Simulation::Signal& signal : history.signals()) ++sent[signal.number];
  }));
  // The histories do reach each kind of signal, so the property is not true by default.
  for (const int signal : {SIGTERM, SIGKILL, SIGSTOP}) EXPECT_GT(sent[signal], 0U) << signal;
}

}  // namespace
}  // namespace orphan

#include "orphan/judge/preview.h"

#include "control_fixture.h"
#include "orphan/judge/settle.h"
#include "orphan/view/grounds.h"
#include "sessions.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;

// Below a launcher that exited 0, with a dead stdout, under `thorough`.
struct Stray : Tree {
  explicit Stray(bool old) : Tree(0), top(add(0)) {
    session.config = &config;
    if (old) process(top).flags |= ORPHAN_ADOPTED | ORPHAN_FROM_PROC;
    facts(top).out = dead_pipe();
  }

  std::vector<size_t> taken(const std::function<bool(size_t)>& in_use = {}) {
    set_policy(Policy::kThorough);
    for (Member& member : session.members) member.ruling.triggered = false;
    summarise(session);
    std::vector<size_t> members;
    for (const Step& step : preview(session, in_use)) {
      if (takes(step)) members.push_back(step.member);
    }
    return members;
  }

  const Config config;
  const size_t top;
};

TEST(Preview, AnOldProcessIsJudgedOnlyFromProc) {
  Stray stray(true);
  EXPECT_EQ(stray.taken().size(), 1U);
  stray.process(stray.top).flags &= ~ORPHAN_FROM_PROC;
  EXPECT_EQ(stray.taken().size(), 0U);
  EXPECT_EQ(stray.reason(stray.top), "unknown");
}

TEST(Preview, ClaimsNoIdleTimeThatWasNotSeen) {
  Stray stray(false);
  stray.facts(stray.top).others = {listener(80)};
  ASSERT_EQ(stray.taken().size(), 1U);
  const std::string words = in_words(preview(stray.session).at(0).verdict.grounds);
  EXPECT_TRUE(words.ends_with("nobody is left to read its stdout")) << words;
}

TEST(Preview, WeakMarksAreLiftedOnlyIfThePastIsKnown) {
  for (const bool old : {false, true}) {
    for (bool Facts::*sign : {&Facts::sid_leader, &Facts::ignores_hup}) {
      Stray stray(old);
      stray.facts(stray.top).*sign = true;
      EXPECT_EQ(stray.taken().size(), old ? 0U : 1U);
    }
  }
}

TEST(Preview, NeedsADeadStdoutAndTakesUnmarkedDescendants) {
  Stray stray(true);
  stray.add(stray.add(stray.top));
  const size_t daemon = stray.add(stray.top);
  stray.facts(daemon).sid_leader = true;
  stray.add(daemon);
  EXPECT_EQ(stray.taken().size(), 3U);
  stray.facts(stray.top).out = writing(1);
  EXPECT_EQ(stray.taken().size(), 0U);
}

TEST(Preview, UseSavesATreeAndWhatIsJoinedToIt) {
  Stray stray(true);
  const size_t joined = stray.add(0);
  const size_t alone = stray.add(0);
  stray.facts(joined).out = stray.facts(alone).out = dead_pipe();
  stray.facts(stray.top).others = {writing(1)};
  stray.facts(joined).in = reading(1);
  EXPECT_EQ(stray.taken([&](size_t member) { return member == stray.top; }), std::vector{alone});
  EXPECT_EQ(stray.taken().size(), 3U);
}

TEST(Preview, TakesWhatARuleNoLongerSparesDespiteItsOldVerdict) {
  Tree tree;
  const Config config;
  tree.session.config = &config;
  const size_t daemon = tree.add(0);
  tree.facts(daemon).sid_leader = true;
  tree.process(daemon).verdict = static_cast<uint8_t>(Reason::kOwnSession);
  const std::vector<ProcessId> children = {tree.process(daemon).id};
  EXPECT_EQ(would_take(tree.session, children).size(), 0U);
  tree.at(daemon).ruling.ignored_marks = {Reason::kOwnSession};
  EXPECT_EQ(would_take(tree.session, children).size(), 1U);
}

// One leftover of `run`, which is looked at `after` the command's end.
struct Settling : Tree {
  Settling() : Tree(0), top(add(0)) {
    config.settle = 5s;
    session.config = &config;
    process(0).stdin_at_end = 77;
  }

  bool waits(Duration after, Activity activity) {
    summarise(session);
    usage.looked_at = kRootEnd + after;
    usage.activity = activity;
    if (activity == Activity::kBusy) usage.idle_since = usage.looked_at;
    usage.was_busy = usage.was_busy || activity == Activity::kBusy;
    return settling(session, top, usage, usage.looked_at).has_value();
  }

  Config config;
  Usage usage;
  const size_t top;
};

TEST(Settle, AnIdleOneHasHalfASecondAndABusyOneHasSettle) {
  EXPECT_TRUE(Settling().waits(400ms, Activity::kIdle));
  EXPECT_FALSE(Settling().waits(500ms, Activity::kIdle));
  EXPECT_TRUE(Settling().waits(4s, Activity::kBusy));
  EXPECT_FALSE(Settling().waits(5s, Activity::kBusy));
}

TEST(Settle, OneWhoseOwnInputHasEndedMayFinishAndPause) {
  Settling stage;
  stage.facts(stage.top).in = dead_pipe();
  EXPECT_TRUE(stage.waits(10min, Activity::kBusy));
  EXPECT_TRUE(stage.waits(10min + 9s, Activity::kIdle));
  EXPECT_FALSE(stage.waits(10min + 10s, Activity::kIdle));
  EXPECT_FALSE(stage.waits(1h, Activity::kBusy));
  stage.facts(stage.top).out = dead_pipe();  // So it only spins.
  EXPECT_FALSE(stage.waits(10min, Activity::kBusy));

  Settling job;
  job.facts(job.top).in = dead_pipe();
  job.facts(job.top).in.identity = job.process(0).stdin_at_end;
  EXPECT_FALSE(job.waits(10min, Activity::kBusy));
}

TEST(Settle, OneThatWasSignalledGetsNoSecondSignalWithinWindDown) {
  Settling told;
  told.process(told.top).told_ns = ns(kRootEnd - 1s);
  told.process(told.top).told_signal = SIGINT;
  EXPECT_TRUE(told.waits(8s, Activity::kIdle));
  EXPECT_FALSE(told.waits(9s, Activity::kIdle));
  EXPECT_TRUE(told.waits(1min, Activity::kBusy));
}

class AbandonedRequest : public ControlFixture {};

TEST_F(AbandonedRequest, ShowsAUserOnlyWhatTheyMaySignal) {
  world.add(2, 0);
  world.add(3, 1000);
  for (const pid_t base : {10, 20}) {
    const uid_t uid = base == 10 ? 1000 : 1001;
    world.add(base, uid).record.end_ns = 1000;
    world.add(base + 1, uid, base).stdout_is_dead = true;
    world.add(base + 2, uid, base);
    for (const pid_t old : {base + 3, base + 4, base + 5}) {
      world.add(old, uid).record.flags = ORPHAN_ADOPTED;
      world.processes.at(old).stdout_is_dead = old != base + 5;
    }
    world.processes.at(base + 4).euid = 0;
  }
  const Json own = ask(3, {.verb = Verb::kAbandoned});
  ASSERT_EQ(own["orphans"].size(), 1U);
  EXPECT_EQ(own["orphans"][0]["pid"], 11);
  EXPECT_EQ(own["orphans"][0]["reason"], "abandoned");
  EXPECT_EQ(own["unknown"], Json::array({13}));
  EXPECT_EQ(ask(2, {.verb = Verb::kAbandoned})["unknown"], Json::array({13, 14, 23, 24}));
  EXPECT_EQ(world.done, "");
}

}  // namespace
}  // namespace orphan::test

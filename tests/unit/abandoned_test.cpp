#include "orphan/judge/abandoned.h"

#include "control_fixture.h"
#include "sessions.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;

// Below a root that exited 0, with a dead stdout, under `thorough`.
struct Stray : Tree {
  explicit Stray(bool old) : Tree(0), top(add(0)) {
    session.from_proc = old;
    if (old) process(top).flags |= ORPHAN_ADOPTED;
    facts(top).out = dead_pipe();
  }

  size_t taken() {
    set_policy(Policy::kThorough);
    summarise(session);
    return take_if_abandoned(session, top).size();
  }

  const size_t top;
};

TEST(Abandoned, AnOldProcessIsJudgedOnlyOnRequest) {
  Stray stray(true);
  EXPECT_EQ(stray.taken(), 1U);
  stray.session.from_proc = false;
  EXPECT_EQ(stray.taken(), 0U);
  EXPECT_EQ(stray.reason(stray.top), "unknown");
}

TEST(Abandoned, WeakMarksAreLiftedOnlyIfThePastIsKnown) {
  for (const bool old : {false, true}) {
    for (bool Facts::*sign : {&Facts::sid_leader, &Facts::ignores_hup}) {
      Stray stray(old);
      stray.facts(stray.top).*sign = true;
      EXPECT_EQ(stray.taken(), old ? 0U : 1U);
    }
  }
}

TEST(Abandoned, NeedsADeadStdoutAndTakesUnmarkedDescendants) {
  Stray stray(true);
  stray.add(stray.add(stray.top));
  const size_t daemon = stray.add(stray.top);
  stray.facts(daemon).sid_leader = true;
  stray.add(daemon);
  EXPECT_EQ(stray.taken(), 3U);
  stray.facts(stray.top).out = writing(1);
  EXPECT_EQ(stray.taken(), 0U);
}

TEST(Abandoned, UseSavesATreeAndWhatIsJoinedToIt) {
  Tree tree;
  std::vector<Glimpse> glimpses;
  const auto add = [&](Activity activity, Duration rest, bool watched_before) {
    const size_t member = tree.add(0);
    tree.facts(member).out = dead_pipe();
    Usage usage;
    usage.looked_at = kRootEnd;
    usage.activity = activity;
    usage.last_work = "wrote";
    glimpses.push_back({member, usage, kRootEnd - rest, watched_before});
    return member;
  };
  const size_t working = add(Activity::kWorking, 1min, true);
  const size_t busy = add(Activity::kBusy, 1min, false);
  const size_t pausing = add(Activity::kIdle, 9s, false);
  const size_t joined = add(Activity::kIdle, 1min, false);
  tree.facts(working).others = {writing(1)};
  tree.facts(joined).in = reading(1);
  const size_t hidden = add(Activity::kIdle, 1min, false);
  tree.facts(tree.add(hidden)).missing = "its sockets could not be read";
  add(Activity::kIdle, 10s, false);
  add(Activity::kIdle, 0s, true);
  add(Activity::kBusy, 0s, true);
  summarise(tree.session);

  std::vector<size_t> saved;
  for (const auto& [member, sign] : find_in_use(tree.session, glimpses)) saved.push_back(member);
  EXPECT_EQ(saved, (std::vector{working, busy, pausing, joined, hidden}));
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

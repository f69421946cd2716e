#include "orphan/reaper/life_cycle.h"

#include <gtest/gtest.h>

#include <csignal>

namespace orphan::life {
namespace {

using namespace std::chrono_literals;

constexpr BootTime kStart(1h);
constexpr Countdown kCountdown{kStart, 10s};
const Signalled kSignalled{{kCountdown}};
const Killed kKilled{{kCountdown}, kStart, kStart};

template <typename Next>
bool leads_to(const Transition& transition, std::optional<int> send = std::nullopt) {
  return std::holds_alternative<Next>(transition.next) && transition.send == send;
}

TEST(LifeCycle, WaitingIsWatchingOnceThereIsALook) {
  EXPECT_TRUE(leads_to<Watched>(advance(Waiting{}, Wait{std::make_shared<Usage>()}, kStart)));
  EXPECT_TRUE(leads_to<Waiting>(advance(Watched{}, Wait{}, kStart)));
  EXPECT_TRUE(leads_to<Signalled>(advance(kSignalled, Wait{}, kStart)));
}

TEST(LifeCycle, TheFirstSignalIsSentOnceAndSigkillAtTheDeadline) {
  const Reap reap{kCountdown, SIGINT};
  EXPECT_TRUE(leads_to<Signalled>(advance(Watched{}, reap, kStart), SIGINT));
  EXPECT_TRUE(leads_to<Signalled>(advance(kSignalled, reap, kStart + 9s)));
  EXPECT_TRUE(leads_to<Killed>(advance(kSignalled, reap, kStart + 10s), SIGKILL));
  EXPECT_TRUE(leads_to<Killed>(advance(kKilled, reap, kStart + 11s)));
  EXPECT_TRUE(leads_to<Killed>(advance(Waiting{}, Reap{kCountdown, SIGKILL}, kStart), SIGKILL));
}

TEST(LifeCycle, NothingIsSentThatWasDeliveredOrCouldChangeNothing) {
  EXPECT_TRUE(leads_to<Signalled>(advance(Waiting{}, Reap{kCountdown, SIGTERM, true}, kStart)));
  const Reap exiting{.countdown = kCountdown, .first_signal = SIGTERM, .exiting = true};
  EXPECT_TRUE(leads_to<Killed>(advance(kSignalled, exiting, kStart + 10s)));
}

TEST(LifeCycle, FreezingStopsANewcomerAndPutsOffSigkill) {
  const Reap freeze{.countdown = kCountdown, .first_signal = SIGTERM, .freeze = true};
  EXPECT_TRUE(leads_to<Signalled>(advance(Waiting{}, freeze, kStart + 10s), SIGSTOP));
  EXPECT_TRUE(leads_to<Signalled>(advance(kSignalled, freeze, kStart + 10s)));
}

TEST(LifeCycle, ItCanBeLeftAloneUntilSigkillAndThenIsNeverSignalled) {
  EXPECT_TRUE(leads_to<LeftAlone>(advance(kSignalled, Leave{}, kStart)));
  EXPECT_TRUE(leads_to<Killed>(advance(kKilled, Leave{}, kStart)));
  EXPECT_TRUE(leads_to<LeftAlone>(advance(LeftAlone{}, Reap{kCountdown, SIGTERM}, kStart + 1h)));
}

TEST(LifeCycle, ItIsStuckOnlyWithoutProgress) {
  EXPECT_TRUE(leads_to<Killed>(advance(kKilled, Seen{}, kStart + 2s)));
  EXPECT_TRUE(leads_to<Stuck>(advance(kKilled, Seen{}, kStart + 3s)));
  EXPECT_TRUE(leads_to<Killed>(advance(kKilled, Seen{ORPHAN_ENDING, true}, kStart + 59s)));
  EXPECT_TRUE(leads_to<Stuck>(advance(kKilled, Seen{ORPHAN_ENDING, true}, kStart + 60s)));
  EXPECT_TRUE(
      leads_to<Killed>(advance(kKilled, Seen{ORPHAN_ENDING, false, kStart + 2s}, kStart + 4s)));
}

TEST(LifeCycle, OneThatNobodyWaitsForIsGoneAsAZombie) {
  const State exited = advance(kSignalled, Seen{ORPHAN_ZOMBIE}, kStart).next;
  EXPECT_TRUE(leads_to<Exited>(advance(exited, Seen{ORPHAN_ZOMBIE}, kStart + 900ms)));
  EXPECT_TRUE(std::get<Gone>(advance(exited, Seen{ORPHAN_ZOMBIE}, kStart + 1s).next).zombie);
  EXPECT_FALSE(std::get<Gone>(advance(exited, Seen{ORPHAN_GONE}, kStart + 1s).next).zombie);
}

}  // namespace
}  // namespace orphan::life

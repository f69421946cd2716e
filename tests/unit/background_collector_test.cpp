#include "orphan/evidence/background_collector.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "simulation.h"

namespace orphan {
namespace {

TEST(BackgroundCollector, OneAccountsJobsThatHangTakeOneThreadAndDelayNoOther) {
  test::Simulation machine;
  std::promise<void> release;
  std::promise<void> other_done;
  std::promise<void> last_done;
  std::atomic<int> started = 0;
  BackgroundCollector collector([&](const BackgroundCollector::Job& serve) { serve(machine); });

  const std::shared_future<void> released = release.get_future();
  for (size_t i = 0; i < 2 * BackgroundCollector::kThreads; ++i) {
    collector.submit(7, [&](EvidenceSource&) { ++started, released.wait(); });
  }
  collector.submit(7, [&](EvidenceSource&) { last_done.set_value(); });
  collector.submit(8, [&](EvidenceSource&) { other_done.set_value(); });
  EXPECT_EQ(other_done.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_LE(started, 1);
  EXPECT_TRUE(collector.has_jobs_of(7));
  EXPECT_FALSE(collector.has_jobs_of(9));

  release.set_value();
  last_done.get_future().wait();
  EXPECT_EQ(started, 2 * BackgroundCollector::kThreads);
}

}  // namespace
}  // namespace orphan

#include "orphan/sys/worker_pool.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>

namespace orphan {
namespace {

class Pool : public testing::Test {
 protected:
  // Returns once the job has begun. It then waits for release().
  void occupy(Lane lane, uint32_t account, std::promise<void>& release) {
    std::promise<void> begun;
    pool.submit(lane, account, [&begun, released = release.get_future().share()] {
      begun.set_value();
      released.wait();
    });
    begun.get_future().wait();
  }
  std::future<void> job(Lane lane, uint32_t account) {
    const auto done = std::make_shared<std::promise<void>>();
    pool.submit(lane, account, [done] { done->set_value(); });
    return done->get_future();
  }
  bool runs(Lane lane, uint32_t account) {
    return job(lane, account).wait_for(std::chrono::minutes(1)) == std::future_status::ready;
  }

  WorkerPool pool;
};

TEST_F(Pool, OneAccountsJobsThatHangTakeOneThreadAndDelayNoOther) {
  for (const Lane lane : {Lane::kReaping, Lane::kSparing, Lane::kQuestions, Lane::kRecording}) {
    std::promise<void> release;
    std::atomic<int> started = 0;
    occupy(lane, 7, release);
    for (int i = 0; i < 8; ++i) pool.submit(lane, 7, [&] { ++started; });
    EXPECT_TRUE(runs(lane, 8));
    EXPECT_EQ(started, 0);
    EXPECT_TRUE(pool.has_jobs_of(lane, 7));
    EXPECT_FALSE(pool.has_jobs_of(lane, 9));
    release.set_value();
    EXPECT_TRUE(runs(lane, 7));
    EXPECT_EQ(started, 8);
  }
}

TEST_F(Pool, AFullLaneHoldsUpNeitherRootNorAnotherLaneAndItsUsersTakeTurns) {
  static_assert(share_of(Lane::kQuestions) == 2);
  std::promise<void> first;
  std::promise<void> second;
  occupy(Lane::kQuestions, 1, first);
  occupy(Lane::kQuestions, 9, second);
  std::vector<uint32_t> order;
  for (const uint32_t account : {1, 1, 1, 2, 2, 3}) {
    pool.submit(Lane::kQuestions, account, [&, account] { order.push_back(account); });
  }
  EXPECT_TRUE(runs(Lane::kQuestions, 0));
  EXPECT_TRUE(runs(Lane::kSparing, 1));
  EXPECT_TRUE(runs(Lane::kReaping, 1));
  EXPECT_THAT(order, testing::IsEmpty());
  first.set_value();
  EXPECT_TRUE(runs(Lane::kQuestions, 1));
  EXPECT_THAT(order, testing::ElementsAre(2, 3, 1, 2, 1, 1));
  second.set_value();
}

TEST_F(Pool, AToolIsMadeOnlyWhenAllAreInUseAndDrainingWaitsForTheJobInHand) {
  int made = 0;
  bool finished = false;
  std::promise<void> begun;
  {
    Workers<int> workers(pool, Lane::kRecording, [&] { return std::make_shared<int>(++made); });
    workers.submit(1, [](int&) {});
    workers.submit(1, [&](int&) {
      begun.set_value();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      finished = true;
    });
    begun.get_future().wait();
  }
  EXPECT_TRUE(finished);
  EXPECT_EQ(made, 1);
}

}  // namespace
}  // namespace orphan

#include "orphan/kernel/opt_out.h"

#include <gtest/gtest.h>

#include <string>

namespace orphan::test {
namespace {

TEST(TrackingId, OptsOutUnlessItIsAsTheRunnerSetIt) {
  const std::string own = "github_681ec59d-a26f-4c69-86a5-4b87f29a6f29";
  for (const std::string& value : {std::string(), std::string("0"), own + "-no"}) {
    EXPECT_TRUE(opts_out("RUNNER_TRACKING_ID=" + value)) << value;
  }
  EXPECT_FALSE(opts_out("RUNNER_TRACKING_ID=" + own));
  EXPECT_FALSE(opts_out("MY_RUNNER_TRACKING_ID="));
}

}  // namespace
}  // namespace orphan::test

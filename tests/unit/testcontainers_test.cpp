// What Testcontainers shares between clients outlives the one that happened to create it.
#include "object_tracker_fixture.h"

namespace orphan::docker {
namespace {

class Testcontainers : public DockerObjects {
 protected:
  static constexpr ProcessId kGoTest = 2;

  Testcontainers() {
    processes_[kGoTest] = running(kGoTest, "go test ./...");
    processes_[kClient].parent = kGoTest;
  }

  std::string labelled(const std::string& key, const std::string& value) {
    return create({.name = key, .label = "org.testcontainers." + key, .label_value = value});
  }
};

TEST_F(Testcontainers, WhatOtherClientsMayUseIsOnlyListed) {
  labelled("ryuk", "true");
  labelled("hash", "e2e9ffef");
  labelled("lang", "go");
  const std::string own = labelled("sessionId", "1234");
  end(kExit1);
  EXPECT_TRUE(eventually([&] { return !engine_.has(own); }));
  EXPECT_TRUE(
      lists({"ryuk would-reap report", "hash would-reap report", "lang would-reap report"}));
  EXPECT_THAT(engine_.requests("DELETE"), testing::SizeIs(1));
}

TEST_F(Testcontainers, ASessionThatHasEndedSharesNothing) {
  const std::string id = labelled("lang", "go");
  end(SIGINT, kGoTest);
  end(SIGINT);
  EXPECT_TRUE(eventually([&] { return !engine_.has(id); }));
}

TEST_F(Testcontainers, TheEndOfARunRemovesThemAllTheSame) {
  processes_[kGoTest] = declared(processes_[kGoTest]);
  const std::string id = labelled("ryuk", "true");
  end(kExit1);
  EXPECT_TRUE(lists({"ryuk would-reap report"}));
  end(0, kGoTest);
  EXPECT_TRUE(eventually([&] { return !engine_.has(id); }));
}

}  // namespace
}  // namespace orphan::docker

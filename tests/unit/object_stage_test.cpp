#include <gtest/gtest.h>

#include <initializer_list>

#include "orphan/containers/tracked_object.h"

namespace orphan::docker {
namespace {

Stage after(std::initializer_list<Change> changes, Stage stage, bool is_network = false) {
  for (const Change change : changes) stage = next_stage(stage, change, is_network);
  return stage;
}

TEST(ObjectStage, AContainerPassesTheGateTwiceAndANetworkOnce) {
  const auto condemn = {Change::kCreated, Change::kRootEnded, Change::kCondemned};
  EXPECT_EQ(after(condemn, Stage::kRequested), Stage::kCondemned);
  const auto round = {Change::kTurnCame, Change::kPassedGate, Change::kEngineObeyed};
  EXPECT_EQ(after(round, Stage::kCondemned, true), Stage::kGone);
  EXPECT_EQ(after(round, Stage::kCondemned), Stage::kCheckingRemoval);
  EXPECT_EQ(after(round, Stage::kCheckingRemoval), Stage::kGone);
}

TEST(ObjectStage, AFailedRemovalStartsAgainWithAStop) {
  EXPECT_EQ(after({Change::kEngineFailed, Change::kTurnCame}, Stage::kRemoving),
            Stage::kCheckingStop);
  EXPECT_EQ(after({Change::kEngineFailed, Change::kTurnCame}, Stage::kLeftAlone),
            Stage::kLeftAlone);
}

TEST(ObjectStage, OnlyAVerdictBeginsARemovalAndOnlyTheGateLeadsToARequest) {
  for (int s = 0; s <= static_cast<int>(Stage::kGone); ++s) {
    for (int c = 0; c <= static_cast<int>(Change::kVanished); ++c) {
      for (const bool is_network : {false, true}) {
        const auto from = static_cast<Stage>(s);
        const auto change = static_cast<Change>(c);
        const Stage to = next_stage(from, change, is_network);
        if (to == from) continue;
        SCOPED_TRACE(testing::Message() << "stage " << s << ", change " << c);
        EXPECT_NE(from, Stage::kGone);
        EXPECT_EQ(to == Stage::kStopping || to == Stage::kRemoving, change == Change::kPassedGate);
        EXPECT_EQ(being_removed(to) && !being_removed(from), change == Change::kCondemned);
      }
    }
  }
}

}  // namespace
}  // namespace orphan::docker

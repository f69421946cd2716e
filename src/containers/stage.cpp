#include "orphan/containers/stage.h"

namespace orphan::docker {

Stage next_stage(Stage stage, Change change, bool is_network) {
  using enum Stage;
  if (stage == kGone) return stage;
  const bool open_to_verdict = stage == kInUse || stage == kLingering || stage == kLeftAlone;
  switch (change) {
    case Change::kCreated:
      return stage == kRequested ? kInUse : stage;
    case Change::kRootEnded:
      return open_to_verdict ? kLingering : stage;
    case Change::kSpared:
      return stage == kRequested ? stage : kLeftAlone;
    case Change::kCondemned:
      return open_to_verdict ? kCondemned : stage;
    case Change::kTurnCame:
      if (stage != kCondemned) return stage;
      return is_network ? kCheckingRemoval : kCheckingStop;
    case Change::kPassedGate:
      if (stage == kCheckingStop) return kStopping;
      return stage == kCheckingRemoval ? kRemoving : stage;
    case Change::kEngineObeyed:
      if (stage == kStopping) return kCheckingRemoval;
      return stage == kRemoving ? kGone : stage;
    case Change::kEngineFailed:
      return being_removed(stage) ? kCondemned : stage;
    case Change::kVanished:
      return kGone;
  }
  return stage;
}

}  // namespace orphan::docker

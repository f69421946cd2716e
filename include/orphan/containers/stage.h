// The life of a container or network, as orphand sees it.
#pragma once

namespace orphan::docker {

enum class Stage {
  kRequested,        // The Engine has yet to answer the client.
  kInUse,            // The client lives.
  kLingering,        // A root has ended, and the verdict is not due yet.
  kLeftAlone,        // Spared or only reported. The end of a session further out may change that.
  kCondemned,        // Waits for its turn, for a retry or, if it is a network, for its containers.
  kCheckingStop,     // The Engine is describing it for the gate.
  kStopping,         // The request to stop it is under way.
  kCheckingRemoval,  // The Engine is describing it for the gate, after the stop if there was one.
  kRemoving,         // The request to remove it is under way.
  kGone,             // Removed by anybody, or never created, or no longer followed.
};

enum class Change {
  kCreated,
  kRootEnded,
  kSpared,     // By the verdict or by the gate.
  kCondemned,  // By the verdict or by hand.
  kTurnCame,
  kPassedGate,
  kEngineObeyed,
  kEngineFailed,
  kVanished,
};

// Pure. A change that means nothing in a stage leaves it as it is.
Stage next_stage(Stage stage, Change change, bool is_network);

// From the verdict to the removal.
constexpr bool being_removed(Stage stage) {
  return stage >= Stage::kCondemned && stage <= Stage::kRemoving;
}

}  // namespace orphan::docker

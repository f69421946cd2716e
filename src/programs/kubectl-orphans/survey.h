// Asks every node's daemon the same question, through `kubectl exec`.
#pragma once

#include <string>
#include <vector>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"
#include "orphan/sys/text.h"

namespace orphan::plugin {

struct Survey {
  Command kubectl = {"kubectl"};  // With the options that choose a cluster.
  std::string agent_namespace = "orphand";
  std::string node_selector;
  std::vector<std::string> nodes;  // Empty is all.
  Duration timeout = std::chrono::seconds(30);
  unsigned parallel = 16;
};

struct NodeReply {
  std::string node;
  Result<std::string> json;
};

struct Replies {
  std::vector<NodeReply> nodes;  // By name.
  std::string caveat;            // Set if nodes may be missing from them.
};

// `question` is orphanctl's arguments. An Error means that nobody could be asked.
Result<Replies> ask_nodes(const Survey& survey, const Command& question);

}  // namespace orphan::plugin

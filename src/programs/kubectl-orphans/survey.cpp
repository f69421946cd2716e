#include "survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#include "subprocess.h"

namespace orphan::plugin {
namespace {

// Long enough to log in, and to list thousands of nodes.
constexpr Duration kListTimeout = std::chrono::minutes(5);

struct Agent {
  std::string pod;
  std::string phase;
};
using Agents = std::map<std::string, Agent>;  // By node.

Command joined(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

Result<Agents> find_agents(const Survey& survey) {
  const std::string format =
      "--output=jsonpath={range .items[*]}{.metadata.name} {.status.phase} {.spec.nodeName} "
      R"({.metadata.deletionTimestamp}{"\n"}{end})";
  const auto listed =
      run_program(joined(survey.kubectl, {"get", "pods", "--namespace=" + survey.agent_namespace,
                                          "--selector=app.kubernetes.io/name=orphand", format}),
                  kListTimeout, Errors::kShow);
  if (!listed) return Error{"cannot list the orphand pods: " + listed.error().message};
  if (listed->empty()) {
    return Error{
        fmt::format("namespace {} has no orphand pod (name another with --agent-namespace)",
                    survey.agent_namespace)};
  }
  Agents agents;
  std::istringstream lines(*listed);
  for (std::string line; std::getline(lines, line);) {
    Agent agent;
    std::string node;
    std::string deleted;
    std::istringstream(line) >> agent.pod >> agent.phase >> node >> deleted;
    if (node.empty()) continue;
    if (!deleted.empty()) agent.phase = "Terminating";
    if (agents[node].phase != "Running") agents[node] = agent;
  }
  return agents;
}

// The node list is what shows a node that has no daemon at all.
Result<std::set<std::string>> choose_nodes(const Survey& survey, const Agents& agents,
                                           std::string& caveat) {
  std::set<std::string> nodes(survey.nodes.begin(), survey.nodes.end());
  if (!nodes.empty()) return nodes;
  const bool selected = !survey.node_selector.empty();
  const auto listed = run_program(
      joined(survey.kubectl,
             {"get", "nodes",
              "--selector=" + (selected ? survey.node_selector : "kubernetes.io/os!=windows"),
              "--output=jsonpath={.items[*].metadata.name}"}),
      kListTimeout);
  if (listed) {
    std::istringstream names(*listed);
    for (std::string name; names >> name;) nodes.insert(name);
    if (nodes.empty()) return Error{"no node matches the selector"};
    return nodes;
  }
  if (selected) return Error{"cannot list the nodes: " + listed.error().message};
  caveat =
      "cannot list the nodes, so one with no orphand pod goes unnoticed: " + listed.error().message;
  for (const auto& agent : agents) nodes.insert(agent.first);
  return nodes;
}

Result<std::string> ask(const Survey& survey, const Agents& agents, const std::string& node,
                        const Command& question) {
  const auto found = agents.find(node);
  if (found == agents.end()) return Error{"it has no orphand pod"};
  const auto& [pod, phase] = found->second;
  if (phase != "Running") return Error{fmt::format("its pod {} is {}", pod, phase)};
  const Command exec = {
      "exec",     "--namespace=" + survey.agent_namespace, "--container=orphand", pod, "--",
      "orphanctl"};
  return run_program(joined(joined(survey.kubectl, exec), question), survey.timeout);
}

}  // namespace

Result<Replies> ask_nodes(const Survey& survey, const Command& question) {
  const auto agents = find_agents(survey);
  if (!agents) return agents.error();
  Replies replies;
  const auto nodes = choose_nodes(survey, *agents, replies.caveat);
  if (!nodes) return nodes.error();
  for (const std::string& node : *nodes) replies.nodes.push_back({node, Error{}});

  std::atomic<size_t> next = 0;
  std::vector<std::thread> threads(std::min<size_t>(survey.parallel, nodes->size()));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (size_t i = next++; i < replies.nodes.size(); i = next++) {
        replies.nodes[i].json = ask(survey, *agents, replies.nodes[i].node, question);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return replies;
}

}  // namespace orphan::plugin

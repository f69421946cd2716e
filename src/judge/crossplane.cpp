#include "orphan/judge/crossplane.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "orphan/rules/rules.h"

namespace orphan::crossplane {
namespace {

using Annotations = std::map<std::string, std::string>;

constexpr std::string_view kRuleName = "crossplane-render";
constexpr const char* kCleanupLabel = "render.crossplane.io/cleanup";
constexpr const char* kCleanupKey = "render.crossplane.io/runtime-docker-cleanup";
constexpr const char* kImageKey = "render.crossplane.io/runtime-docker-image";
constexpr const char* kNameKey = "render.crossplane.io/runtime-docker-name";

struct Arguments {
  std::string last_operand;
  Annotations overrides;  // For every Function.
};

// -a and --function-annotations take KEY=VALUE,KEY=VALUE.
void add_overrides(const std::string& list, Annotations& overrides) {
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const size_t equals = item.find('=');
    if (equals != std::string::npos) overrides[item.substr(0, equals)] = item.substr(equals + 1);
  }
}

// A flag that is not known is taken to have a value. If that is wrong, the last operand is not a
// file of Functions, which shows when it is read.
Arguments parse_arguments(const Command& command) {
  Arguments found;
  auto next = std::ranges::find(command, "render");
  if (next != command.end()) ++next;
  while (next != command.end()) {
    const std::string& word = *next++;
    if (!word.starts_with('-')) {
      found.last_operand = word;
      continue;
    }
    if (word == "--" || word == "--verbose" || word.starts_with("--include-")) continue;
    const bool is_long = word.starts_with("--");
    // -c, -r and -x take no value, and more letters can follow them.
    const size_t last = is_long ? word.find('=') : word.find_first_not_of("crx", 1);
    if (!is_long && last == std::string::npos) continue;
    const bool value_follows = is_long ? last == std::string::npos : last + 1 == word.size();
    if (value_follows && next == command.end()) break;
    const std::string value = value_follows ? *next++ : word.substr(last + 1);
    if (is_long ? word.substr(0, last) == "--function-annotations" : word[last] == 'a') {
      add_overrides(value.substr(value.starts_with('=') ? 1 : 0), found.overrides);
    }
  }
  return found;
}

std::string value_in(const Annotations& annotations, const char* key) {
  const auto found = annotations.find(key);
  return found == annotations.end() ? "" : found->second;
}

Cleanup parse_cleanup(const std::string& word, const Command& command) {
  if (word.empty()) {
    return std::ranges::count(command, "beta") > 0 ? Cleanup::kStop : Cleanup::kRemove;
  }
  if (word == "Remove") return Cleanup::kRemove;
  if (word == "Stop") return Cleanup::kStop;
  return word == "Orphan" ? Cleanup::kOrphan : Cleanup::kUnknown;
}

// A container has its Function's name if the Function gives one, and always its image. If it fits
// several Functions or none, its policy is known only if they all agree.
Cleanup cleanup_among(const Render& render, const std::vector<Function>& functions,
                      const Annotations& overrides, const ObjectDetails& container) {
  std::set<Cleanup> by_name;
  std::set<Cleanup> by_image;
  std::set<Cleanup> of_all;
  for (const Function& function : functions) {
    Annotations annotations = overrides;
    annotations.insert(function.annotations.begin(), function.annotations.end());
    const Cleanup cleanup = parse_cleanup(value_in(annotations, kCleanupKey), render.command);
    const std::string name = value_in(annotations, kNameKey);
    const std::string image = value_in(annotations, kImageKey);
    of_all.insert(cleanup);
    if (!name.empty()) {
      if (name == container.name) by_name.insert(cleanup);
    } else if (container.image == (image.empty() ? function.package : image)) {
      by_image.insert(cleanup);
    }
  }
  const auto& fitting = !by_name.empty() ? by_name : !by_image.empty() ? by_image : of_all;
  return fitting.size() == 1 ? *fitting.begin() : Cleanup::kUnknown;
}

// Empty if crossplane would have removed it.
Grounds why_it_stays(const Process& client, const ObjectDetails& details) {
  if (details.is_network) {
    return because_if(!details.name.starts_with("crossplane-render-"), Ground::kNotRendersNetwork);
  }
  const Render recorded{client.has(ORPHAN_COMMAND_CUT) ? Command() : client.recorded_command()};
  switch (details.cleanup != Cleanup::kUnknown ? details.cleanup : cleanup_of(recorded, details)) {
    case Cleanup::kRemove:
      return {};
    case Cleanup::kStop:
      return because(Ground::kCleanupPolicy, "Stop");
    case Cleanup::kOrphan:
      return because(Ground::kCleanupPolicy, "Orphan");
    default:
      return because(Ground::kCleanupUnknown);
  }
}

bool asks_for_removal(const Config& config, const ObjectOrigin& origin) {
  const Reason reason = judge_object_at(config, origin, 0).reason;
  return reaps(reason) || reason == Reason::kDryRun;
}

}  // namespace

bool is_crossplane(const Process& client) {
  return program_name(client.recorded_command()) == "crossplane";
}

std::string functions_path(const Command& command) {
  return parse_arguments(command).last_operand;
}

Cleanup cleanup_of(const Render& render, const ObjectDetails& container) {
  if (const std::string label = value_in(container.labels, kCleanupLabel); !label.empty()) {
    return parse_cleanup(label, render.command);
  }
  // Newer versions run their own engine in a container too. It is no Function, and never stays.
  if (container.command == Command{"internal", "render"}) return Cleanup::kRemove;
  const Annotations overrides = parse_arguments(render.command).overrides;
  if (overrides.contains(kCleanupKey)) {
    return parse_cleanup(overrides.at(kCleanupKey), render.command);
  }
  if (!render.functions) return Cleanup::kUnknown;
  return cleanup_among(render, *render.functions, overrides, container);
}

std::optional<ObjectVerdict> would_have_stayed(const Config& config, const ObjectOrigin& origin,
                                               const ObjectDetails& details) {
  if (!is_crossplane(origin.lineage.front())) return std::nullopt;
  const Grounds why = why_it_stays(origin.lineage.front(), details);
  if (why.empty() || !asks_for_removal(config, origin)) return std::nullopt;
  Config without = config;
  std::erase_if(without.rules,
                [](const Rule& rule) { return rule.builtin && rule.name == kRuleName; });
  if (asks_for_removal(without, origin)) return std::nullopt;
  return ObjectVerdict{Reason::kReport, because(Ground::kCrossplaneWouldKeep) + why};
}

}  // namespace orphan::crossplane

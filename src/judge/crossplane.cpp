// A Function's annotations say whether its container is removed, stopped or left running. They are
// in a file that orphand does not read, so it goes by what they leave on the container and the
// command line. See docs/docker.md.

#include "orphan/judge/crossplane.h"

#include <algorithm>

#include "orphan/rules/rules.h"

namespace orphan {
namespace {

constexpr std::string_view kRuleName = "crossplane-render";
constexpr size_t kNone = std::string_view::npos;

// The Engine makes up names such as "eager_turing" and "eager_turing7". People go by the function,
// as in "function_kcl".
bool has_made_up_name(const ObjectDetails& details) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  std::string_view name = details.name;
  if (!name.empty() && name.back() >= '0' && name.back() <= '9') name.remove_suffix(1);
  const size_t gap = name.find_first_not_of(kLetters);
  if (gap == kNone || name[gap] != '_') return false;
  const std::string_view repository =
      std::string_view(details.image).substr(0, details.image.find('@'));
  const auto made_up = [&](std::string_view word) {
    return word.size() > 2 && word.find_first_not_of(kLetters) == kNone &&
           repository.find(word) == kNone;
  };
  return made_up(name.substr(0, gap)) && made_up(name.substr(gap + 1));
}

// -a and --function-annotations override the file.
bool asks_to_keep(std::string_view argument) {
  return argument.find("/runtime-docker-cleanup=Orphan") != kNone ||
         argument.find("/runtime-docker-cleanup=Stop") != kNone ||
         argument.find("/runtime-docker-name=") != kNone;
}

// Empty if there is none.
std::string sign_of_keeping(const Process& client, const ObjectDetails& details) {
  if (details.is_network) {
    return details.name.starts_with("crossplane-render-") ? ""
                                                          : "it is not the render's own network";
  }
  if (const std::string& policy = details.crossplane_cleanup; !policy.empty()) {
    if (policy == "Remove") return "";
    const bool known = policy == "Orphan" || policy == "Stop";
    return "its clean-up policy is " + (known ? policy : "not Remove");
  }
  const Command command = client.recorded_command();
  if (std::ranges::any_of(command, asks_to_keep)) return "the command line asks to keep containers";
  if (client.has(ORPHAN_COMMAND_CUT)) return "the command line was too long to be read in full";
  if (std::ranges::count(command, "beta") > 0) return "`beta render` only stops its containers";
  if (!has_made_up_name(details)) return "it was given a name, so that later renders can use it";
  // A version that does not catch the signal is killed by it.
  if (!client.ending().signal) return "crossplane caught the signal, and so had its own clean-up";
  return "";
}

bool is_the_rule(const Rule& rule) {
  return rule.builtin && rule.name == kRuleName;
}

bool asks_for_removal(Reason reason) {
  return reaps(reason) || reason == Reason::kDryRun;
}

}  // namespace

std::optional<ObjectVerdict> left_by_crossplane(const Config& config, const ObjectOrigin& origin,
                                                size_t index, const ObjectDetails& details) {
  if (index != 0 || origin.lineage.empty()) return std::nullopt;
  const Process& client = origin.lineage.front();
  if (program_name(client.recorded_command()) != "crossplane") return std::nullopt;
  const std::string sign = sign_of_keeping(client, details);
  if (sign.empty() || !asks_for_removal(judge_object_at(config, origin, 0).reason)) {
    return std::nullopt;
  }
  Config without = config;
  std::erase_if(without.rules, is_the_rule);
  if (asks_for_removal(judge_object_at(without, origin, 0).reason)) return std::nullopt;
  return ObjectVerdict{Reason::kReport, "crossplane might not have removed it: " + sign};
}

}  // namespace orphan

// Finds what is valid but unlikely to do what its author meant. docs/configuration.md lists them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "reader.h"

namespace orphan {

inline constexpr std::array<std::pair<std::string_view, Globs Rule::*>, 13> kPatternKeys = {{
    {"root", &Rule::root},
    {"process", &Rule::process},
    {"root_program", &Rule::root_program},
    {"program", &Rule::program},
    {"root_subcommand", &Rule::root_subcommand},
    {"subcommand", &Rule::subcommand},
    {"except", &Rule::except},
    {"cgroup", &Rule::cgroup},
    {"namespace", &Rule::pod_namespace},
    {"pod", &Rule::pod},
    {"container", &Rule::container},
    {"cwd", &Rule::cwd},
    {"device", &Rule::device},
}};

// Looks at the rules and patterns, once all files and flags have been read. A slip that can end in
// a reap goes into the draft's `slips`, and any other into its warnings.
void find_slips(Draft& draft);

// If the pattern of this key looks like a regular expression, a list or shell code. `where` is left
// empty. `others` are all the patterns that the key was given.
std::optional<ConfigWarning> pattern_slip(std::string_view key, std::string_view pattern,
                                          const Globs& others);

// What people mean by words that the configuration does not have. See intent.cpp.

// The action for which this is another word: keep for "spare", "ignore" or "do-not-kill".
std::optional<Action> action_meant(std::string_view word);

// Whether a rule's name reads as a wish to leave something alone.
bool name_says_keep(const Rule& rule);
// The same for its `reason`, which is a sentence and so must be plainer about it.
bool reason_says_keep(const Rule& rule);

// For an unknown key such as `keep` or `enforce`, whose nearest spelling would mislead. Else empty.
std::string cure_for_key(std::string_view key, bool in_rule);

}  // namespace orphan

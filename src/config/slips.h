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

}  // namespace orphan

// What `crossplane render` would have done with a Function's container, had it reached its own
// clean-up. Pure. See docs/docker.md.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "orphan/judge/object_judge.h"

namespace orphan::crossplane {

// One document of the Functions' file.
struct Function {
  std::string package;
  std::map<std::string, std::string> annotations = {};
};

// What a render was given.
struct Render {
  Command command;                                      // Whole, or else empty.
  std::optional<std::vector<Function>> functions = {};  // Empty if they could not be read.
};

bool is_crossplane(const Process& client);

// The argument that should be the Functions' file or folder. Empty if there is none.
std::string functions_path(const Command& command);

// From the container's label, or else the command line, or else the Functions.
Cleanup cleanup_of(const Render& render, const ObjectDetails& container);

// A verdict that only lists the object, if nothing but the built-in rule asks for its removal at
// the end of its client, and crossplane is not known to have been going to remove it.
std::optional<ObjectVerdict> would_have_stayed(const Config& config, const ObjectOrigin& origin,
                                               const ObjectDetails& details);

}  // namespace orphan::crossplane

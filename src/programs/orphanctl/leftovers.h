// What a command left, and how `run` tells people and programs of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "orphan/model/finding.h"

namespace orphan::ctl {

struct Leftover {
  Finding finding;
  std::optional<Root> launcher{};  // The process that forked it, if that is known.

  // It was not meant to stay, whether or not it could be reaped.
  bool is_leak() const;
};

struct Leftovers {
  Root command;
  std::vector<Leftover> all{};
  std::string trouble{};  // Why there may be more.

  bool leaked() const;
};

// Each of these masks secrets, and escapes for its own format.
std::string render_lines(const Leftovers& leftovers);
// Workflow commands of GitHub Actions.
std::string render_annotations(const Leftovers& leftovers);
std::string render_json_report(const Leftovers& leftovers);
std::string render_junit(const Leftovers& leftovers);

}  // namespace orphan::ctl

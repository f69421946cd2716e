// The text of `status`, `tree` and `why`.
#pragma once

#include <span>
#include <string>

#include "orphan/view/reply.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {

std::string render_status(const cli::Decoded& status, const cli::View& view);
std::string render_tree(std::span<const cli::Relative> processes, const cli::View& view);
std::string render_answer(const cli::Answer& answer, const cli::View& view);

// "until 2026-01-02 03:04:05 UTC (29m left)", from a reply's `paused_until`.
std::string describe_pause(const cli::Decoded& reply, WallTime now);

// The names under `features` in a status.
std::vector<std::string> feature_names(const cli::Decoded& status);

}  // namespace orphan::ctl

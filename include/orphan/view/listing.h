// The tables of `list`, `history` and `top`. Each has a NODE column if some row names a node, and
// pod columns if some row names a pod. With no rows there is only a heading.
#pragma once

#include <span>
#include <string>

#include "orphan/protocol/replies.h"
#include "orphan/view/wording.h"

namespace orphan::cli {

using Records = std::span<const Record* const>;

std::string render_list(Records records, const View& view);
std::string render_history(Records records, const View& view);
std::string render_top(std::span<const Received<Leaker>> leakers, const View& view);

// What to do about the zombies and stuck processes among them, a paragraph each; often empty.
std::string render_cures(Records records, const View& view);

}  // namespace orphan::cli

// The tables of `list`, `history` and `top`. Each has a NODE column if some row names a node, and
// pod columns if some row names a pod. With no rows there is only a heading.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "orphan/protocol/replies.h"
#include "orphan/protocol/request.h"
#include "orphan/view/wording.h"

namespace orphan::cli {

using Records = std::span<const Record* const>;

std::string render_list(Records records, const View& view);
std::string render_history(Records records, const View& view);
std::string render_top(std::span<const OnNode<Leaker>> leakers, const View& view,
                       Grouping by = Grouping::kProgram, bool live = false);

// Each orphan whose parent is among them, and shares its fate, is counted into that parent's row.
// Parents must come first.
std::vector<Record> one_for_each_tree(Records records);

// What to do about the zombies and stuck processes among them, a paragraph each; often empty.
std::string render_cures(Records records, const View& view);

}  // namespace orphan::cli

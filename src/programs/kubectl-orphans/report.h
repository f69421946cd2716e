// Merges the nodes' replies into one table or one JSON object.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "orphan/view/selection.h"
#include "orphan/view/wording.h"
#include "survey.h"

namespace orphan::plugin {

struct Unanswered {
  std::string node;
  std::string error;
};

struct Report {
  std::string text;
  std::vector<Unanswered> unanswered;
};

struct Format {
  bool json = false;
  cli::View view;
};

Report report_list(std::span<const NodeReply> replies, const cli::Selection& selection,
                   const Format& format);
// One row for each pair of root and program, summed over the nodes.
Report report_top(std::span<const NodeReply> replies, const Format& format);

}  // namespace orphan::plugin

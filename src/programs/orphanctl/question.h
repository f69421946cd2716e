// How the commands that act show their processes, and ask before they do.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "grammar.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {

// "2 processes", "1 process and 1 Docker object".
std::string count(const std::vector<Record>& records);
// "Keeping 2 processes:" and their table.
std::string section(std::string_view verb, const std::vector<Record>& records,
                    const cli::View& view);

// Shows `preview` on standard error and asks whether to reap `what`. All but a yes is an Error.
Result<> ask_to_reap(const std::string& preview, const std::string& what);

// --yes and --dry-run.
Arguments question_arguments();

}  // namespace orphan::ctl

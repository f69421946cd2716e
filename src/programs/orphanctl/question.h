// How the commands that act show their processes, and ask before they do.
#pragma once

#include <set>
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

// The same for `trees` numbered trees, of which a yes takes `offered`: that many processes. Returns
// the numbers that were agreed to, of which there is at least one.
Result<std::set<size_t>> ask_which(const std::string& preview, size_t processes,
                                   const std::set<size_t>& offered, size_t trees);
// "1 3-5", or "1,3". Each must be from 1 to `last`.
Result<std::set<size_t>> parse_numbers(std::string_view text, size_t last);
// Whether there is a terminal to ask on.
bool can_ask();

// --yes and --dry-run.
Arguments question_arguments();

}  // namespace orphan::ctl

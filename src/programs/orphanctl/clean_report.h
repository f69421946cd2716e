// What `clean` prints.
#pragma once

#include <string>

#include "clean_search.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {

// The table of what was found, the evidence, and what is left alone because it is in use.
std::string render_search(const Search& search, const cli::View& view);
// What reaping would recover or, once it is `done`, has recovered and has left.
std::string render_recovery(const Search& search, bool done, const cli::View& view);
std::string render_search_json(const Search& search);

}  // namespace orphan::ctl

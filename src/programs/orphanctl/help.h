// The text of --help, for 80 columns.
#pragma once

#include <string>

#include "grammar.h"

namespace orphan::ctl {

std::string help_text();
std::string help_text(const Subcommand& command);

}  // namespace orphan::ctl

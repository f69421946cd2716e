// Finds the files of a configuration, and those that look as if they were meant to be among them.
#pragma once

#include <string>
#include <vector>

#include "orphan/model/config_summary.h"
#include "orphan/sys/result.h"

namespace orphan {

// A link that leads nowhere is not absent: the rules behind it were meant to be in force.
bool absent(const std::string& path);

// conf.d/*.toml beside the main file, in byte order. Adds a slip for each file that is skipped
// and is not plainly a backup.
Result<std::vector<std::string>> find_drop_ins(const std::string& main_path,
                                               std::vector<ConfigWarning>& slips);

}  // namespace orphan

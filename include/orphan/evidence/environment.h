// A process's environment, as far as /proc shows it.
//
// Programs such as Redis, nginx, Perl and Chromium copy their environment to the heap and write a
// title over the original. /proc/PID/environ then shows the title, and says nothing of an opt-out.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "orphan/sys/proc_stat.h"

namespace orphan {

// Given the texts of /proc/PID/environ and /proc/PID/cmdline.
bool is_overwritten(std::string_view environment, std::string_view command, const ProcStat& stat);

// Looks for the copy in the process's own memory, and says whether that opts out. Empty if there is
// no copy, or the memory may not be read, or there is more than 1 GiB of it.
std::optional<bool> opts_out_in_memory(pid_t pid);

// Empty if it is not set.
std::string_view environment_value(std::string_view environment, std::string_view name);

}  // namespace orphan

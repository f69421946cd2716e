// What /proc tells of the things that a process waits for and writes to, beyond its descriptors.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "orphan/model/facts.h"
#include "orphan/sys/proc_reader.h"

namespace orphan {

// Fills in `timers` and `awaits_lock`, from the system call in which each thread is blocked. A
// relative timeout counts at its whole length. One that may not be read, as under Yama, counts as a
// minute. It clears `dies_of_term` for one in sigwait(), whose mask of signals /proc does not show.
void read_waits(pid_t pid, Facts& facts);

// Adds the files that are mapped for writing, from the text of /proc/PID/maps.
void add_mapped_files(std::string_view maps, Facts& facts);

// Fills in `ends_in_sleep`, from the text after `-c` or from a short script that the shell has
// open.
void read_script(const Process& process, ProcReader& reader, Facts& facts,
                 BootTime deadline = BootTime::max());
// Whether a shell that reaches the `sleep` in this script does nothing afterwards.
bool ends_in_sleep(std::string_view script);

// Fills in `cwd`, and the paths of the devices among its descriptors.
void read_paths(pid_t pid, Facts& facts);

}  // namespace orphan

// Between what the looks have shown and what the kernel's maps hold of it.
#pragma once

#include "orphan/judge/session.h"
#include "orphan/kernel/watch_table.h"
#include "orphan/model/usage.h"

namespace orphan {

// What the BPF programs should look out for in this member's subtree.
WatchTable::Watch watch_for(const Session& session, size_t member);

orphan_watch saved_form(const Usage& usage, Reason hold);
// The time in which no daemon looked does not count as idle.
Usage resumed_usage(const orphan_watch& saved, BootTime now);

}  // namespace orphan

// Readers of the values on the command line.
#pragma once

#include <sys/types.h>

#include <string>

#include "orphan/protocol/request.h"

namespace orphan::ctl {

Result<> read_pid(const std::string& text, Request& request);
// A pid, a Docker id or name, or with `ports` also ":PORT".
Result<> read_target(const std::string& text, bool ports, Request& request);
// ":PORT", or a path, which is made absolute and free of symbolic links.
Result<std::string> read_holding(const std::string& text);
Result<uid_t> read_user(const std::string& text);
Result<uint32_t> read_limit(const std::string& text);
// At least a millisecond.
Result<Duration> read_period(const std::string& text);
// A duration before `now`, "today", "yesterday", or a date, a time of today or both. It is local
// time unless it ends in Z or an offset. A date alone means the start of that day.
Result<WallTime> read_moment(const std::string& text, WallTime now);

}  // namespace orphan::ctl

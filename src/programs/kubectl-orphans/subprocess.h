// Runs a program and collects its output, within limits.
#pragma once

#include <string>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"
#include "orphan/sys/text.h"

namespace orphan::plugin {

// Where standard error goes. A login prompt must reach the user.
enum class Errors { kCollect, kShow };

// Its standard output. If it fails, the Error has the last line of its standard error.
// Several threads may call this at once.
Result<std::string> run_program(const Command& command, Duration timeout,
                                Errors errors = Errors::kCollect);

}  // namespace orphan::plugin

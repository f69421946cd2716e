// What `doctor` makes of the facts. Pure.
#pragma once

#include <string>
#include <vector>

#include "machine.h"
#include "orphan/model/status.h"
#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan::ctl {

enum class Level { kOk, kWarning, kFailure };

struct Check {
  std::string name;
  Level level = Level::kOk;
  std::string detail;
  std::string cure{};  // Empty only if all is well.
};

std::vector<Check> diagnose(const Machine& machine, const Result<Config>& config,
                            const Result<Status>& status, WallTime now);

// `orphand --user`, which needs nothing of the kernel and reads the user's own file.
bool is_users_daemon(const Result<Status>& status);

}  // namespace orphan::ctl

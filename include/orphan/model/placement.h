// Where a process runs, and what that place asks of orphand.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "orphan/model/policy.h"
#include "orphan/model/workload.h"

namespace orphan {

struct Placement {
  enum class Standing {
    kInScope,
    kUndecided,  // Not known yet: spared as `unknown`, and judged again until `stale_after`.
    kOptedOut,   // Spared as `opt-out`.
    kExcluded,   // Spared as `rule`.
  };

  Standing standing = Standing::kInScope;
  std::string evidence;          // Why, when it is not in scope.
  std::optional<Policy> policy;  // Wins over the configuration's and the rules'.
  std::optional<Workload> workload;

  bool operator==(const Placement&) const = default;
};

class Locator {
 public:
  virtual ~Locator() = default;
  // `cgroups` is the text of /proc/PID/cgroup. Never blocks, and any thread may call it.
  virtual Placement locate(std::string_view cgroups) const = 0;
};

}  // namespace orphan

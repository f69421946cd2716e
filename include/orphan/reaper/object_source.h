// Leftovers that are not processes, such as containers. An adapter supplies them through this.
#pragma once

#include <string_view>
#include <vector>

#include "orphan/model/finding.h"
#include "orphan/sys/result.h"

namespace orphan {

class ObjectSource {
 public:
  virtual ~ObjectSource() = default;

  // Any thread may call these two. `all` adds what successful programs left.
  virtual std::vector<Finding> findings(bool all) const = 0;
  // By name, id or the start of one. Only root finds another user's. ENOENT if there is none.
  virtual Result<Finding> find(std::string_view id_or_name, uid_t asker) const = 0;

  // Begins to remove it, in spite of a dry run or a pause. For the event loop's thread.
  virtual Result<Finding> reap(std::string_view id_or_name, uid_t asker) = 0;
};

}  // namespace orphan

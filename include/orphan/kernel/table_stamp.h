// Names the table that the last daemon used, in a file in the state directory.
//
// Pins outlast a daemon that went on with another table, as one does that is started with another
// --pin-dir. They then lack its `keep`s and verdicts, and nothing may be reaped on their word.
#pragma once

#include <cstdint>
#include <string>

#include "orphan/sys/result.h"

namespace orphan {

struct TableStamp {
  uint32_t pid_namespace = 0;
  uint64_t init_start_ns = 0;  // Namespace inodes are reused.
  uint32_t map_id = 0;

  Result<> save(const std::string& state_dir) const;
  // Whether a daemon has used another table in this namespace and boot.
  bool is_superseded(const std::string& state_dir) const;
};

}  // namespace orphan

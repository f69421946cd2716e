// Lets the answers about the status and the history run under `orphand --user`, which has no table
// in the kernel. They see which processes lived when the request came, and nothing more of them.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "orphan/control/process_source.h"
#include "orphan/evidence/proc_table.h"
#include "orphan/reaper/object_source.h"

namespace orphan {

class TableCopy {
 public:
  // On the event loop, before each request.
  void copy(ProcTable& table);
  // This must outlive it.
  std::unique_ptr<ProcessSource> new_source() const;
  static ObjectSource& no_objects();

 private:
  class Source;

  mutable std::mutex mutex_;
  std::vector<ProcessId> live_;  // Sorted.
};

}  // namespace orphan

// Reads files under /proc/PID without ever hanging the caller.
//
// Reading a command line or an environment takes the process's memory lock and may fault its pages
// in, so it can wait for as long as a dead NFS or FUSE server makes it. The reads therefore run on
// a thread, which is left behind if it gets stuck.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/sys/clock.h"

namespace orphan {

class ProcReader {
 public:
  struct Request {
    pid_t pid = 0;
    unsigned account = 0;  // Stuck threads are limited for each.
    const char* file = "";
    size_t limit = 0;
    int fd = -1;  // In place of `file`: the regular file of `limit` bytes that it has open there.
  };
  using Contents = std::vector<std::optional<std::string>>;

  // Past this many bytes in one call, each further file is read only up to kShortRead.
  static constexpr size_t kBudget = size_t{8} << 20;
  static constexpr size_t kShortRead = 1024;

  ProcReader();
  ProcReader(const ProcReader&) = delete;
  ProcReader& operator=(const ProcReader&) = delete;
  ~ProcReader();

  // Gives nullopt for a file that cannot be read, or not in time, or that the budget cut short.
  // `meanwhile` runs on the calling thread while the files are being read. At `deadline` it gives
  // up on all that is left.
  Contents read(std::vector<Request> requests, const std::function<void()>& meanwhile = {},
                BootTime deadline = BootTime::max());

  // For so many reads on the event loop. A mount that is slow, and never quite hangs, would
  // otherwise hold it for as long as each of its processes takes.
  static BootTime deadline_for(size_t reads) {
    return BootClock::now() + std::chrono::milliseconds(250) +
           reads * std::chrono::microseconds(100);
  }

 private:
  struct Worker;
  std::shared_ptr<Worker> worker_;
};

}  // namespace orphan

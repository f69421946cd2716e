// Reads what a running `crossplane render` was given: its command line and its Functions' file.
#pragma once

#include <sys/types.h>

#include <future>
#include <string>
#include <vector>

#include "orphan/judge/crossplane.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan::docker {

// Where a process's paths lead, and what it may read.
struct FileAccess {
  UniqueFd root;
  UniqueFd cwd;
  uid_t uid = 0;
  std::vector<gid_t> groups = {};
  bool reads_all = false;  // It is root, with the capability for that.
};

// `path` is a YAML file or a folder of them, of at most 1 MiB and 256 entries in all. This fails if
// the process could not have read it, if it has changed since `unchanged_since`, or if it holds
// anything but Functions. It blocks for as long as the file system does.
Result<std::vector<crossplane::Function>> read_functions(const FileAccess& access,
                                                         const std::string& path,
                                                         WallTime unchanged_since);

// Each read has a thread of its own, which is left behind if a file system hangs.
class RenderReader {
 public:
  using Reading = std::shared_future<crossplane::Render>;

  // `folder` is the client's in /proc. The result is not valid() if too many reads are under way.
  Reading start(const Process& client, UniqueFd folder, WallTime unchanged_since);
  static bool is_done(const Reading& reading);

 private:
  struct Pending {
    ProcessId client = 0;
    Account account = 0;
    Reading reading;
  };
  std::vector<Pending> pending_;
};

}  // namespace orphan::docker

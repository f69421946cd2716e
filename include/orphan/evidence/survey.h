// Finds what looks abandoned or forgotten now. See docs/clean.md.
//
// The daemon can watch an orphan for as long as the rules ask. A command that somebody is waiting
// for watches it for a second, asks its files when they were last used, and then asks the planner.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "orphan/evidence/proc_source.h"
#include "orphan/judge/use.h"
#include "orphan/model/finding.h"

namespace orphan {

// One process that is shown to somebody, and perhaps reaped.
struct Listed {
  Finding finding;
  ProcessId id = 0;  // This and the next are the ProcTable's. The finding's may be a daemon's.
  ProcessId parent = 0;
  Duration grace{0};
  bool dry_run = false;  // The configuration has it in dry run.

  // Only for `run`.
  std::optional<Root> launcher{};  // The process that forked it, if that is known.
  std::string test{};              // The test that started it, if its runner tells.
};
using ListedTree = std::vector<Listed>;  // Parents before their children.

// In the state `pending`.
Listed list_member(ProcSource& source, const Session& session, size_t member);

// What reaping this process by hand would do: it is first, and what lies below a spared process is
// left out. Each is `would-reap` or `spared`. Empty if it has ended.
ListedTree preview_order(ProcSource& source, const Config& config, ProcessId target);

// What a daemon has found among the processes that it tracks.
struct DaemonFindings {
  std::map<pid_t, Finding> abandoned;  // By their marks. Their use is judged here.
  std::set<pid_t> untracked;           // Those that may be judged from /proc.
};

struct Survey {
  std::vector<ListedTree> abandoned;
  std::vector<Listed> in_use;  // The tops of the trees that only their use saves.
  std::vector<ListedTree> forgotten;
};

// The table must have been scanned. Takes a second if there is anything to watch.
Survey survey(ProcSource& source, const Config& config, const std::optional<DaemonFindings>& daemon,
              bool with_forgotten);

// A helper can detach from the process that it serves, as a browser's crash handler does. In /proc
// it then looks like an orphan, and only a pair of sockets shows whose it is.
class SocketPairs {
 public:
  void add(const Facts& facts);
  // Whether it holds one of a pair whose other is not held by any process that was added.
  bool lead_elsewhere(const Facts& facts) const;

 private:
  std::set<uint64_t> ends_;
};

// The configuration under which /proc's evidence is judged. It is `thorough`, and since /proc does
// not show how a launcher ended, a rule that spares after some ending spares after any.
Config for_unknown_endings(Config config);

// The session of a launcher that has ended. Empty if nothing is left of it.
std::optional<Session> session_of(ProcSource& source, const Config& config, ProcessId launcher);

}  // namespace orphan

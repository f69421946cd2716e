// A reply of the daemon, as a client sees it. Names of states, reasons and signals stay text, so
// that a newer daemon's are shown too. No string here is safe to print as it is.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"
#include "orphan/sys/text.h"

namespace orphan::cli {

// What every process in a reply has.
struct Identity {
  std::string id;
  std::optional<pid_t> pid;
  std::optional<uid_t> uid;
  Command command;
  bool command_cut = false;
  std::string state;
  std::string reason;
};

// A root, an ancestor, or a line of `tree`.
struct Relative : Identity {
  std::string parent;
  bool redacted = false;
  bool ended = false;
  std::optional<WallTime> ended_at;
  std::optional<int> exit_code;
  std::string signal;
  bool out_of_memory = false;
};

// An orphan.
struct Record : Identity {
  std::string kind;
  std::string evidence;
  std::string rule;
  uint64_t rss_bytes = 0;
  std::optional<WallTime> started_at;
  std::optional<WallTime> time;
  std::string signal;
  bool zombie = false;
  std::optional<Relative> root;
  std::string pod_namespace;
  std::string pod;
  std::string container;
  struct Docker {
    std::string id;
    std::string name;
    std::string image;
  } object;

  std::string node;       // For a caller that asks several daemons to fill in.
  std::string_view json;  // This object in the text that was decoded.

  bool is_process() const { return kind.empty() || kind == "process"; }
};

// A line of `top`.
struct Leaker {
  std::string root;
  std::string program;
  uint64_t reaped = 0;
  uint64_t would_reap = 0;
  uint64_t sessions = 0;
  uint64_t rss_bytes = 0;
  std::optional<WallTime> last_time;
  Record example;

  std::string node;       // As in Record,
  std::string_view json;  // and likewise.
};

struct Answer {
  Record process;
  std::vector<Relative> ancestors;
  bool from_history = false;
};

struct Decoded {
  std::vector<Record> orphans;
  std::vector<Record> spared;
  std::vector<Leaker> programs;
  std::vector<Relative> processes;
  std::vector<Answer> answers;
  // Every other value that is not null or in an array, by its path, such as "lost.map_full".
  std::map<std::string, std::string, std::less<>> fields;

  std::string text(std::string_view path) const;  // Empty if absent.
  uint64_t number(std::string_view path) const;   // 0 if absent.
};

// In one pass, with no document tree. A refusal is an Error, with EBUSY if it says `busy`.
// The `json` members of the result point into `text`.
Result<Decoded> decode_reply(std::string_view text);

}  // namespace orphan::cli

// Who asked for what, as the kernel recorded it.
#pragma once

#include <string>
#include <vector>

#include "orphan/containers/abi.h"
#include "orphan/model/process.h"

namespace orphan::docker {

struct Request : orphan_docker_request {
  bool created() const { return outcome == ORPHAN_DOCKER_CREATED; }
  bool is_network() const { return kind == ORPHAN_DOCKER_NETWORK; }
  std::string_view object_id() const { return {id, sizeof(id)}; }
  Reason reason() const { return static_cast<Reason>(verdict); }

  BootTime asked_at() const { return BootTime(Duration(asked_ns)); }
  BootTime answered_at() const { return BootTime(Duration(answered_ns)); }
  BootTime judged_at() const { return BootTime(Duration(judged_ns)); }
};
static_assert(sizeof(Request) == sizeof(orphan_docker_request));

class Attributions {
 public:
  virtual ~Attributions() = default;

  // The client and then its ancestors. Empty if its record has gone.
  virtual std::vector<Process> lineage(ProcessId client) const = 0;
  // Empty once it has ended.
  virtual std::vector<std::string> cgroups(const Process& client) = 0;
  // Keeps the daemon's notes on a request that has its outcome.
  virtual void save(const Request& request) = 0;
  // Also lets go of the client's record.
  virtual void forget(const Request& request) = 0;
  // Asks to be told when the Engine next answers anybody.
  virtual void await_engine() = 0;
};

}  // namespace orphan::docker

// Loads the BPF program that watches the Engine's socket, and reads its maps.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orphan/containers/abi.h"
#include "orphan/containers/render_reader.h"
#include "orphan/kernel/tracker.h"
#include "orphan/sys/proc_reader.h"

struct docker_bpf;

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

// Who asked for what, as the kernel recorded it.
class Attributions {
 public:
  virtual ~Attributions() = default;

  // The client and then its ancestors. Empty if its record has gone.
  virtual std::vector<Process> lineage(ProcessId client) const = 0;
  // Empty once it has ended.
  virtual std::vector<std::string> cgroups(const Process& client) = 0;
  // Starts to read what a crossplane client was given. Not valid() once the client has ended.
  virtual RenderReader::Reading read_render(const Process& client, WallTime unchanged_since) = 0;
  // Keeps the daemon's notes on a request that has its outcome.
  virtual void save(const Request& request) = 0;
  // Also lets go of the client's record.
  virtual void forget(const Request& request) = 0;
  // Asks to be told when the Engine next answers anybody.
  virtual void await_engine() = 0;
};

class Hook : public Attributions {
 public:
  // Takes over from an earlier daemon's hook, if that watched the same path.
  static Result<std::unique_ptr<Hook>> attach(Tracker& tracker, Inspector& inspector,
                                              const std::string& socket);
  // Whether an earlier daemon left anything.
  static bool pinned(const Tracker& tracker);
  // Removes the pins and gives back every hold, unless they are a newer daemon's. No Hook may
  // exist.
  static void remove(Tracker& tracker, Inspector& inspector);

  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;
  ~Hook() override;

  // Again, if the pins have been removed.
  Result<> pin();

  // Watches whichever socket is at the path now, and those that later take its place.
  Result<> aim();

  int doorbell_fd() const;
  // The keys of requests that have changed; 0 answers await_engine().
  std::vector<uint64_t> drain_doorbell();
  std::optional<Request> find(uint64_t key) const;
  Result<std::vector<Request>> requests() const;
  uint64_t unrecorded() const { return state_->unrecorded; }
  // Gives back the holds on ended clients that no request owns, as after a crash in forget().
  void heal();

  std::vector<Process> lineage(ProcessId client) const override;
  std::vector<std::string> cgroups(const Process& client) override;
  RenderReader::Reading read_render(const Process& client, WallTime unchanged_since) override;
  void save(const Request& request) override;
  void forget(const Request& request) override;
  void await_engine() override;

 private:
  Hook(Tracker& tracker, Inspector& inspector, std::string socket)
      : tracker_(tracker), inspector_(inspector), socket_(std::move(socket)) {}
  bool reuse_pinned_maps();
  Result<> load();

  Tracker& tracker_;
  Inspector& inspector_;
  std::string socket_;
  docker_bpf* object_ = nullptr;
  volatile orphan_docker_state* state_ = nullptr;
  ring_buffer* doorbell_ = nullptr;
  std::vector<uint64_t> rung_;
  ProcReader reader_;
  RenderReader renders_;
};

}  // namespace orphan::docker

// Keeps a table of one node's pods up to date: one list, then watches.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "orphan/kube/api_client.h"
#include "orphan/kube/limits.h"
#include "orphan/kube/pod_table.h"
#include "orphan/sys/worker.h"

namespace orphan::kube {

struct WatchEvent;

// While the server is away the table keeps what was last known.
class PodWatch {
 public:
  PodWatch(const ApiServer& server, std::string node, const Limits& limits)
      : node_(std::move(node)), limits_(limits), client_(server) {}
  PodWatch(const PodWatch&) = delete;
  PodWatch& operator=(const PodWatch&) = delete;
  ~PodWatch();

  Result<> start();
  void stop();

  const PodTable& pods() const { return pods_; }

  struct Progress {
    bool listed = false;
    std::string problem;  // Why the table is not being kept up to date, if it is not.
  };
  Progress progress() const;

 private:
  void run();
  Result<> list();
  Result<> watch();
  Result<> apply(WatchEvent event);
  bool admit(const Pod& pod, size_t others);
  void set_problem(const std::string& problem);

  const std::string node_;
  const Limits limits_;
  ApiClient client_;
  PodTable pods_;

  // The thread's own.
  std::string version_;
  bool must_list_ = true;
  bool expired_ = false;
  bool warned_of_overflow_ = false;

  mutable std::mutex mutex_;
  Progress progress_;
  Worker worker_;
};

}  // namespace orphan::kube

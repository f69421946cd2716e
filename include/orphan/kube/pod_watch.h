// Keeps a table of one node's pods up to date: one list, then watches. While the server is away the
// table keeps what was last known. For the event loop's thread.
#pragma once

#include <string>

#include "orphan/kube/api_client.h"
#include "orphan/kube/backoff.h"
#include "orphan/kube/pod_json.h"
#include "orphan/kube/pod_table.h"

namespace orphan::kube {

class PodWatch {
 public:
  PodWatch(EventLoop& loop, const ApiServer& server, std::string node, const Limits& limits,
           PodTable& pods);

  bool listed() const { return listed_; }
  // Why the table is not being kept up to date, if it is not.
  const std::string& problem() const { return problem_; }

 private:
  void list();
  void watch();
  Result<> apply(WatchEvent event);
  bool admit(const Pod& pod, size_t others);
  void try_again(const HttpReply& reply, const std::string& problem);
  void set_problem(const std::string& problem);

  const std::string node_;
  const Limits limits_;
  PodTable& pods_;
  ApiClient client_;
  Backoff backoff_{limits_};
  Timer next_request_;

  std::string version_;
  bool listed_ = false;
  bool must_list_ = true;
  bool expired_ = false;
  bool warned_of_overflow_ = false;
  std::string problem_;
};

}  // namespace orphan::kube

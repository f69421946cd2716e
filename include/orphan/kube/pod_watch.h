// Keeps a table of one node's pods up to date: one list, then watches. While the server is away the
// table keeps what was last known. For the event loop's thread.
#pragma once

#include <string>
#include <string_view>

#include "orphan/kube/api_client.h"
#include "orphan/kube/limits.h"
#include "orphan/kube/placement.h"

namespace orphan::kube {

struct WatchEvent {
  enum class Type { kChanged, kDeleted, kBookmark, kError };

  Type type = Type::kError;
  Pod pod;
  std::string version;
  int error_status = 0;
  std::string error_message;
};

Result<Pod> parse_pod(std::string_view json);
Result<WatchEvent> parse_watch_event(std::string_view json);
// The resourceVersion of a list.
Result<std::string> parse_list_version(std::string_view json);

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

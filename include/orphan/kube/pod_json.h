// Reads the API server's JSON about pods.
#pragma once

#include <string>
#include <string_view>

#include "orphan/kube/placement.h"
#include "orphan/sys/result.h"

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

}  // namespace orphan::kube

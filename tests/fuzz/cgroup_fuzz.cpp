// The input is the text of /proc/PID/cgroup.
// Sources: src/kube/cgroup.cpp
#include <cstdint>
#include <cstdlib>

#include "orphan/kube/cgroup.h"

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

bool made_of(const std::string& text, const char* characters) {
  return text.find_first_not_of(characters) == std::string::npos;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace orphan::kube;
  using Kind = Location::Kind;
  const std::string text(reinterpret_cast<const char*>(data), size);
  const std::string own(32, 'e');

  const Location found = parse_cgroups(text);
  require(found.kind != Kind::kOwnContainer);
  require((found.kind == Kind::kContainer) == !found.container_id.empty());
  if (found.kind == Kind::kNode || found.kind == Kind::kUnclear) require(found.pod_uid.empty());
  if (found.kind == Kind::kContainer) {
    require(found.container_id.size() == 64 && made_of(found.container_id, "0123456789abcdef"));
    require(found.pod_uid.size() == 32 || found.pod_uid.size() == 36);
    require(made_of(found.pod_uid, "0123456789abcdef-"));
    require(text.find(found.container_id) != std::string::npos);
    // A hierarchy that the runtime leaves alone changes nothing.
    require(parse_cgroups("9:rdma:/\n" + text) == found);
  }
  // Knowing its own pod never makes the reader take a pod's process for the node's.
  require(parse_cgroups(text, own).kind != Kind::kNode || found.kind == Kind::kNode);
  return 0;
}

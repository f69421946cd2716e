#include "orphan/kube/pod_json.h"

#include "orphan/sys/foreign_json.h"

namespace orphan::kube {
namespace {

using nlohmann::json;

constexpr size_t kMaxContainerIds = 256;

// The bulk of a pod is in parts that we do not read, which are dropped as they are parsed.
json parse(std::string_view text) {
  const auto wanted = [](int /*depth*/, json::parse_event_t event, const json& parsed) {
    if (event != json::parse_event_t::key) return true;
    const auto& key = parsed.get_ref<const std::string&>();
    return key != "spec" && key != "managedFields";
  };
  return json::parse(text, wanted, /*allow_exceptions=*/false);
}

void add_containers(const json& statuses, Pod& pod) {
  if (!statuses.is_array()) return;
  for (const json& status : statuses) {
    const json& previous = member_of(member_of(status, "lastState"), "terminated");
    for (const std::string& url :
         {text_of(status, "containerID"), text_of(previous, "containerID")}) {
      if (url.empty() || pod.containers.size() >= kMaxContainerIds) continue;
      pod.containers[url.substr(url.rfind('/') + 1)] = text_of(status, "name");  // RUNTIME://ID
    }
  }
}

Result<Pod> read_pod(const json& object) {
  const json& metadata = member_of(object, "metadata");
  const json& annotations = member_of(metadata, "annotations");
  Pod pod;
  pod.uid = text_of(metadata, "uid");
  pod.pod_namespace = text_of(metadata, "namespace");
  pod.name = text_of(metadata, "name");
  if (pod.uid.empty() || pod.pod_namespace.empty() || pod.name.empty()) {
    return Error{"the reply has a pod that is not valid JSON or lacks a uid, namespace or name"};
  }
  pod.static_uid = text_of(annotations, "kubernetes.io/config.mirror");
  if (annotations.contains(kPolicyAnnotation)) pod.policy = text_of(annotations, kPolicyAnnotation);
  for (const char* kind :
       {"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"}) {
    add_containers(member_of(member_of(object, "status"), kind), pod);
  }
  return pod;
}

Result<std::string> read_version(const json& object) {
  std::string version = text_of(member_of(object, "metadata"), "resourceVersion");
  if (version.empty()) return Error{"the reply is not valid JSON or lacks a resourceVersion"};
  return version;
}

}  // namespace

Result<Pod> parse_pod(std::string_view json) {
  return read_pod(parse(json));
}

Result<std::string> parse_list_version(std::string_view json) {
  return read_version(parse(json));
}

Result<WatchEvent> parse_watch_event(std::string_view line) {
  const json parsed = parse(line);
  const json& object = member_of(parsed, "object");
  const std::string type = text_of(parsed, "type");
  WatchEvent event;
  if (type == "ERROR") {
    const json& code = member_of(object, "code");
    event.error_status = code.is_number_integer() ? code.get<int>() : 0;
    event.error_message = text_of(object, "message");
    return event;
  }
  auto version = read_version(object);
  if (!version) return version.error();
  event.version = std::move(*version);
  if (type == "BOOKMARK") {
    event.type = WatchEvent::Type::kBookmark;
    return event;
  }
  if (type != "ADDED" && type != "MODIFIED" && type != "DELETED") {
    return Error{"the watch sent an event of the unknown type '" + type + "'"};
  }
  auto pod = read_pod(object);
  if (!pod) return pod.error();
  event.type = type == "DELETED" ? WatchEvent::Type::kDeleted : WatchEvent::Type::kChanged;
  event.pod = std::move(*pod);
  return event;
}

}  // namespace orphan::kube

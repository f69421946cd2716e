#include "orphan/kube/pod_json.h"

#include <nlohmann/json.hpp>

namespace orphan::kube {
namespace {

using nlohmann::json;

// Longer than any name that Kubernetes allows. It bounds what a pod costs to remember.
constexpr size_t kMaxText = 320;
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

// Null if it is absent, or if `object` is not one.
const json& member(const json& object, std::string_view key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string text(const json& object, std::string_view key) {
  const json& value = member(object, key);
  return value.is_string() ? value.get_ref<const std::string&>().substr(0, kMaxText) : "";
}

void add_containers(const json& statuses, Pod& pod) {
  if (!statuses.is_array()) return;
  for (const json& status : statuses) {
    const json& previous = member(member(status, "lastState"), "terminated");
    for (const std::string& url : {text(status, "containerID"), text(previous, "containerID")}) {
      if (url.empty() || pod.containers.size() >= kMaxContainerIds) continue;
      pod.containers[url.substr(url.rfind('/') + 1)] = text(status, "name");  // RUNTIME://ID
    }
  }
}

Result<Pod> read_pod(const json& object) {
  const json& metadata = member(object, "metadata");
  const json& annotations = member(metadata, "annotations");
  Pod pod;
  pod.uid = text(metadata, "uid");
  pod.pod_namespace = text(metadata, "namespace");
  pod.name = text(metadata, "name");
  if (pod.uid.empty() || pod.pod_namespace.empty() || pod.name.empty()) {
    return Error{"the reply has a pod that is not valid JSON or lacks a uid, namespace or name"};
  }
  pod.static_uid = text(annotations, "kubernetes.io/config.mirror");
  if (annotations.contains(kPolicyAnnotation)) pod.policy = text(annotations, kPolicyAnnotation);
  for (const char* kind :
       {"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"}) {
    add_containers(member(member(object, "status"), kind), pod);
  }
  return pod;
}

Result<std::string> read_version(const json& object) {
  std::string version = text(member(object, "metadata"), "resourceVersion");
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
  const json& object = member(parsed, "object");
  const std::string type = text(parsed, "type");
  WatchEvent event;
  if (type == "ERROR") {
    const json& code = member(object, "code");
    event.error_status = code.is_number_integer() ? code.get<int>() : 0;
    event.error_message = text(object, "message");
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

std::string parse_refusal(std::string_view body) {
  std::string message = text(parse(body), "message");
  if (!message.empty()) return message;
  return std::string(body.substr(0, std::min(body.find('\n'), kMaxText)));
}

}  // namespace orphan::kube

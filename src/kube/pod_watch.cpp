#include "orphan/kube/pod_watch.h"

#include <algorithm>
#include <memory>

#include "orphan/sys/foreign_json.h"
#include "orphan/sys/json_splitter.h"
#include "orphan/sys/log.h"

namespace orphan::kube {
namespace {

using nlohmann::json;

constexpr int kGone = 410;
constexpr int kVersionTooNew = 504;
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
  const json& grace = member_of(metadata, "deletionGracePeriodSeconds");
  pod.in_grace_period = grace.is_number() && grace > 0;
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

// Finished pods have no processes, and a node that runs Jobs can have thousands of them.
HttpRequest pods_of(const std::string& node, const std::shared_ptr<JsonSplitter>& splitter) {
  return {.url = "/api/v1/pods",
          .query = {{"fieldSelector",
                     "spec.nodeName=" + node + ",status.phase!=Succeeded,status.phase!=Failed"}},
          .on_data = [splitter](std::string_view data) { return splitter->feed(data); }};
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

PodWatch::PodWatch(EventLoop& loop, const ApiServer& server, std::string node, const Limits& limits,
                   PodTable& pods)
    : node_(std::move(node)),
      limits_(limits),
      pods_(pods),
      client_(loop, server),
      next_request_(loop, Urgency::kNormal, [this] { must_list_ ? list() : watch(); }) {
  next_request_.fire_after(Duration(0));
}

void PodWatch::list() {
  const auto pods = std::make_shared<PodTable::Pods>();
  const auto take = [this, pods](std::string_view json) -> Result<> {
    const auto pod = parse_pod(json);
    if (!pod) return pod.error();
    if (admit(*pod, pods->size())) (*pods)[pod->uid] = *pod;
    return {};
  };
  const auto splitter = std::make_shared<JsonSplitter>(2, limits_.pod_bytes, take);
  HttpRequest request = pods_of(node_, splitter);
  // With a version the server answers from its cache and leaves etcd alone. The last one seen
  // keeps a server that lags behind from bringing back an old annotation.
  request.query["resourceVersion"] = version_.empty() ? "0" : version_;
  request.query["resourceVersionMatch"] = "NotOlderThan";
  request.silence = limits_.request_timeout;

  client_.send(std::move(request), [this, pods, splitter](const HttpReply& reply) {
    // After etcd is restored from a backup, our version is one that the server has yet to reach.
    if (reply.status == kGone || reply.status == kVersionTooNew) version_.clear();
    const auto version =
        reply.problem.empty() ? parse_list_version(splitter->envelope()) : Error{reply.problem};
    if (!version) return try_again(reply, "cannot list pods: " + version.error().message);
    version_ = *version;
    listed_ = true;
    pods_.replace(std::move(*pods));
    watch();
  });
}

void PodWatch::watch() {
  const auto take = [this](std::string_view json) -> Result<> {
    auto event = parse_watch_event(json);
    return event ? apply(std::move(*event)) : event.error();
  };
  const auto length = std::chrono::duration_cast<std::chrono::seconds>(
      random_between(limits_.watch_length, 2 * limits_.watch_length));
  HttpRequest request = pods_of(node_, std::make_shared<JsonSplitter>(0, limits_.pod_bytes, take));
  request.query.insert({{"watch", "true"},
                        {"allowWatchBookmarks", "true"},
                        {"resourceVersion", version_},
                        {"timeoutSeconds", std::to_string(length.count())}});
  request.silence = length + limits_.request_timeout;
  request.on_accepted = [this] { set_problem({}); };

  expired_ = false;
  client_.send(std::move(request), [this, began = BootClock::now()](const HttpReply& reply) {
    expired_ |= reply.status == kGone;
    // After a broken connection the watch resumes where it was, which costs the server least.
    must_list_ = expired_ || reply.status == kVersionTooNew ||
                 (reply.accepted() && reply.failure == HttpReply::Failure::kUnusable);
    // Only a watch that lasted shows a healthy server. One that ends at once, however politely,
    // must not turn this into a busy loop.
    if (!must_list_ && BootClock::now() - began >= limits_.longest_retry) backoff_.reset();
    try_again(reply,
              expired_ || reply.problem.empty() ? "" : "cannot watch pods: " + reply.problem);
  });
}

void PodWatch::try_again(const HttpReply& reply, const std::string& problem) {
  if (!problem.empty()) set_problem(problem);
  next_request_.fire_after(std::max(backoff_.next(), wait_asked_by(reply, limits_)));
}

Result<> PodWatch::apply(WatchEvent event) {
  switch (event.type) {
    case WatchEvent::Type::kError:
      expired_ = event.error_status == kGone;
      return Error{fmt::format("HTTP {}: {}", event.error_status, event.error_message)};
    case WatchEvent::Type::kChanged:
      if (admit(event.pod, pods_.pods().contains(event.pod.uid) ? 0 : pods_.pods().size())) {
        pods_.put(event.pod);
      }
      break;
    case WatchEvent::Type::kDeleted:
      pods_.remove(event.pod.uid);
      break;
    case WatchEvent::Type::kBookmark:
      break;
  }
  version_ = std::move(event.version);
  return {};
}

bool PodWatch::admit(const Pod& pod, size_t others) {
  if (others >= limits_.pods) {
    if (!std::exchange(warned_of_overflow_, true)) {
      log::warning("node {} has more than {} pods; processes in the others are spared", node_,
                   limits_.pods);
    }
    return false;
  }
  if (pod.policy && !valid_policy_annotation(*pod.policy)) {
    const auto before = pods_.pods().find(pod.uid);
    if (before == pods_.pods().end() || before->second.policy != pod.policy) {
      log::warning(
          "pod {}/{} is spared: its {} is '{}', not off, careful, standard, thorough or everything",
          pod.pod_namespace, pod.name, kPolicyAnnotation, *pod.policy);
    }
  }
  return true;
}

void PodWatch::set_problem(const std::string& problem) {
  if (std::exchange(problem_, problem) == problem) return;
  if (problem.empty()) {
    log::info("watching the pods of node {} again", node_);
  } else {
    log::warning("{}; retrying, and sparing pods that are not known", problem);
  }
}

}  // namespace orphan::kube

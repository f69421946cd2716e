#include "orphan/kube/pod_watch.h"

#include "orphan/kube/backoff.h"
#include "orphan/kube/json_splitter.h"
#include "orphan/kube/placement.h"
#include "orphan/kube/pod_json.h"
#include "orphan/sys/log.h"

namespace orphan::kube {
namespace {

constexpr int kGone = 410;
constexpr int kVersionTooNew = 504;

// Finished pods have no processes, and a node that runs Jobs can have thousands of them.
ApiRequest pods_of(const std::string& node) {
  ApiRequest request;
  request.path = "/api/v1/pods";
  request.query.emplace("fieldSelector",
                        "spec.nodeName=" + node + ",status.phase!=Succeeded,status.phase!=Failed");
  return request;
}

struct Streamed {
  ApiReply reply;
  bool unusable = false;  // The connection was sound, but what came over it was not.
};

Streamed stream(ApiClient& client, ApiRequest request, JsonSplitter& splitter) {
  Result<> fed;
  request.on_data = [&](std::string_view data) {
    fed = splitter.feed(data);
    return static_cast<bool>(fed);
  };
  Streamed streamed{client.send(request), !fed};
  if (!fed) streamed.reply.problem = fed.error().message;
  return streamed;
}

}  // namespace

PodWatch::~PodWatch() {
  stop();
}

Result<> PodWatch::start() {
  return worker_.start("pod-watch", [this] { run(); });
}

void PodWatch::stop() {
  worker_.ask_to_stop();
  client_.cancel();
  worker_.join();
}

PodWatch::Progress PodWatch::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void PodWatch::run() {
  Backoff backoff(limits_);
  do {
    Result<> outcome = must_list_ ? list() : Result<>();
    const BootTime began = BootClock::now();
    if (outcome) outcome = watch();
    if (worker_.stopping()) return;
    if (!outcome) set_problem(outcome.error().message);
    // Only a watch that lasted shows a healthy server. One that ends at once, however politely,
    // must not turn this into a busy loop.
    if (!must_list_ && BootClock::now() - began >= limits_.longest_retry) backoff.reset();
  } while (worker_.sleep(backoff.next()));
}

Result<> PodWatch::list() {
  // With a version the server answers from its cache and leaves etcd alone. The last one seen
  // keeps a server that lags behind from bringing back an old annotation.
  ApiRequest request = pods_of(node_);
  request.query.emplace("resourceVersion", version_.empty() ? "0" : version_);
  request.query.emplace("resourceVersionMatch", "NotOlderThan");
  request.silence = limits_.request_timeout;

  PodTable::Pods pods;
  JsonSplitter splitter(2, limits_.pod_bytes, [&](std::string_view json) -> Result<> {
    auto pod = parse_pod(json);
    if (!pod) return pod.error();
    if (admit(*pod, pods.size())) pods[pod->uid] = std::make_shared<const Pod>(*pod);
    return {};
  });
  const ApiReply reply = stream(client_, request, splitter).reply;
  // After etcd is restored from a backup, our version is one that the server has yet to reach.
  if (reply.status == kGone || reply.status == kVersionTooNew) version_.clear();
  if (!reply.problem.empty()) return Error{"cannot list pods: " + reply.problem};
  auto version = parse_list_version(splitter.envelope());
  if (!version) return Error{"cannot list pods: " + version.error().message};

  version_ = std::move(*version);
  must_list_ = false;
  pods_.replace(std::move(pods));
  const std::lock_guard lock(mutex_);
  progress_.listed = true;
  return {};
}

Result<> PodWatch::watch() {
  const auto length = std::chrono::duration_cast<std::chrono::seconds>(
      random_between(limits_.watch_length, 2 * limits_.watch_length));
  ApiRequest request = pods_of(node_);
  request.query.insert({{"watch", "true"},
                        {"allowWatchBookmarks", "true"},
                        {"resourceVersion", version_},
                        {"timeoutSeconds", std::to_string(length.count())}});
  request.silence = length + limits_.request_timeout;
  request.on_accepted = [this] { set_problem({}); };

  expired_ = false;
  JsonSplitter splitter(0, limits_.pod_bytes, [this](std::string_view json) -> Result<> {
    auto event = parse_watch_event(json);
    return event ? apply(std::move(*event)) : event.error();
  });
  const auto [reply, unusable] = stream(client_, request, splitter);
  expired_ |= reply.status == kGone;
  // After a broken connection the watch resumes where it was, which costs the server least.
  must_list_ = unusable || expired_ || reply.status == kVersionTooNew;
  if (expired_ || reply.problem.empty()) return {};
  return Error{"cannot watch pods: " + reply.problem};
}

Result<> PodWatch::apply(WatchEvent event) {
  switch (event.type) {
    case WatchEvent::Type::kError:
      expired_ = event.error_status == kGone;
      return Error{fmt::format("HTTP {}: {}", event.error_status, event.error_message)};
    case WatchEvent::Type::kChanged:
      if (admit(event.pod, pods_.find(event.pod.uid) ? 0 : pods_.size())) {
        pods_.put(std::make_shared<const Pod>(std::move(event.pod)));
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
    const auto before = pods_.find(pod.uid);
    if (!before || before->policy != pod.policy) {
      log::warning(
          "pod {}/{} is spared: its {} is '{}', not off, careful, standard, thorough or everything",
          pod.pod_namespace, pod.name, kPolicyAnnotation, *pod.policy);
    }
  }
  return true;
}

void PodWatch::set_problem(const std::string& problem) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(progress_.problem, problem) == problem) return;
  }
  if (problem.empty()) {
    log::info("watching the pods of node {} again", node_);
  } else {
    log::warning("{}; retrying, and sparing pods that are not known", problem);
  }
}

}  // namespace orphan::kube

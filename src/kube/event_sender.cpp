#include "orphan/kube/event_sender.h"

#include "orphan/kube/backoff.h"
#include "orphan/sys/log.h"

namespace orphan::kube {
namespace {

// An earlier attempt arrived, though its reply did not.
constexpr int kAlreadyExists = 409;

// No answer, a token that is being replaced, or a server that is busy or broken.
bool worth_retrying(int status) {
  return status == 0 || status == 401 || status == 429 || status >= 500;
}

}  // namespace

EventSender::~EventSender() {
  stop();
}

Result<> EventSender::start() {
  return worker_.start("pod-events", [this] {
    while (worker_.wait_for_wake()) {
      while (const auto event = next()) deliver(*event);
    }
  });
}

void EventSender::stop() {
  worker_.ask_to_stop();
  client_.cancel();
  worker_.join();
}

void EventSender::submit(PodEvent event) {
  const std::lock_guard lock(mutex_);
  if (queue_.size() >= limits_.queued_events) {
    ++totals_.failed;
    return;
  }
  const auto skipped = limiter_.admit(event.workload.pod_uid, BootClock::now());
  if (!skipped) {
    ++totals_.limited;
    return;
  }
  event.skipped = *skipped;
  queue_.push_back(std::move(event));
  worker_.wake();
}

EventSender::Totals EventSender::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

std::optional<PodEvent> EventSender::next() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty() || worker_.stopping()) return std::nullopt;
  PodEvent event = std::move(queue_.front());
  queue_.pop_front();
  return event;
}

void EventSender::deliver(const PodEvent& event) {
  ApiRequest request;
  request.path = "/api/v1/namespaces/" + event.workload.pod_namespace + "/events";
  request.body = event_json(event, node_);
  request.silence = limits_.request_timeout;

  Backoff backoff(limits_);
  bool stored = false;
  for (int attempt = 1;; ++attempt) {
    const ApiReply reply = client_.send(request);
    if (worker_.stopping()) return;
    stored = reply.status / 100 == 2 || reply.status == kAlreadyExists;
    note_attempt(stored ? "" : "cannot create an Event: " + reply.problem);
    if (stored || !worth_retrying(reply.status) || attempt >= limits_.event_attempts) break;
    if (!worker_.sleep(backoff.next())) return;
  }
  const std::lock_guard lock(mutex_);
  ++(stored ? totals_.sent : totals_.failed);
}

void EventSender::note_attempt(const std::string& problem) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(totals_.problem, problem) == problem) return;
  }
  if (!problem.empty()) log::warning("{}", problem);
}

}  // namespace orphan::kube

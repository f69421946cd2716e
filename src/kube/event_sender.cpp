#include "orphan/kube/event_sender.h"

#include <algorithm>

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

EventSender::EventSender(EventLoop& loop, const ApiServer& server, std::string node,
                         const Limits& limits)
    : node_(std::move(node)),
      limits_(limits),
      client_(loop, server),
      next_attempt_(loop, Urgency::kBackground, [this] { attempt(); }) {}

void EventSender::submit(PodEvent event) {
  if (queue_.size() > limits_.queued_events) {
    ++failed_;
  } else if (const auto skipped = limiter_.admit(event.workload.pod_uid, BootClock::now())) {
    event.skipped = *skipped;
    if (queue_.empty()) attempt_after(Duration(0));
    queue_.push_back(std::move(event));
  } else {
    ++limited_;
  }
}

std::string EventSender::summary() const {
  return fmt::format("Events: {} sent, {} rate-limited, {} failed{}", sent_, limited_, failed_,
                     problem_.empty() ? "" : "; " + printable(problem_));
}

void EventSender::attempt_after(Duration wait) {
  next_attempt_.fire_after(std::max(wait, not_before_ - BootClock::now()));
}

void EventSender::attempt() {
  const PodEvent& event = queue_.front();
  client_.send({.method = "POST",
                .url = "/api/v1/namespaces/" + event.workload.pod_namespace + "/events",
                .headers = {"Content-Type: application/json"},
                .body = event_json(event, node_),
                .silence = limits_.request_timeout},
               [this](const HttpReply& reply) { attempted(reply); });
}

void EventSender::attempted(const HttpReply& reply) {
  const bool stored = reply.accepted() || reply.status == kAlreadyExists;
  const std::string problem = stored ? "" : "cannot create an Event: " + reply.problem;
  if (std::exchange(problem_, problem) != problem && !stored) log::warning("{}", problem);
  not_before_ = BootClock::now() + wait_asked_by(reply, limits_);
  if (worth_retrying(reply.status) && ++attempts_ < limits_.event_attempts) {
    return attempt_after(backoff_.next());
  }
  ++(stored ? sent_ : failed_);
  attempts_ = 0;
  backoff_.reset();
  queue_.pop_front();
  if (!queue_.empty()) attempt_after(Duration(0));
}

}  // namespace orphan::kube

// How each request is answered. A file of answers ends with the routes to them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "orphan/control/request_handler.h"

namespace orphan {

// A request on its way through a worker's thread.
struct Job {
  const Request& request;
  const Peer& peer;
  const Config& config;
  const Status& status;  // Only for `status`: what the event loop knew when the request came.
  const DaemonControls& daemon;
  ProcessSource& processes;
  HistoryReader& history;
};

struct Response {
  Response(std::string text, std::function<Result<>(DaemonControls&)> then = {})
      : text(std::move(text)), then(std::move(then)) {}

  std::string text;
  // Runs on the event loop before the text is sent. An Error is sent in place of the text.
  std::function<Result<>(DaemonControls&)> then;
};

// It has one of the two functions.
struct Route {
  Verb verb;
  // For anybody, on a worker's thread. It is for PeerView to limit what the peer sees and touches.
  Result<Response> (*answer)(const Job&) = nullptr;
  // Only for root outside containers, at once on the event loop.
  Result<std::string> (*administer)(const Request&, DaemonControls&) = nullptr;
  bool spares = false;  // It overtakes the requests that do not.
};

std::span<const Route> action_routes();
std::span<const Route> clean_routes();
std::span<const Route> daemon_routes();
std::span<const Route> history_routes();
std::span<const Route> lineage_routes();

// Fills in the counts of `status`, for one user or for all.
Result<> count_processes(const ProcessSource& processes, std::optional<uid_t> user, Status& status);

}  // namespace orphan

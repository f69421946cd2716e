// The processes, the external objects and the history as one peer may see them. Every finding in a
// reply comes from here, redacted and with its secrets masked.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "orphan/control/table_snapshot.h"
#include "routes.h"
#include "viewer.h"

namespace orphan {

// An index is that of an entry in table().
class PeerView {
 public:
  static Result<PeerView> open(const Job& job);

  const Viewer& viewer() const { return viewer_; }
  // Everybody's processes, not redacted.
  const TableSnapshot& table() const { return table_; }
  // The peer's own entry, or kNobody.
  size_t peer() const { return peer_; }

  // Empty unless it still runs and the viewer may see it.
  std::optional<ProcessSource::Glance> glance(size_t index) const;
  // A live process that the viewer may see, by their pid for it. ESRCH if there is none.
  Result<size_t> find(pid_t pid) const;
  // Visits, in order, those that still run and that the viewer may see.
  void describe(std::span<const size_t> indices, const std::function<void(size_t, Finding)>& visit);
  // The same, with what each holds, for as many as can be read in a few seconds.
  void describe_with_holds(std::span<const size_t> indices,
                           const std::function<void(size_t, Finding)>& visit);
  // Gives a finding the verdict that this very request brings about.
  void restate(Finding& finding, State state, Reason reason, std::string_view evidence);
  std::string redact(std::string_view evidence);

  Result<Finding> find_object(const std::string& name);
  void for_each_object(bool all, const std::function<void(Finding)>& visit);
  // Oldest first, and no further back than the request's `since`.
  Result<> for_each_past(const std::function<void(Finding)>& visit);

 private:
  PeerView(const Job& job, TableSnapshot table) : job_(job), table_(std::move(table)) {}
  Result<> identify_peer();
  Viewpoint viewpoint() const { return viewer_.container.value_or(job_.processes.home()); }
  bool visible(const std::optional<ProcessSource::Glance>& glance) const;
  Finding describe(size_t index, const ProcessSource::Glance& glance);
  Finding redacted(Finding finding);
  pid_t own_pid(pid_t pid);

  const Job& job_;
  TableSnapshot table_;
  Viewer viewer_;
  size_t peer_ = TableSnapshot::kNobody;
  std::optional<std::unordered_map<pid_t, pid_t>> own_pids_;  // By the daemon's pid.
  size_t long_command_bytes_ = 0;                             // Shown so far.
};

// For a Route whose answer needs a view.
template <Result<Response> (*kAnswer)(const Job&, PeerView&)>
Result<Response> with_view(const Job& job) {
  auto view = PeerView::open(job);
  return view ? kAnswer(job, *view) : view.error();
}

// Once a reply has grown long, its further command lines are cut to this.
constexpr size_t kShortCommandBytes = 256;

}  // namespace orphan

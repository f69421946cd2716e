// The processes, the external objects and the history as one peer may see them. Every finding in a
// reply comes from here, redacted and with its arguments masked.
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
  // Its table is empty until one of the next three has filled it, which voids all earlier indices.
  static Result<PeerView> open(const Job& job);
  Result<> load_all();
  void load_family(ProcessId id, bool with_descendants);
  // The same for a live process that the viewer may see, by their pid for it. Returns as find().
  Result<size_t> load_family_of(pid_t pid, bool with_descendants);

  const Viewer& viewer() const { return viewer_; }
  // Everybody's processes, not redacted.
  const TableSnapshot& table() const { return table_; }
  // The process that connected, if it is tracked and still runs.
  std::optional<Process> peer() const;

  // Empty unless it still runs and the viewer may see it.
  std::optional<ProcessSource::QuickLook> quick_look(size_t index) const;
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

  // What forbids a signal to one that has been described. See Relative::protection.
  std::string_view protection(size_t index) const;

  Result<Finding> find_object(const std::string& name);
  void for_each_object(bool all, const std::function<void(Finding)>& visit);
  // Oldest first, within the request's period. Returns as HistoryReader::read(). `newest` and `pid`
  // only save work, so a caller that needs them to hold checks them again.
  Result<uint64_t> for_each_past(const std::function<void(Finding)>& visit, size_t newest = 0,
                                 std::optional<pid_t> pid = {});

 private:
  explicit PeerView(const Job& job) : job_(job), table_(job.processes) {}
  Result<> identify_peer();
  Viewpoint viewpoint() const { return viewer_.container.value_or(job_.processes.home()); }
  bool visible(const std::optional<ProcessSource::QuickLook>& quick_look) const;
  Finding describe(size_t index, const ProcessSource::QuickLook& quick_look);
  Finding redacted(Finding finding, Audience audience = Audience::kOwner);
  bool may_inspect(size_t index) const;
  pid_t own_pid(pid_t pid);

  const Job& job_;
  TableSnapshot table_;
  Viewer viewer_;
  std::unordered_map<pid_t, pid_t> own_pids_;  // By the daemon's pid.
  std::unordered_map<ProcessId, Placement::Standing> out_of_scope_;
  size_t long_command_bytes_ = 0;  // Shown so far.
};

// For a Route whose answer loads what it needs,
template <Result<Response> (*kAnswer)(const Job&, PeerView&)>
Result<Response> with_viewer(const Job& job) {
  auto view = PeerView::open(job);
  return view ? kAnswer(job, *view) : view.error();
}

// and for one that needs the whole table.
template <Result<Response> (*kAnswer)(const Job&, PeerView&)>
Result<Response> with_view(const Job& job) {
  auto view = PeerView::open(job);
  const Result<> loaded = view ? view->load_all() : view.error();
  return loaded ? kAnswer(job, *view) : loaded.error();
}

// Once a reply has grown long, its further command lines are cut to this.
constexpr size_t kShortCommandBytes = 256;

}  // namespace orphan

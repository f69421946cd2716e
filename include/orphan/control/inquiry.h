// The answers to requests that read the table or the history. They can take long, so they are
// worked out on a thread of their own. docs/protocol.md gives each reply.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "orphan/control/server.h"
#include "orphan/control/table_snapshot.h"
#include "orphan/control/viewer.h"
#include "orphan/evidence/collector.h"
#include "orphan/protocol/request.h"
#include "orphan/reaper/object_source.h"
#include "orphan/telemetry/metrics.h"

namespace orphan {

// What one such thread works with.
struct InquiryTools {
  const ProcessTable& table;
  const VerdictNotes& notes;
  Inspector& inspector;
  FactReader& finder;
  Viewpoint home;  // The daemon's.
  std::string state_dir;
  const ObjectSource& objects;
};

// What a `reap` leaves for the event loop to do.
struct Confirmed {
  std::optional<Order> order;
  std::string docker_id;
};

class Inquiry {
 public:
  static Result<Inquiry> begin(const InquiryTools& tools, const Request& request, const Peer& peer);

  Result<std::string> list();
  Result<std::string> tree();
  Result<std::string> why();
  Result<std::string> history();
  Result<std::string> top();
  // The counts of `status` for a peer in a container, whose totals have to come from the history.
  Result<> count(WallTime since, Status& status, Totals& totals);
  Result<std::string> keep();
  Result<std::string> run();
  // Says what `reap` would take. If the request confirms that, it is put in `confirmed`.
  Result<std::string> reap(const Config& config, Confirmed& confirmed);

 private:
  struct Seen {
    size_t index = 0;
    Inspector::Glance glance;
  };

  Inquiry(const InquiryTools& tools, const Request& request, const Peer& peer,
          TableSnapshot snapshot)
      : tools_(tools), request_(request), peer_(peer), snapshot_(std::move(snapshot)) {}
  Result<> identify_peer();
  size_t find_peer() const;

  // Those of the entries that still run and that the viewer may see.
  std::vector<Seen> look_at(const std::vector<size_t>& entries);
  Result<Finding> docker_object();
  Result<std::string> reap_docker_object(Confirmed& confirmed);
  Result<Seen> find_target();
  Result<Seen> find_own_target(const char* action);
  Finding describe(const Seen& seen, const TableSnapshot::Standing& standing);
  bool adapt_to_viewer(Finding& finding, bool this_boot) const;
  Result<> for_each_past(const std::function<void(Finding&&)>& visit) const;

  void append_relatives(std::string& out, const std::vector<size_t>& entries, bool with_hidden);
  std::vector<size_t> line_down_to(size_t index) const;
  void append_answer(std::string& out, const Finding& finding, size_t parent, bool from_history);
  Result<std::vector<Seen>> find_port_holders();

  const InquiryTools& tools_;
  const Request& request_;
  const Peer peer_;
  TableSnapshot snapshot_;
  Viewer viewer_;
  std::pair<size_t, Root> last_root_{TableSnapshot::kNobody,
                                     {}};  // Orphans come in runs of one root.
};

// `"name":[...]`, with a comma before it.
void append_findings(std::string& out, std::string_view name, const std::vector<Finding>& findings);

constexpr std::string_view kReplyStart = R"({"schema":1)";

}  // namespace orphan

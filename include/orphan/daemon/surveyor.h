// Builds the Session that judging works on: the members, their facts and their rulings.
#pragma once

#include <optional>
#include <span>

#include "orphan/core/session.h"
#include "orphan/daemon/fact_finder.h"
#include "orphan/daemon/lineage.h"

namespace orphan {

// For one thread at a time. A session's rulings point into the configuration that it was made with.
class Surveyor {
 public:
  Surveyor(const ProcessTable& table, Probe& probe, FactFinder& finder)
      : table_(table), probe_(probe), finder_(finder), lineage_(table) {}

  // Empty if nothing is left of it.
  std::optional<Session> survey(ProcessId root, const Config& config);
  std::optional<Session> survey(const Order& order, const Config& config);

  // After `member` has ended, reads it and its children again. Returns false if more has changed
  // than that, and then the session must be surveyed anew.
  bool resurvey_children(Session& session, size_t member, const Config& config);

  // The ruling as far as the record of a member shows, for one that cannot be looked at.
  Ruling rule_on_record(const Session& session, const Member& member, const Config& config);

  // Until this is called, surveys may share one scan of the table.
  void forget() { lineage_.forget(); }

 private:
  void list_members(Session& session, size_t from, const Config& config);
  bool reaches_past_failures(const Session& session, const Config& config);
  Session finish(Session session, const Config& config);
  void note_release(Member& member);
  void examine(Session& session, std::span<const size_t> members, const Config& config);

  const ProcessTable& table_;
  Probe& probe_;
  FactFinder& finder_;
  Lineage lineage_;
};

// Puts in dry run each member that the `earlier` configuration would only have reported.
void carry_over_dry_runs(Session& session, const Config& earlier);

}  // namespace orphan

// Builds the Session that judging works on: the members, their facts and their rulings.
#pragma once

#include <optional>
#include <span>

#include "orphan/evidence/fact_reader.h"
#include "orphan/judge/session.h"
#include "orphan/kernel/child_finder.h"

namespace orphan {

// For one thread at a time. A session's rulings point into the configuration that it was made with.
class EvidenceCollector {
 public:
  EvidenceCollector(const ProcessTable& table, Inspector& inspector, FactReader& finder)
      : table_(table), inspector_(inspector), finder_(finder), lineage_(table) {}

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
  Inspector& inspector_;
  FactReader& finder_;
  ChildFinder lineage_;
};

// Puts in dry run each member that the `earlier` configuration would only have reported.
void carry_over_dry_runs(Session& session, const Config& earlier);

}  // namespace orphan

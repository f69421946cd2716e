// Sample findings for the tests of what the daemon records.
#pragma once

#include <csignal>

#include "orphan/model/finding.h"
#include "orphan/view/grounds.h"

namespace orphan {

inline Finding sample_finding(uint64_t id, State state = State::kReaping) {
  const WallTime noon(std::chrono::seconds(1'767'268'800));  // 2026-01-01
  Finding finding;
  finding.who = {id, 4242, 1000, {"tctl-auth", "--serve"}, false, 4026531836, 42};
  finding.root.who = {0xabc, 4241, 1000, {"tctl", "wf", "show"}, false, 4026531836, 41};
  finding.root.ending.exit_code = 1;
  finding.root.ended_at = noon + std::chrono::milliseconds(250);
  finding.state = state;
  finding.reason = state == State::kWouldReap ? Reason::kDryRun
                   : state == State::kSpared  ? Reason::kNohup
                                              : Reason::kLeak;
  finding.evidence = reason_meaning(finding.reason);
  finding.rss_bytes = 19 << 20;
  finding.started_at = noon;
  finding.time = noon + std::chrono::milliseconds(1250);
  if (reaps(finding.reason)) finding.signal = SIGTERM;
  return finding;
}

inline Finding sample_container(const std::string& id, State state = State::kReaping) {
  Finding finding = sample_finding(0, state);
  finding.who = {};
  finding.signal.reset();
  finding.object = {"container", id, "db", "postgres:16"};
  return finding;
}

}  // namespace orphan

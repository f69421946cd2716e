#include "orphan/reaper/victim_finding.h"

#include <tuple>
#include <utility>

namespace orphan {
namespace {

// All that can differ between the victims of one session, beyond what each keeps for itself.
auto shared_part(const Finding& finding) {
  return std::tie(finding.root.who.id, finding.root.who.command, finding.root.who.uid,
                  finding.state, finding.reason, finding.cause, finding.rule, finding.account,
                  finding.workload, finding.privileged);
}

}  // namespace

VictimFinding::VictimFinding(Finding finding, std::shared_ptr<const Finding>& common)
    : who_(std::move(finding.who)),
      evidence_(std::move(finding.evidence)),
      rss_bytes_(finding.rss_bytes),
      started_at_(finding.started_at),
      time_(finding.time),
      signal_(finding.signal),
      holds_(std::exchange(finding.holds, std::nullopt)) {
  if (!common || shared_part(*common) != shared_part(finding) ||
      common->root.ended() != finding.root.ended()) {
    common = std::make_shared<const Finding>(std::move(finding));
  }
  common_ = common;
}

Finding VictimFinding::whole() const {
  Finding finding = *common_;
  finding.who = who_;
  finding.evidence = evidence_;
  finding.rss_bytes = rss_bytes_;
  finding.started_at = started_at_;
  finding.time = time_;
  finding.signal = signal_;
  finding.holds = holds_;
  return finding;
}

}  // namespace orphan

#include "orphan/history/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "orphan/view/grounds.h"
#include "rejudging.h"

namespace orphan {
namespace {

using Kind = Decision::Kind;

std::optional<Finding> changed(Finding finding, const Decision& decision) {
  const bool signalled = finding.state == State::kReaping || finding.state == State::kStuck;
  finding.was = signalled ? state_name(State::kReaped) : finding.state_text();
  finding.state = decision.kind == Kind::kReaped      ? State::kReaped
                  : decision.kind == Kind::kWouldReap ? State::kWouldReap
                                                      : State::kSpared;
  if (decision.kind < Kind::kSpared) finding.state = State::kUndecidable;
  if (finding.state_text() == finding.was) return std::nullopt;
  finding.reason = decision.verdict.reason;
  finding.evidence = in_words(decision.verdict.grounds, decision.verdict.reason);
  finding.cause = decision.cause;
  finding.rule = decision.rule;
  finding.signal.reset();
  finding.zombie = false;
  return finding;
}

bool has_spared_ancestor(const Decisions& decisions, const Decision& decision) {
  auto above = decisions.find(decision.live_parent);
  for (size_t step = 0; above != decisions.end() && step < Snapshot::kMaxMembers; ++step) {
    if (above->second.was_spared) return true;
    above = decisions.find(above->second.live_parent);
  }
  return false;
}

}  // namespace

std::vector<std::string> Replay::warnings() const {
  std::vector<std::string> spots;
  const auto add = [&](const std::string& who, std::string_view what) {
    spots.push_back(fmt::format("{} can also reap {}. Try it with dry_run = true.", who, what));
  };
  constexpr std::string_view kAfterSuccess =
      "what successful programs leave, which is in the history only if it was judged at the time";
  if (config_.defaults.policy == Policy::kThorough) add("The policy thorough", kAfterSuccess);
  for (const Rule& rule : config_.rules) {
    if (rule.action != Action::kReap) continue;
    const std::string who = fmt::format("The rule \"{}\"", rule.name);
    if (rule.max_age) add(who, "by max_age, and the history has no evidence of running programs");
    if (rule.on == Trigger::kAnyExit || rule.policy == Policy::kThorough) {
      if (!rule.builtin) add(who, kAfterSuccess);
    }
  }
  if (lacked_facts_) {
    spots.emplace_back(
        "Some evidence is from an earlier version, which saw no timers or locks. A process that is "
        "shown as reaped may have been waiting, and would then stay.");
  }
  return spots;
}

// Ids and times mean something only within one boot.
class BootReplay {
 public:
  Decisions decisions;

  // Which sessions the limit lets through depends on their exact times, so past it nothing is sure.
  bool admit(const Snapshot& snapshot, uint32_t limit) {
    if (limit == 0) return true;
    const Process& root = snapshot.evidence.members.front().process;
    auto& recent = reaping_[root.uid];
    std::erase_if(recent, [&](const auto& session) {
      return snapshot.at - session.second >= std::chrono::minutes(1);
    });
    recent.emplace(root.id, snapshot.at);
    return recent.size() <= limit;
  }

 private:
  std::map<uid_t, std::map<ProcessId, BootTime>> reaping_;
};

Replay::Replay(const Config& config) : config_(config), rules_(RulesDigest::of(config)) {}

Replay::~Replay() = default;

void Replay::add(std::string_view boot, const Snapshot& snapshot) {
  lacked_facts_ = lacked_facts_ || !snapshot.full_facts;
  std::unique_ptr<BootReplay>& state = boots_[std::string(boot)];
  if (!state) state = std::make_unique<BootReplay>();
  const auto admit = [&](const Snapshot& one) {
    return state->admit(one, config_.max_reaps_per_minute);
  };
  rejudge({config_, rules_, admit}, snapshot, state->decisions);
}

Decision* Replay::find(std::string_view boot, const Finding& record) {
  const auto state = boots_.find(boot);
  if (state == boots_.end() || record.object) return nullptr;
  const auto found = state->second->decisions.find(record.who.id);
  return found == state->second->decisions.end() ? nullptr : &found->second;
}

void Replay::skip(std::string_view boot, const Finding& record) {
  if (Decision* decision = find(boot, record)) decision->stand_in.reset();
}

std::optional<Finding> Replay::revise(std::string_view boot, Finding record) {
  Decision* decision = find(boot, record);
  if (decision == nullptr || decision->kind == Kind::kOpen) {
    ++totals_.without_evidence;
    return std::nullopt;
  }
  ++totals_.replayed;
  decision->stand_in.reset();
  decision->was_spared = record.state == State::kSpared;
  return decision->follows_the_record() ? std::nullopt : changed(std::move(record), *decision);
}

std::vector<Finding> Replay::unrecorded(const std::function<bool(const Finding&)>& wanted) {
  std::vector<Finding> findings;
  for (const auto& [boot, state] : boots_) {
    for (auto& [id, decision] : state->decisions) {
      if (!decision.stand_in || !wanted(*decision.stand_in)) continue;
      if (decision.below_a_reap && !has_spared_ancestor(state->decisions, decision)) continue;
      ++totals_.replayed;
      if (auto finding = changed(*std::exchange(decision.stand_in, nullptr), decision)) {
        findings.push_back(std::move(*finding));
      }
    }
  }
  std::ranges::sort(findings, {},
                    [](const Finding& one) { return std::tie(one.time, one.who.id); });
  return findings;
}

}  // namespace orphan

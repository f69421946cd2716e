#include "orphan/judge/object_judge.h"

#include <algorithm>

#include "orphan/judge/crossplane.h"
#include "orphan/rules/subject.h"

namespace orphan {
namespace {

Ruling rule_on(const Config& config, const ObjectOrigin& origin, size_t index) {
  Ruling ruling;
  with_subject(origin, index,
               [&](const Subject& subject) { ruling = apply_rules(config, subject); });
  return ruling;
}

std::string name_of(const Ruling& ruling) {
  return ruling.rule != nullptr ? ruling.rule->name : "";
}

// The keep and report rules that name a place which is not known, without that condition.
Config rules_in_doubt(const Config& config, const ObjectOrigin& origin) {
  Config doubtful;
  for (const Rule& original : config.rules) {
    if (original.action == Action::kReap || !original.names_place()) continue;
    Rule& rule = doubtful.rules.emplace_back(original);
    if (origin.cgroups.empty()) rule.cgroup.clear();
    if (!config.kubernetes_node.empty()) rule.pod_namespace = rule.pod = rule.container = {};
  }
  return doubtful;
}

std::optional<ObjectVerdict> opt_out(const ObjectOrigin& origin, size_t root, bool by_hand) {
  const Process& client = origin.lineage.front();
  if (client.has(ORPHAN_OPT_OUT)) {
    return ObjectVerdict{Reason::kOptOut, because(Ground::kClientOptsOut)};
  }
  // `keep` marks only living processes, so after the client's end it shows on an ancestor.
  if (std::any_of(origin.lineage.begin(), origin.lineage.end(),
                  [](const Process& one) { return one.keep != 0; })) {
    return ObjectVerdict{Reason::kOptOut, because(Ground::kClientKept)};
  }
  for (const Process& between : origin.lineage.first(root)) {
    const Reason reason = between.reason();
    const bool kept = reason == Reason::kOptOut || reason == Reason::kRule;
    if (by_hand ? !kept : !always_respected(reason)) continue;
    return ObjectVerdict{reason, because(Ground::kClientSpared, between.pid)};
  }
  return std::nullopt;
}

std::optional<ObjectVerdict> doubt(const Config& config, const ObjectOrigin& origin, size_t index) {
  const Process& client = origin.lineage.front();
  const Process& root = origin.lineage[index];
  const auto foreign = [&](uid_t uid) { return uid != 0 && uid != origin.uid; };
  if (index != 0 && (foreign(root.uid) || foreign(origin.lineage[index - 1].parent_uid) ||
                     (root.run != 0 && foreign(root.run_uid)))) {
    return ObjectVerdict{Reason::kNotPermitted, because(Ground::kClientWasOtherUser)};
  }
  if (client.has(ORPHAN_UNDESCRIBED) || client.has(ORPHAN_ENVIRONMENT_UNREAD) ||
      root.has(ORPHAN_UNDESCRIBED)) {
    return ObjectVerdict{Reason::kUnknown, because(Ground::kClientUnread)};
  }
  const Config doubtful = rules_in_doubt(config, origin);
  for (const size_t at : {size_t{0}, index}) {
    const Ruling ruling = rule_on(doubtful, origin, at);
    if (ruling.action == Action::kReap) continue;
    return ObjectVerdict{Reason::kUnknown, because(Ground::kClientsPlaceUnknown), name_of(ruling)};
  }
  return std::nullopt;
}

// Whether the end of this process of the lineage asks for the object to be removed.
bool claims(const ObjectOrigin& origin, size_t index, const Ruling& ruling) {
  const Process& root = origin.lineage[index];
  if (index == 0 ? root.run != 0 : root.declares(origin.lineage[index - 1])) return true;
  return ruling.triggered && ruling.containers == ContainerAction::kRemove &&
         (index == 0 || ruling.treatment.policy == Policy::kEverything);
}

// Empty unless Testcontainers lets other clients use the object.
Grounds why_shared(const ObjectOrigin& origin, const ObjectDetails& details) {
  constexpr std::string_view kPrefix = "org.testcontainers.";
  // Go's library has one session for all the test binaries that one `go test` starts.
  const bool parent_runs = origin.lineage.size() > 1 && !origin.lineage[1].ended();
  for (const auto& [label, value] : details.labels) {
    if (!label.starts_with(kPrefix)) continue;
    const std::string_view key = std::string_view(label).substr(kPrefix.size());
    if (key == "ryuk" && value == "true") {
      return because(Ground::kIsRyuk);
    }
    if (key == "hash" || key == "reuse-hash" || key == "container-hash") {
      return because(Ground::kReusable);
    }
    if (key == "lang" && value == "go" && parent_runs) {
      return because(Ground::kSharedByTests);
    }
  }
  return {};
}

ObjectVerdict kept_by(const Ruling& ruling) {
  return {Reason::kRule, {}, name_of(ruling)};
}

ObjectDecision make_decision(const Process& root, const Treatment& treatment, ObjectVerdict verdict,
                             std::span<const Process> considered) {
  // The low bits of an id are a pid, which is spread evenly enough for a splay.
  constexpr int64_t kSteps = 251;
  const Duration splay = treatment.splay / kSteps * static_cast<int64_t>(root.id % kSteps);
  ObjectDecision decision;
  decision.verdict = std::move(verdict);
  decision.root = root.id;
  decision.root_uid = root.uid;
  decision.ended_at = root.ended_at();
  decision.due = root.ended_at() + treatment.linger + splay;
  decision.grace = treatment.grace;
  for (const Process& process : considered) {
    decision.judged_through_ns = std::max<uint64_t>(decision.judged_through_ns, process.end_ns);
  }
  return decision;
}

}  // namespace

void with_subject(const ObjectOrigin& origin, size_t index,
                  const std::function<void(const Subject&)>& use) {
  const Process& root = origin.lineage[index];
  const Command command = root.recorded_command();
  std::vector<Enclosing> enclosing;
  Subject subject = subject_of(root, command);
  subject.uid = origin.uid;
  subject.cgroups = origin.cgroups;
  subject.enclosing = [&] {
    enclosing.clear();
    for (const Process& outer : origin.lineage.subspan(index + 1)) {
      enclosing.push_back({outer.recorded_command(), outer.uid});
    }
    return std::span<const Enclosing>(enclosing);
  };
  use(subject);
}

ObjectVerdict judge_object_at(const Config& config, const ObjectOrigin& origin, size_t index) {
  if (auto verdict = opt_out(origin, index, /*by_hand=*/false)) return *verdict;
  const Ruling own = rule_on(config, origin, 0);
  const Ruling ruling = rule_on(config, origin, index);
  const Ruling& strictest = own.action > ruling.action ? own : ruling;
  if (strictest.action == Action::kKeep) return kept_by(strictest);
  if (strictest.action == Action::kReport) {
    return {Reason::kReport, because(Ground::kOnlyReported), name_of(strictest)};
  }
  if (!claims(origin, index, ruling)) {
    return {Reason::kReport, because(Ground::kNoRemovalRule)};
  }
  if (auto verdict = doubt(config, origin, index)) return *verdict;
  if (own.treatment.dry_run || ruling.treatment.dry_run) {
    return {Reason::kDryRun, because(Ground::kWouldBeRemoved), name_of(ruling)};
  }
  if (origin.lineage[index].run != 0) {
    return {Reason::kEverything, because(Ground::kCreatedUnderRun), name_of(ruling)};
  }
  return {index == 0 ? Reason::kLeak : Reason::kEverything, because(Ground::kRemovalRule),
          name_of(ruling)};
}

std::optional<ObjectDecision> judge_object(const Config& config, const ObjectOrigin& origin) {
  if (origin.lineage.empty() || !origin.lineage.front().ended()) return std::nullopt;
  const Ruling own = rule_on(config, origin, 0);
  for (size_t i = 0; i < origin.lineage.size(); ++i) {
    const Process& root = origin.lineage[i];
    if (root.end_ns <= origin.judged_through_ns) continue;
    const Ruling ruling = i == 0 ? own : rule_on(config, origin, i);
    if (!claims(origin, i, ruling)) continue;
    return make_decision(root, ruling.treatment, judge_object_at(config, origin, i),
                         origin.lineage.first(i + 1));
  }
  if (origin.judged_through_ns != 0) return std::nullopt;

  const Process& client = origin.lineage.front();
  ObjectVerdict verdict{Reason::kRootSucceeded, because(Ground::kClientSucceeded)};
  if (client.has(ORPHAN_END_UNSEEN)) {
    verdict = {Reason::kUnknown, because(Ground::kClientsEndUnseen)};
  } else if (own.triggered) {
    verdict = judge_object_at(config, origin, 0);
  }
  ObjectDecision decision = make_decision(client, own.treatment, verdict, origin.lineage);
  if (!own.triggered) decision.due = client.ended_at();
  return decision;
}

std::optional<ObjectVerdict> meant_to_outlive(const Config& config, const ObjectOrigin& origin,
                                              size_t index, const ObjectDetails& details) {
  // A session that claims all that is inside it has seen the other clients end too.
  if (index != 0 || origin.lineage.empty() || origin.lineage.front().run != 0) return std::nullopt;
  if (Grounds why = why_shared(origin, details); !why.empty()) {
    return ObjectVerdict{Reason::kReport, std::move(why)};
  }
  return crossplane::would_have_stayed(config, origin, details);
}

std::optional<ObjectVerdict> wish_to_keep(const Config& config, const ObjectOrigin& origin,
                                          size_t index) {
  if (auto verdict = opt_out(origin, index, /*by_hand=*/true)) return verdict;
  for (const size_t at : {size_t{0}, index}) {
    const Ruling ruling = rule_on(config, origin, at);
    if (ruling.action == Action::kKeep) return kept_by(ruling);
  }
  return std::nullopt;
}

std::optional<ObjectVerdict> protection(const ObjectDetails& details) {
  if (details.labels.contains("orphand.keep"))
    return ObjectVerdict{Reason::kRule, because(Ground::kKeepLabel)};
  if (details.restart_policy.empty()) return std::nullopt;
  return ObjectVerdict{Reason::kRule, because(Ground::kRestartPolicy, details.restart_policy)};
}

}  // namespace orphan

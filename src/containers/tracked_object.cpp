#include "orphan/containers/tracked_object.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>

#include "orphan/judge/crossplane.h"
#include "orphan/model/describe.h"
#include "orphan/reaper/removal_gate.h"
#include "orphan/view/grounds.h"

namespace orphan::docker {
namespace {

constexpr size_t kIdDigits = 16;

State state_for(Reason reason) {
  if (reaps(reason)) return State::kReaping;
  if (only_reports(reason)) return State::kWouldReap;
  return reason == Reason::kNone ? State::kPending : State::kSpared;
}

void set_verdict(Finding& finding, ObjectVerdict verdict) {
  finding.state = state_for(verdict.reason);
  finding.reason = verdict.reason;
  finding.evidence = in_words(verdict.grounds, verdict.reason);
  finding.rule = std::move(verdict.rule);
}

// The client stands in for a root that is not there.
size_t index_of(ProcessId root, std::span<const Process> lineage) {
  const auto found = std::find_if(lineage.begin(), lineage.end(),
                                  [&](const Process& process) { return process.id == root; });
  return found == lineage.end() ? 0 : found - lineage.begin();
}

}  // namespace

Stage next_stage(Stage stage, Change change, bool is_network) {
  using enum Stage;
  if (stage == kGone) return stage;
  const bool open_to_verdict = stage == kInUse || stage == kLingering || stage == kLeftAlone;
  switch (change) {
    case Change::kCreated:
      return stage == kRequested ? kInUse : stage;
    case Change::kRootEnded:
      return open_to_verdict ? kLingering : stage;
    case Change::kSpared:
      return stage == kRequested ? stage : kLeftAlone;
    case Change::kCondemned:
      return open_to_verdict ? kCondemned : stage;
    case Change::kTurnCame:
      if (stage != kCondemned) return stage;
      return is_network ? kCheckingRemoval : kCheckingStop;
    case Change::kPassedGate:
      if (stage == kCheckingStop) return kStopping;
      return stage == kCheckingRemoval ? kRemoving : stage;
    case Change::kEngineObeyed:
      if (stage == kStopping) return kCheckingRemoval;
      return stage == kRemoving ? kGone : stage;
    case Change::kEngineFailed:
      return being_removed(stage) ? kCondemned : stage;
    case Change::kVanished:
      return kGone;
  }
  return stage;
}

TrackedObject::TrackedObject(const Surroundings& surroundings, const Request& request)
    : around_(surroundings), request_(request) {
  const std::vector<Process> lineage = around_.kernel.lineage(request.client);
  for (const Process& process : lineage) lineage_.push_back(process.id);
  if (lineage.empty()) {
    apply(Change::kVanished);
    return;
  }
  const Process& client = lineage.front();
  cgroups_ = around_.kernel.cgroups(client);
  if (request.cleanup == 0 && !request.is_network() && crossplane::is_crossplane(client)) {
    render_ = around_.kernel.read_render(client, to_wall_time(request.asked_at()));
  }
}

bool TrackedObject::within(ProcessId root) const {
  return std::find(lineage_.begin(), lineage_.end(), root) != lineage_.end();
}

ObjectOrigin TrackedObject::origin(std::span<const Process> lineage) const {
  return {lineage, request_.uid, cgroups_, request_.judged_through_ns};
}

void TrackedObject::update(const Request& request) {
  if (stage_ != Stage::kRequested) return;
  request_ = request;
  if (request.created()) apply(Change::kCreated);
  if (request.outcome == ORPHAN_DOCKER_FAILED) apply(Change::kVanished);
}

BootTime TrackedObject::advance(BootTime now) {
  if (stage_ == Stage::kRequested) {
    const BootTime deadline = request_.asked_at() + around_.limits.reply_wait;
    if (now >= deadline) apply(Change::kVanished);
    return deadline;
  }
  const auto due = [&] { return stage_ == Stage::kLingering && decision_.due <= now; };
  if (lineage_changed_ || due()) reconsider();
  if (due()) {
    request_.root = decision_.root;
    request_.judged_through_ns = decision_.judged_through_ns;
    give_verdict(hold_back(now));
  }
  if (auto verdict = reprieve(now)) give_verdict(std::move(*verdict));
  announce_verdict();
  if (stage_ == Stage::kLingering) return decision_.due;
  return lineage_changed_ ? now : BootTime::max();
}

void TrackedObject::reconsider() {
  if (stage_ == Stage::kRequested) return;
  const std::vector<Process> lineage = around_.kernel.lineage(request_.client);
  lineage_changed_ = false;
  if (lineage.empty()) return apply(Change::kVanished);
  in_declared_session_ = std::any_of(lineage.begin(), lineage.end(), [](const Process& one) {
    return one.run != 0 && !one.ended();
  });
  if (stage_ == Stage::kInUse && request_.verdict != 0) restore_verdict(lineage);

  const auto decision =
      being_removed(stage_) ? std::nullopt : judge_object(*around_.config, origin(lineage));
  if (decision) {
    decision_ = *decision;
    grace_ = decision->grace;
    apply(Change::kRootEnded);
  } else if (request_.verdict != 0) {
    if (stage_ == Stage::kLingering) apply(Change::kSpared);
    const uint64_t before = request_.judged_through_ns;
    for (const Process& process : lineage) {
      request_.judged_through_ns = std::max(request_.judged_through_ns, process.end_ns);
    }
    if (request_.judged_through_ns != before) around_.kernel.save(request_);
  }
  describe(lineage);
  publish();
}

// An earlier daemon's verdict stands. Its words are found again if the rules still agree.
void TrackedObject::restore_verdict(std::span<const Process> lineage) {
  const Reason reason = request_.reason();
  const auto again = judge_object(*around_.config, {lineage, request_.uid, cgroups_});
  grace_ = again ? again->grace : around_.config->defaults.grace;
  set_verdict(finding_,
              again && again->verdict.reason == reason ? again->verdict : ObjectVerdict{reason});
  apply(reaps(reason) ? Change::kCondemned : Change::kSpared);
}

ObjectVerdict TrackedObject::hold_back(BootTime now) const {
  const ObjectVerdict& verdict = decision_.verdict;
  if (!reaps(verdict.reason)) return verdict;
  const Config& config = *around_.config;
  auto hold = check_restraints(around_.restraints, decision_.ended_at);
  if (!hold && now - decision_.due > config.stale_after) {
    hold = ObjectVerdict{Reason::kStale};
  }
  if (!hold && !around_.restraints.rate_limit.admit(decision_.root_uid, decision_.root,
                                                    config.max_reaps_per_minute, now)) {
    hold = ObjectVerdict{Reason::kRateLimit};
  }
  return hold ? ObjectVerdict{hold->reason, hold->grounds, verdict.rule} : verdict;
}

// What ends a wait for the Engine without a call to it.
std::optional<ObjectVerdict> TrackedObject::reprieve(BootTime now) const {
  if (stage_ != Stage::kCondemned) return std::nullopt;
  std::optional<ObjectVerdict> verdict;
  if (const Duration limit = around_.limits.give_up; now - request_.judged_at() > limit) {
    verdict = {Reason::kStale, because(Ground::kEngineTooSlow, limit)};
  } else if (request_.reason() != Reason::kByHand) {
    verdict = check_restraints(around_.restraints, root_ended_at_);
  }
  if (verdict) verdict->rule = finding_.rule;
  return verdict;
}

Result<Finding> TrackedObject::reap(uid_t asker) {
  reconsider();
  const auto refuse = [&](std::string_view why) {
    return Error{fmt::format("{} (use docker {}rm)", why, request_.is_network() ? "network " : ""),
                 EPERM};
  };
  const std::vector<Process> lineage = around_.kernel.lineage(request_.client);
  if (lineage.empty() || !finding_.root.ended_at) return refuse("its client is still running");
  const ProcessId root = finding_.root.who.id;
  auto objection = protection(details_.value_or(ObjectDetails()));
  if (!objection)
    objection = wish_to_keep(*around_.config, origin(lineage), index_of(root, lineage));
  if (objection) return refuse(in_words(objection->grounds, objection->reason));
  const Reason reason = stage_ == Stage::kLingering ? decision_.verdict.reason : request_.reason();
  if (reason == Reason::kOptOut) return refuse("its client asked for it to be kept");
  if (reason == Reason::kRule) return refuse("a keep rule matches");

  request_.root = root;
  request_.judged_through_ns = BootClock::now().time_since_epoch().count();
  asker_ = asker;
  give_verdict(ObjectVerdict{Reason::kByHand});
  return finding_;
}

void TrackedObject::give_verdict(ObjectVerdict verdict) {
  const bool removes = reaps(verdict.reason);
  const bool begun = being_removed(stage_) && request_.announced != 0;
  if (begun && !removes) {
    // The removal is called off. If the container was stopped, the history must keep that.
    finding_.state = State::kStuck;
    if (finding_.signal) {
      around_.events.settled(finding_);
    } else {
      around_.events.withdrawn(finding_);
    }
  }
  const BootTime now = BootClock::now();
  apply(removes ? Change::kCondemned : Change::kSpared);
  lineage_changed_ = true;  // A session further out may have ended too.
  request_.verdict = static_cast<uint8_t>(verdict.reason);
  request_.announced = begun && removes ? 1 : 0;
  request_.judged_ns = now.time_since_epoch().count();
  finding_.time = to_wall_time(now);
  set_verdict(finding_, std::move(verdict));
  around_.kernel.save(request_);
  publish();
}

// Nothing waits for the client's inputs. Until they have been read, the policy is not known.
const ObjectDetails& TrackedObject::add_cleanup(ObjectDetails& details) {
  if (RenderReader::is_done(render_)) {
    request_.cleanup = static_cast<uint8_t>(crossplane::cleanup_of(render_.get(), details));
    render_ = {};
    around_.kernel.save(request_);
  }
  details.cleanup = static_cast<Cleanup>(request_.cleanup);
  return details;
}

// Tells of a verdict that removes nothing, once the Engine has said what the object is.
void TrackedObject::announce_verdict() {
  const Reason reason = request_.reason();
  if (request_.announced != 0 || !details_ || reason == Reason::kNone || reaps(reason)) return;
  if (only_reports(reason)) {
    auto verdict = protection(*details_);
    if (!verdict && reason != Reason::kReport) {
      const std::vector<Process> lineage = around_.kernel.lineage(request_.client);
      verdict = meant_to_outlive(*around_.config, origin(lineage), index_of(request_.root, lineage),
                                 add_cleanup(*details_));
    }
    if (verdict) give_verdict(std::move(*verdict));
  }
  request_.announced = 1;
  around_.kernel.save(request_);
  if (reason != Reason::kRootSucceeded) around_.events.settled(finding_);
}

void TrackedObject::confirm(const ObjectDetails& details) {
  request_.confirmed = 1;
  details.name.copy(request_.name, sizeof(request_.name));
  around_.kernel.save(request_);
}

void TrackedObject::take_details(const ObjectDetails& details) {
  const WallTime created = details_.value_or(details).created;
  add_cleanup(details_.emplace(details));
  publish();
  if (stage_ != Stage::kCheckingStop && stage_ != Stage::kCheckingRemoval) return;

  const std::vector<Process> lineage = around_.kernel.lineage(request_.client);
  Removal removal{request_.object_id(), created, request_.root, {}, origin(lineage), *details_};
  if (request_.reason() == Reason::kByHand) removal.ordered_by = asker_;
  if (auto verdict = check_removal(removal, *around_.config, around_.restraints)) {
    return give_verdict(std::move(*verdict));
  }
  if (request_.announced == 0) announce_removal();
  apply(Change::kPassedGate);
}

void TrackedObject::announce_removal() {
  Finding victim = finding_;
  if (!request_.is_network()) victim.signal = SIGTERM;
  around_.events.signalling({&victim, 1});
  around_.events.signalled(victim, victim.time - victim.root.ended_at.value_or(victim.time));
  request_.announced = 1;
  around_.kernel.save(request_);
}

void TrackedObject::engine_obeyed() {
  if (stage_ == Stage::kRemoving) return vanished();
  finding_.signal = SIGTERM;
  apply(Change::kEngineObeyed);
}

void TrackedObject::vanished() {
  if (being_removed(stage_) && request_.announced != 0) {
    if (!request_.is_network()) finding_.signal = SIGTERM;
    finding_.state = State::kReaped;
    around_.events.settled(finding_);
  }
  apply(Change::kVanished);
}

void TrackedObject::describe(std::span<const Process> lineage) {
  const Process& root =
      lineage[index_of(stage_ == Stage::kLingering ? decision_.root : request_.root, lineage)];
  root_ended_at_ = root.ended_at();
  finding_.root = root_of(root);
  std::from_chars(request_.id, request_.id + kIdDigits, finding_.who.id, 16);
  finding_.who.uid = request_.uid;
  finding_.who.pid_namespace = lineage.front().pid_namespace;
  finding_.started_at = to_wall_time(request_.answered_at());
  finding_.time = request_.verdict == 0 ? finding_.root.ended_at.value_or(finding_.started_at)
                                        : to_wall_time(request_.judged_at());
}

void TrackedObject::publish() {
  const ObjectDetails details = details_.value_or(
      ObjectDetails{.name = {request_.name, ::strnlen(request_.name, sizeof(request_.name))}});
  finding_.object = {request_.is_network() ? "network" : "container",
                     std::string(request_.object_id()), details.name, details.image};
  if (request_.confirmed == 0) return;

  Listing::Entry entry{request_.key, finding_, Listing::Shown::kAlways};
  const bool lingers = stage_ == Stage::kLingering;
  if (stage_ == Stage::kInUse) {
    entry.shown = Listing::Shown::kOnRequest;
    entry.finding.state = State::kRunning;
    entry.finding.evidence = "its client is still running";
  } else if ((lingers ? decision_.verdict.reason : request_.reason()) == Reason::kRootSucceeded) {
    entry.shown = Listing::Shown::kWithAll;
  } else if (lingers) {
    set_verdict(entry.finding, {Reason::kNone, because(Ground::kLingers)});
  }
  around_.listing.put(std::move(entry));
}

}  // namespace orphan::docker

#include "orphan/reaper/restraints.h"

#include "orphan/judge/session.h"
#include "orphan/rules/subject.h"

namespace orphan {

void Restraints::hold_backlog(Session& session, BootTime time) const {
  const Command root_command = session.root().recorded_command();
  for (Member& member : session.members) {
    if (!member.facts || member.process.signalled()) continue;
    if (!has_backlog(time, member.facts->uid)) continue;
    if (holds_back(subject_of(session.root(), root_command, member.process, *member.facts), time)) {
      member.ruling.treatment.dry_run = true;
    }
  }
}

bool Restraints::holds_back(const Subject& subject, BootTime time) const {
  const auto own = user_dry_runs.find(subject.uid);
  return time < dry_run_until || dry_runs.held(subject, time) ||
         (own != user_dry_runs.end() && own->second.held(subject, time));
}

bool Restraints::has_backlog(BootTime time, uid_t uid) const {
  const auto own = user_dry_runs.find(uid);
  return time < dry_run_until || dry_runs.held_any(time) ||
         (own != user_dry_runs.end() && own->second.held_any(time));
}

Reason Restraints::hold_for(BootTime time) const {
  if (time < dry_run_until || dry_runs.held_by_default(time)) return Reason::kDryRun;
  return pause.covers(time) ? Reason::kPaused : Reason::kNone;
}

}  // namespace orphan

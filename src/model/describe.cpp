#include "orphan/model/describe.h"

namespace orphan {
namespace {

constexpr size_t kShownCommandBytes = 4096;

void show_command(const Command& command, Who& who) {
  who.command.clear();
  size_t room = kShownCommandBytes;
  for (const std::string& argument : command) {
    who.command.push_back(argument.substr(0, room));
    who.command_cut = argument.size() >= room;
    if (who.command_cut) return;
    room -= argument.size() + 1;
  }
}

}  // namespace

Who who_is(const Process& process) {
  Who who;
  who.id = process.id;
  who.pid = static_cast<pid_t>(process.pid);
  who.uid = process.uid;
  who.command = process.recorded_command();
  who.command_cut = process.has(ORPHAN_COMMAND_CUT);
  who.pid_namespace = process.pid_namespace;
  who.inner_pid = static_cast<pid_t>(process.inner_pid);
  return who;
}

Root root_of(const Process& process) {
  Root root;
  root.who = who_is(process);
  root.ending = process.ending();
  if (process.ended()) root.ended_at = to_wall_time(process.ended_at());
  return root;
}

Finding make_finding(const Process& process, const Facts* facts, const Root& root) {
  Finding finding;
  finding.who = who_is(process);
  finding.root = root;
  finding.account = process.payer();
  finding.time = std::chrono::system_clock::now();
  finding.started_at = finding.time - (BootClock::now() - process.started_at());
  if (facts == nullptr) return finding;
  finding.who.uid = facts->uid;
  finding.privileged = !permitted(facts->uid, *facts);
  finding.rss_bytes = facts->rss_bytes;
  if (!facts->command.empty()) show_command(facts->command, finding.who);
  if (facts->place) finding.workload = facts->place->placement.workload;
  return finding;
}

}  // namespace orphan

#include "orphan/rules/subject.h"

namespace orphan {

Subject subject_of(const Process& root, const Command& root_command) {
  Subject subject;
  subject.root_command = root_command;
  subject.root_command_cut = root.has(ORPHAN_COMMAND_CUT);
  subject.root_command_inherited = root.inherited_command();
  subject.ending = root.ending();
  return subject;
}

Subject subject_of(const Process& root, const Command& root_command, const Process& process,
                   const Facts& facts) {
  Subject subject = subject_of(root, root_command);
  subject.command = facts.command;
  subject.uid = facts.uid;
  subject.holder = &facts;
  subject.execed = process.has(ORPHAN_EXECED);
  subject.inherited_stdout =
      process.parent_stdout != 0 && facts.out.identity == process.parent_stdout;
  if (!facts.place) return subject;
  subject.cgroups = facts.place->cgroups;
  if (const auto& workload = facts.place->placement.workload) subject.workload = &*workload;
  return subject;
}

}  // namespace orphan

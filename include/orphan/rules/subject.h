// Presents process records to the rules. A Subject refers to the arguments that it was made from.
#pragma once

#include "orphan/model/facts.h"
#include "orphan/model/process.h"
#include "orphan/rules/rules.h"

namespace orphan {

// The root's half alone.
Subject subject_of(const Process& root, const Command& root_command);
// The pair of `root` and a live process.
Subject subject_of(const Process& root, const Command& root_command, const Process& process,
                   const Facts& facts);

}  // namespace orphan

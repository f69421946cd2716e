// What `clean` prints.
#pragma once

#include <string>

#include "orphan/evidence/survey.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {

// The tables of both groups with their evidence, and what is left alone because it is in use. The
// trees are numbered from 1, the abandoned ones first.
std::string render_survey(const Survey& survey, bool every_process, const cli::View& view);
// What reaping `chosen` would recover or, once it is `done`, has recovered and has left.
std::string render_recovery(const std::vector<Listed>& chosen, bool done, const cli::View& view);
// Those of `chosen` take the place of their entries in the survey.
std::string render_survey_json(const Survey& survey, const std::vector<Listed>& chosen);

}  // namespace orphan::ctl

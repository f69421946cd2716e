// The reply to `reload`. A daemon of the first release sends none of these fields.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "orphan/model/config_summary.h"
#include "orphan/model/json.h"

namespace orphan {

struct ReloadReply {
  std::string mode;  // As in Status, so it may be "paused".
  std::optional<ConfiguredMode> configured;
  std::optional<ConfiguredMode> configured_before;
  std::vector<ConfigWarning> config_warnings;
};
ORPHAN_JSON_FIELDS(ReloadReply, mode, configured, configured_before, config_warnings)

}  // namespace orphan

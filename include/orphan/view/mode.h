// How the daemon's mode is put to people.
#pragma once

#include <string>

#include "orphan/protocol/replies.h"
#include "orphan/view/wording.h"

namespace orphan::cli {

// "enforce (leaks are reaped)", with the rules that differ and any pause. Not escaped yet.
std::string describe_mode(const Status& status, WallTime now);

// What `reload` prints: the resulting mode, any change of it, and the warnings.
std::string render_reload(const ReloadReply& reply, const View& view);

}  // namespace orphan::cli

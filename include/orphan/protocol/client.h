// The client's end of the control socket.
#pragma once

#include <string>

#include "orphan/protocol/request.h"

namespace orphan {

// Sends the request and returns the whole reply with its newline; a refusal is a reply too.
// The error's code is ENOENT or ECONNREFUSED if there is no daemon, and ETIMEDOUT if it is silent.
Result<std::string> ask_daemon(const std::string& path, const Request& request, Duration timeout);

}  // namespace orphan

// The client's end of the control socket.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "orphan/protocol/request.h"

namespace orphan {

// Sends the request and returns the whole reply with its newline; a refusal is a reply too.
// The error's code is ENOENT or ECONNREFUSED if there is no daemon, and ETIMEDOUT if it is silent.
Result<std::string> ask_daemon(const std::string& path, const Request& request, Duration timeout);

// Sends a request to follow, and hands `take` each line of the reply, without its newline, until
// `take` fails or the daemon closes the connection. The timeout is for the first line only.
Error follow_daemon(const std::string& path, const Request& request, Duration timeout,
                    const std::function<Result<>(std::string_view line)>& take);

}  // namespace orphan

// Opens a listening TCP socket.
#pragma once

#include <string_view>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

// `address` is HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 address. The socket does not block.
// An error's message is only the cause.
Result<UniqueFd> listen_on_tcp(std::string_view address);

}  // namespace orphan

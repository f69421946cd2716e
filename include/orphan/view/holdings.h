// What orphans hold, in words. The text is not escaped yet.
#pragma once

#include <string>

#include "orphan/model/holds.h"

namespace orphan::cli {

// "ports 80, 443, /dev/nvidia0". Empty if it holds neither.
std::string describe_ports_and_devices(const Holds& holds);
// The same, followed by ", 3M of memory, 12% CPU, cwd /srv".
std::string describe_holds(const Holds& holds);
// For a column: ":80,:443,nvidia0".
std::string brief_holds(const Holds& holds);

// Adds the ports, the devices and the memory of `more`.
void add_holds(Holds& total, const Holds& more);

// `what` is ":PORT", or the path or glob of a device, of its working directory, or of a directory
// above either.
bool is_holding(const Holds& holds, const std::string& what);

}  // namespace orphan::cli

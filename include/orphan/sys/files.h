// Whole-file reads and writes.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "orphan/sys/result.h"

namespace orphan {

// Reads up to `limit` bytes. To detect a longer file, ask for one byte more than is allowed.
Result<std::string> read_file(const std::string& path, size_t limit = size_t{1} << 20);

// The same for a link in /proc/PID/fd, which its owner can point at anything. Only a regular file
// of just that size is opened, so no device is disturbed and no pipe is drained.
Result<std::string> read_open_file(const std::string& link, size_t size);

// Empty if it cannot be read. std::filesystem would ask for the link's size first, which doubles
// the cost of a link in /proc.
std::string read_link(const std::string& path);

Result<> write_all(int fd, std::string_view data);

// Replaces the file in one step: a reader, or a crash, finds the old content or the new.
Result<> replace_file(const std::string& path, std::string_view data, mode_t mode = 0600);

// Creates the directory and its parents. `mode` is that of the last one, if it is new.
Result<> make_directory(const std::string& path, mode_t mode);

}  // namespace orphan

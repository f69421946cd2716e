// Whole-file reads and writes.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "orphan/sys/result.h"

namespace orphan {

// Reads up to `limit` bytes. To detect a longer file, ask for one byte more than is allowed.
Result<std::string> read_file(const std::string& path, size_t limit = size_t{1} << 20);

Result<> write_all(int fd, std::string_view data);

// Replaces the file in one step: a reader, or a crash, finds the old content or the new.
Result<> replace_file(const std::string& path, std::string_view data, mode_t mode = 0600);

// Creates the directory and its parents. `mode` is that of the last one, if it is new.
Result<> make_directory(const std::string& path, mode_t mode);

}  // namespace orphan

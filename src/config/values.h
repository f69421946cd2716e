// The types of value that keys take: how each is read from what was written, and shown again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "orphan/rules/config.h"
#include "orphan/sys/result.h"

namespace orphan {

// A value from a file or a flag. All of it is text here, so that the two are read alike.
struct Written {
  enum class Form { kText, kBare, kList };  // kBare is a TOML number or boolean.
  Form form = Form::kText;
  std::string text;
  std::vector<std::string> items;
};

// nullptr is a key that is not set.
using Shown = std::variant<std::nullptr_t, bool, int64_t, std::string, std::vector<std::string>,
                           std::vector<int64_t>>;

std::optional<uint64_t> whole_number(std::string_view text);

Result<bool> read_bool(const Written& value);
Result<Duration> read_duration(const Written& value);
Result<int> read_signal(const Written& value);
Result<uint32_t> read_count(const Written& value, uint32_t least, uint32_t most);
Result<uint64_t> read_size(const Written& value);
Result<std::string> read_line(const Written& value);
Result<std::string> read_address(const Written& value);
Result<std::string> read_socket(const Written& value);
Result<std::vector<std::string>> read_list(const Written& value);
Result<Globs> read_globs(const Written& value);
Result<std::vector<Reason>> read_marks(const Written& value);
// Gives the position among `names`.
Result<size_t> read_one_of(const Written& value, std::span<const std::string_view> names);

// The values of `user` and `group` are looked up in the user database. See accounts.cpp.

// Names or uids. A uid needs no entry in the database.
Result<std::vector<uid_t>> read_users(const Written& value);

// Names or gids, with the users that have one of them as a primary or a supplementary group.
Result<Groups> read_groups(const Written& value);

}  // namespace orphan

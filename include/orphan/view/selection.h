// Filtering and sorting of orphans.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/protocol/replies.h"
#include "orphan/protocol/request.h"

namespace orphan::cli {

struct Selection {
  Filter filter{};
  std::string sort{};  // One of sort_keys(); empty keeps the order.
  bool reverse = false;
  std::vector<std::string> holding{};  // Any one will do. See is_holding().

  bool operator==(const Selection&) const = default;
};

bool matches(const Finding& finding, const Filter& filter);

// `age` puts the oldest first and `rss` the largest; the others ascend.
std::vector<std::string_view> sort_keys();

// Pointers into `records`.
std::vector<const Record*> select(std::span<const Record> records, const Selection& selection = {});
// The second half of that: it heeds only `sort` and `reverse`.
std::vector<const Record*> sorted(std::vector<const Record*> chosen, const Selection& selection);

}  // namespace orphan::cli

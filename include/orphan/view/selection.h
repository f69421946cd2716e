// Filtering and sorting of orphans.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/view/reply.h"

namespace orphan::cli {

// A record must match each list that is not empty, and any one entry of it will do.
struct Selection {
  std::vector<uid_t> users;
  std::vector<std::string> states;
  std::vector<std::string> reasons;
  std::vector<std::string> roots;       // Text or a glob, anywhere in the command line.
  std::vector<std::string> commands;    // Likewise.
  std::vector<std::string> namespaces;  // A glob over the whole name.
  std::vector<std::string> pods;        // Likewise.
  std::string sort;                     // One of sort_keys(); empty keeps the order.
  bool reverse = false;

  bool filters() const;
  bool reorders() const { return !sort.empty() || reverse; }
};

// `age` puts the oldest first and `rss` the largest; the others ascend.
std::vector<std::string_view> sort_keys();

// Pointers into `records`.
std::vector<const Record*> select(std::span<const Record> records, const Selection& selection = {});

}  // namespace orphan::cli

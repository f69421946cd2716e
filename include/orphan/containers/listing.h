// What may be said about each Docker object now. The loop writes it; any thread reads it.
#pragma once

#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "orphan/model/finding.h"
#include "orphan/sys/result.h"

namespace orphan::docker {

class Listing {
 public:
  enum class Shown { kOnRequest, kWithAll, kAlways };
  struct Entry {
    uint64_t key = 0;
    Finding finding;
    Shown shown = Shown::kOnRequest;
  };

  void put(Entry entry);
  void erase(uint64_t key);
  void clear();

  // Oldest first.
  std::vector<Finding> findings(bool all) const;
  // As in Docker, a whole id wins over a name, and a name over the start of an id.
  Result<Entry> find(std::string_view id_or_name, uid_t asker) const;

 private:
  mutable std::mutex mutex_;
  std::map<uint64_t, Entry> entries_;
};

}  // namespace orphan::docker

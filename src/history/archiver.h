// Compresses the history's closed files, and keeps them within their size. For one thread.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>

#include "history_files.h"

namespace orphan {

// Bytes of records, before compression.
using Tally = std::map<Account, uint64_t>;

// Decides whose old records outlast their file, so that no user's leaks push out another's.
// Returns how much of `expiring` each account keeps, `room` in all, beside what it has in
// `staying`. Those who have least are served first, and nobody is brought above the largest of
// `staying`.
Tally fair_shares(const Tally& expiring, const Tally& staying, uint64_t room);

class Archiver {
 public:
  Archiver(const HistoryFiles& files, const std::atomic<bool>& stop) : files_(files), stop_(stop) {}

  // Compresses the files below `active`, and drops the oldest until they fit in `budget` bytes. The
  // quieter users' records in those are merged into one file, which takes `room` of the budget.
  // Fails with EWOULDBLOCK while another daemon is at it.
  Result<> run(uint64_t active, uint64_t budget, uint64_t room);

 private:
  using Numbers = std::span<const uint64_t>;
  struct Counted {
    uint64_t file_bytes = 0;
    Tally tally;
  };

  Result<> compress(uint64_t number) const;
  Result<> write_archive(uint64_t number, const std::function<bool(gzFile)>& fill) const;
  size_t first_that_fits(Numbers numbers, uint64_t budget, size_t most) const;
  Tally tally(Numbers numbers);
  Result<> merge(Numbers expiring, const Tally& all, const Tally& kept) const;

  const HistoryFiles& files_;
  const std::atomic<bool>& stop_;
  std::map<uint64_t, Counted> counted_;
};

}  // namespace orphan

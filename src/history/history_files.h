// The history's numbered files. The highest is written to; the others are compressed.
#pragma once

#include <zlib.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

// zlib reads plain files too.
using GzFile = Owned<gzFile_s, gzclose>;

class HistoryFiles {
 public:
  explicit HistoryFiles(std::string directory) : directory_(std::move(directory)) {}

  const std::string& directory() const { return directory_; }
  std::string plain_path(uint64_t number) const;

  // In rising order. A directory that does not exist has none.
  Result<std::vector<uint64_t>> list() const;
  // In whichever form it has just now. The error's code is ENOENT if it has been dropped.
  Result<GzFile> open(uint64_t number) const;
  // Whether a later orphand wrote it, or may have. Such a file is never changed.
  bool is_foreign(uint64_t number) const;
  // Whether it is ours, plain, and smaller than `limit`.
  bool can_continue(uint64_t number, uint64_t limit) const;

  // Compresses the files below `active`, and drops the oldest until they fit in `budget` bytes.
  // Fails with EWOULDBLOCK while another daemon does so.
  Result<> archive(uint64_t active, uint64_t budget, const std::atomic<bool>& stop) const;

 private:
  Result<> compress(uint64_t number, const std::atomic<bool>& stop) const;

  std::string directory_;
};

}  // namespace orphan

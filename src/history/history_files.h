// The history's numbered files. The highest is written to; the others are compressed.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "history_format.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

// zlib reads plain files too.
using GzFile = Owned<gzFile_s, gzclose>;

// Neither waits for a FIFO or a device that has a file's name: that fails with EINVAL.
Result<UniqueFd> open_regular_file(const std::string& path, int flags);
Result<GzFile> open_for_reading(const std::string& path);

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

  // In both forms together.
  uint64_t bytes(uint64_t number) const;
  void remove(uint64_t number) const;

 private:
  std::string directory_;
};

// From the start of the file to its end, or to where a compressed file is damaged.
void for_each_record(gzFile file, const std::function<void(const RecordView&)>& visit);

}  // namespace orphan

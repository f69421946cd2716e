// Appends lines to the history, within its size and through a full disk.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "history_files.h"

namespace orphan {

class HistoryWriter {
 public:
  HistoryWriter(std::string directory, uint64_t max_bytes);
  ~HistoryWriter();

  Result<> start();

  // One write(2). What the disk refuses is kept and tried again, with or without further calls.
  void append(std::string_view lines);
  void set_max_bytes(uint64_t max_bytes);
  uint64_t errors() const { return errors_; }

 private:
  uint64_t file_limit() const;
  Result<> open_file();
  Result<> write_out(std::string_view& data);
  Result<> flush_backlog();
  void hold(std::string_view lines);
  void rotate_if_full();
  void work();

  const HistoryFiles files_;
  std::atomic<uint64_t> errors_ = 0;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // For all below.
  std::condition_variable wake_;
  uint64_t max_bytes_;
  uint64_t number_ = 1;  // Of the file that is written to.
  UniqueFd file_;
  uint64_t size_ = 0;
  uint64_t reserved_ = 0;  // The disk has promised room up to here.
  std::string preamble_;   // What the file needs before its next record.
  std::string backlog_;
  uint64_t dropped_ = 0;
  bool failing_ = false;
  bool chores_ = true;
  std::thread worker_;
};

}  // namespace orphan

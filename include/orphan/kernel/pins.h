// The folder on bpffs that keeps maps and links alive while no daemon runs:
// PIN_DIR/pidns-INODE/vLAYOUT/NAME.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

class Pins {
 public:
  // Fails if this namespace has pins of a layout newer than ours. A daemon must then not start: it
  // cannot read them, and would reap what was kept in them.
  static Result<> refuse_newer(const std::string& pin_dir, uint32_t pid_namespace);

  // Holds this namespace's folder against `--unpin`, and removes nothing from it. Fails if
  // `pin_dir` is not on a bpffs.
  static Result<Pins> open(const std::string& pin_dir, uint32_t pid_namespace);

  // Removes all pins that no running daemon holds, and returns how many namespaces had some.
  static Result<size_t> remove_unused(const std::string& pin_dir);

  // This namespace's pins of every layout, oldest first.
  std::vector<Pins> layouts() const;
  // Makes the folder of an earlier layout this one's, in one step.
  Result<> take_over(uint64_t layout) const;

  bool empty() const;
  UniqueFd get(std::string_view name) const;
  // Takes the place of an older pin in one step.
  Result<> put(std::string_view name, int fd) const;
  // Removes this layout's folder. put() makes it again.
  void clear() const;

  uint64_t layout() const { return layout_; }
  const std::string& path() const { return path_; }

 private:
  // Oldest first. Whatever is not a folder named vNUMBER is none of ours.
  static std::vector<Pins> layouts_in(const std::string& folder);

  uint64_t layout_ = 0;
  std::string path_;
  UniqueFd lock_;
};

// Names the table that the last daemon used, in a file in the state directory.
//
// Pins outlast a daemon that went on with another table, as one does that is started with another
// --pin-dir. They then lack its `keep`s and verdicts, and nothing may be reaped on their word.
struct TableStamp {
  uint32_t pid_namespace = 0;
  uint64_t init_start_ns = 0;  // Namespace inodes are reused.
  uint32_t map_id = 0;

  Result<> save(const std::string& state_dir) const;
  // Whether a daemon has used another table in this namespace and boot.
  bool is_superseded(const std::string& state_dir) const;
};

}  // namespace orphan

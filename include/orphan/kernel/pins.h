// The folder on bpffs that keeps maps and links alive while no daemon runs:
// PIN_DIR/pidns-INODE/vLAYOUT/NAME.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

class Pins {
 public:
  // Creates the folder and holds it against `--unpin`. Pins of an unknown layout are removed, with
  // a warning. Fails if `pin_dir` is not on a bpffs.
  static Result<Pins> open(const std::string& pin_dir, uint32_t pid_namespace);

  // Removes all pins that no running daemon holds, and returns how many namespaces had some.
  static Result<size_t> remove_unused(const std::string& pin_dir);

  bool empty() const;
  UniqueFd get(std::string_view name) const;
  // Takes the place of an older pin in one step.
  Result<> put(std::string_view name, int fd) const;
  void clear() const;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  UniqueFd lock_;
};

}  // namespace orphan

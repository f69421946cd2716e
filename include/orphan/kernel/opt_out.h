// The environment entries by which a process asks to be left alone.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "orphan/abi.h"

namespace orphan {

// True if ORPHAND_KEEP is anything but empty, 0, false, no and off, for a Jenkins cookie, and
// for a RUNNER_TRACKING_ID that is not as GitHub's runner set it.
// `environment` is NUL-separated. Agrees with the kernel side's scan in bpf/describe.bpf.h.
bool opts_out(std::string_view environment);

// A perfect hash table for that scan: the first seven bytes of each aligned word that such an
// entry can cover.
struct NeedleTable {
  uint64_t multiplier = 0;
  std::array<uint64_t, 1 << ORPHAN_NEEDLE_BITS> words{};
};
NeedleTable make_needle_table();

}  // namespace orphan

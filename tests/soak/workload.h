// Random process trees whose right outcome is known, with books that do not depend on orphand.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "../e2e/fixture/process.h"

namespace soak {

enum class Role : uint8_t { kNone, kLeak, kBystander };

// Shared by all the processes of a workload.
struct Books {
  static constexpr size_t kPids = size_t{1} << 22;

  std::atomic<int64_t> forks, reused_pids, failures;
  std::atomic<int64_t> allowance;  // The launchers pause when `forks` reaches this.
  std::atomic<bool> finished;      // They leave.

  std::atomic<int64_t> leaks, leaks_reaped;
  std::atomic<int64_t> bystanders, bystanders_unharmed, wrongful_kills;
  std::atomic<int64_t> faults;  // Of the workload itself.

  std::array<Role, kPids> role;
  std::array<bool, kPids> used;

  int64_t live_leaks() const { return leaks - leaks_reaped; }
  int64_t live_bystanders() const { return bystanders - bystanders_unharmed - wrongful_kills; }
};

Books& open_books();

// Starts the launchers under a subreaper, which enters how each leak and bystander ended. The
// subreaper is returned; it exits once all of them have gone.
e2e::Process start_workload(Books& books, uint64_t seed);

}  // namespace soak

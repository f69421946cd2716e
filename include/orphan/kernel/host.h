// What must be true of the machine and of this process before tracking can start.
#pragma once

#include <cstdint>
#include <string>

#include "orphan/sys/fd.h"
#include "orphan/sys/result.h"

namespace orphan {

// The kernel's version, privileges, BTF and /proc. Each error names the cause and the cure.
Result<> check_host();

// Says why the kernel refused the programs, given libbpf's errno.
Error explain_load_failure(int code);

std::string kernel_release();

// The inode of this process's PID namespace.
Result<uint32_t> own_pid_namespace();

// Fails if another daemon runs in this PID namespace, whatever its paths and other namespaces are.
// The claim lasts for as long as the descriptor is open.
Result<UniqueFd> claim_pid_namespace();

}  // namespace orphan

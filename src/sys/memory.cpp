#include "orphan/sys/memory.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace orphan {
namespace {

// None of these is on the way from a failure to a signal.
constexpr std::array<std::string_view, 7> kStartupLibraries = {
    "/libcrypto.", "/libssl.",    "/libcpp-httplib.", "/libtomlplusplus.",
    "/libelf",     "/libgcrypt.", "/libgpg-error."};

int release_library(dl_phdr_info* library, size_t /*size*/, void* /*context*/) {
  const std::string_view path = library->dlpi_name;
  const auto names_it = [&](std::string_view name) { return path.find(name) != path.npos; };
  if (std::none_of(kStartupLibraries.begin(), kStartupLibraries.end(), names_it)) return 0;
  const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const auto& segment = library->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    // Whole pages only, since one at either end may be shared with a writable segment.
    const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    const uintptr_t first = (start + page - 1) / page * page;
    const uintptr_t last = (start + segment.p_filesz) / page * page;
    if (first < last) ::madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
  }
  return 0;
}

}  // namespace

void trim_heap() {
  ::malloc_trim(0);
}

void release_startup_code() {
  ::dl_iterate_phdr(release_library, nullptr);
}

}  // namespace orphan

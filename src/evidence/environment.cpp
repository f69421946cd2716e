#include "orphan/evidence/environment.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "orphan/kernel/opt_out.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/files.h"

namespace orphan {
namespace {

constexpr uint64_t kMostSearched = uint64_t{1} << 30;
constexpr size_t kSearchedAtOnce = size_t{256} << 10;
constexpr size_t kLongestEntry = 256;  // Of those that are looked for.

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
};

// The heap, the stacks and the like, in so far as they have ever been written to. None is backed by
// a file, so reading them cannot wait for a mount.
std::vector<Mapping> private_memory(const std::string& smaps) {
  std::vector<Mapping> mappings;
  std::optional<Mapping> current;
  std::istringstream lines(smaps);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string first;
    words >> first;
    if (!first.ends_with(':')) {
      std::string rights;
      std::string skipped;
      uint64_t inode = 0;
      words >> rights >> skipped >> skipped >> inode;
      char* dash = nullptr;
      const uint64_t start = std::strtoull(first.c_str(), &dash, 16);
      current.reset();
      if (rights.starts_with("rw") && rights.ends_with('p') && inode == 0) {
        current = Mapping{start, std::strtoull(dash + 1, nullptr, 16)};
      }
    } else if (uint64_t size = 0; current && (first == "Anonymous:" || first == "Swap:") &&
                                  words >> size && size > 0) {
      mappings.push_back(*current);
      current.reset();
    }
  }
  return mappings;
}

// Whether `test` holds for one of the strings that start with `needle`.
template <typename Test>
bool any_string(std::string_view memory, std::string_view needle, const Test& test) {
  while (const void* found = ::memmem(memory.data(), memory.size(), needle.data(), needle.size())) {
    memory.remove_prefix(static_cast<const char*>(found) - memory.data());
    if (test(memory.substr(0, std::min(memory.find('\0'), kLongestEntry)))) return true;
    memory.remove_prefix(1);
  }
  return false;
}

}  // namespace

bool is_overwritten(std::string_view environment, std::string_view command, const ProcStat& stat) {
  if (environment.empty()) return false;
  // The kernel follows a title past the end of the arguments.
  const uint64_t room = stat.arguments_end - stat.arguments_start;
  if ((room != 0 && command.size() > room) || environment.back() != '\0') return true;
  for (size_t at = 0; at < environment.size(); at = environment.find('\0', at) + 1) {
    if (environment[environment.find_first_of(std::string_view("=\0", 2), at)] != '=') return true;
  }
  return false;
}

std::optional<bool> opts_out_in_memory(pid_t pid) {
  const UniqueFd memory(::open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) return std::nullopt;
  constexpr size_t kLongestMap = size_t{64} << 20;
  const auto smaps = read_file(fmt::format("/proc/{}/smaps", pid), kLongestMap);
  if (!smaps || smaps->size() == kLongestMap) return std::nullopt;

  bool has_copy = false;
  uint64_t searched = 0;
  std::string buffer(kSearchedAtOnce + kLongestEntry, '\0');
  for (const auto [start, end] : private_memory(*smaps)) {
    for (uint64_t at = start; at < end; at += kSearchedAtOnce) {
      const size_t wanted = std::min<uint64_t>(buffer.size(), end - at);
      const ssize_t got = ::pread(memory.get(), buffer.data(), wanted, static_cast<off_t>(at));
      searched += wanted;
      if (got == 0 || searched > kMostSearched) return std::nullopt;
      if (got < 0) break;  // It has been unmapped since, so it held nothing that lasts.
      const std::string_view text(buffer.data(), got);
      for (const char* opt_out : {"ORPHAND_KEEP=", "_ID=dontKillMe", "KIE=dontKillMe"}) {
        if (any_string(text, opt_out, opts_out)) return true;
      }
      for (const char* usual : {"PATH=/", "HOME=/", "PWD=/"}) {
        has_copy = has_copy || any_string(text, usual, [](std::string_view) { return true; });
      }
    }
  }
  return has_copy ? std::optional(false) : std::nullopt;
}

std::string_view environment_value(std::string_view environment, std::string_view name) {
  while (!environment.empty()) {
    const std::string_view entry = environment.substr(0, environment.find('\0'));
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) {
      return entry.substr(name.size() + 1);
    }
    environment.remove_prefix(std::min(entry.size() + 1, environment.size()));
  }
  return {};
}

}  // namespace orphan

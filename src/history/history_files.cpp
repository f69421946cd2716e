#include "history_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <set>

#include "history_format.h"

namespace orphan {
namespace {

// Records shrink some twenty times, so the size alone would not bound the time that a read takes.
constexpr size_t kMaxArchives = 31;

std::optional<uint64_t> number_in(std::string_view name) {
  constexpr std::string_view kPrefix = "history-";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  uint32_t number = 0;
  const auto [rest, error] = std::from_chars(name.begin() + kPrefix.size(), name.end(), number);
  const std::string_view suffix(rest, name.end());
  if (error != std::errc() || (suffix != ".jsonl" && suffix != ".jsonl.gz")) return std::nullopt;
  return number;
}

uint64_t size_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

bool deflate_into(gzFile input, const UniqueFd& fd, const std::atomic<bool>& stop) {
  GzFile output(gzdopen(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "wb"));
  if (!output) return false;
  std::array<char, 16384> buffer;
  int got = 0;
  while ((got = gzread(input, buffer.data(), buffer.size())) > 0) {
    if (stop || gzwrite(output.get(), buffer.data(), got) != got) return false;
  }
  return got == 0 && gzclose(output.release()) == Z_OK && ::fsync(fd.get()) == 0;
}

}  // namespace

std::string HistoryFiles::plain_path(uint64_t number) const {
  return fmt::format("{}/history-{:06}.jsonl", directory_, number);
}

Result<std::vector<uint64_t>> HistoryFiles::list() const {
  // One pass can miss both names of a file that is being compressed; two cannot.
  std::set<uint64_t> numbers;
  std::error_code error;
  for (int pass = 0; pass < 2 && !error; ++pass) {
    for (std::filesystem::directory_iterator entry(directory_, error), end; entry != end;
         entry.increment(error)) {
      if (const auto number = number_in(entry->path().filename().string())) numbers.insert(*number);
    }
  }
  if (error && error.value() != ENOENT) {
    return errno_error("cannot read the history in " + directory_, error.value());
  }
  return std::vector<uint64_t>(numbers.begin(), numbers.end());
}

Result<GzFile> HistoryFiles::open(uint64_t number) const {
  // The compressed form appears before the plain one goes, so this order finds one of them.
  const std::string path = plain_path(number);
  GzFile file(gzopen(path.c_str(), "rbe"));
  if (!file && errno == ENOENT) file.reset(gzopen((path + ".gz").c_str(), "rbe"));
  if (!file) return errno_error("cannot open " + path);
  return file;
}

bool HistoryFiles::is_foreign(uint64_t number) const {
  const auto file = open(number);
  if (!file) return file.error().code != ENOENT;
  std::array<char, 64> start{};
  gzread(file->get(), start.data(), start.size() - 1);
  return history_version(start.data()) > kHistoryVersion;
}

bool HistoryFiles::can_continue(uint64_t number, uint64_t limit) const {
  const std::string path = plain_path(number);
  return size_of(path) < limit && size_of(path + ".gz") == 0 && !is_foreign(number);
}

Result<> HistoryFiles::compress(uint64_t number, const std::atomic<bool>& stop) const {
  const std::string path = plain_path(number);
  const GzFile input(gzopen(path.c_str(), "rbe"));
  if (!input) return errno == ENOENT ? Result<>() : errno_error("cannot open " + path);

  const std::string draft = directory_ + "/history.new";
  const UniqueFd fd(
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!fd || !deflate_into(input.get(), fd, stop) ||
      std::rename(draft.c_str(), (path + ".gz").c_str()) != 0) {
    const Error error = errno_error("cannot compress " + path);
    ::unlink(draft.c_str());
    return stop ? Result<>() : error;
  }
  ::unlink(path.c_str());
  return {};
}

Result<> HistoryFiles::archive(uint64_t active, uint64_t budget,
                               const std::atomic<bool>& stop) const {
  // Of two daemons that share the directory, one at a time does this.
  const UniqueFd lock(::open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return errno_error("cannot lock " + directory_, EWOULDBLOCK);
  }
  const auto numbers = list();
  if (!numbers) return numbers.error();
  Result<> result;
  uint64_t used = 0;
  size_t count = 0;
  std::vector<std::string> expired;
  for (auto number = numbers->rbegin(); number != numbers->rend(); ++number) {
    if (*number >= active || is_foreign(*number)) continue;
    const std::string path = plain_path(*number);
    if (++count <= kMaxArchives && used <= budget) {
      if (auto compressed = compress(*number, stop); !compressed) result = compressed;
      if (stop) break;
      used += size_of(path) + size_of(path + ".gz");
      if (used <= budget) continue;
    }
    expired.push_back(path);
  }
  // The oldest first, so that at no moment is there a gap in what is left.
  for (auto path = expired.rbegin(); path != expired.rend(); ++path) {
    ::unlink(path->c_str());
    ::unlink((*path + ".gz").c_str());
  }
  return result;
}

}  // namespace orphan

#include "history_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <set>

namespace orphan {
namespace {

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

}  // namespace

Result<UniqueFd> open_regular_file(const std::string& path, int flags) {
  UniqueFd fd(::open(path.c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600));
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) return errno_error("cannot open " + path);
  if (S_ISREG(status.st_mode)) return fd;
  return Error{"cannot open " + path + ": it is not a regular file (remove it)", EINVAL};
}

Result<GzFile> open_for_reading(const std::string& path) {
  auto fd = open_regular_file(path, O_RDONLY);
  if (!fd) return fd.error();
  GzFile file(gzdopen(fd->get(), "rb"));
  if (!file) return errno_error("cannot open " + path, ENOMEM);
  (void)fd->release();
  return file;
}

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
  auto file = open_for_reading(path);
  if (!file && file.error().code == ENOENT) return open_for_reading(path + ".gz");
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

uint64_t HistoryFiles::bytes(uint64_t number) const {
  return size_of(plain_path(number)) + size_of(plain_path(number) + ".gz");
}

void HistoryFiles::remove(uint64_t number) const {
  ::unlink(plain_path(number).c_str());
  ::unlink((plain_path(number) + ".gz").c_str());
}

void for_each_record(gzFile file, const std::function<void(const RecordView&)>& visit) {
  gzrewind(file);
  std::array<char, 65536> buffer;
  std::string line;
  for (int got = 0; (got = gzread(file, buffer.data(), buffer.size())) > 0;) {
    for (std::string_view rest(buffer.data(), got); !rest.empty();) {
      const size_t end = rest.find('\n');
      if (line.size() <= kMaxLineBytes) line += rest.substr(0, end);
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      if (history_version(line) > kHistoryVersion) return;
      if (const auto record = view_record(line)) visit(*record);
      line.clear();
    }
  }
}

}  // namespace orphan

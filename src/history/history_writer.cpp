#include "history_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "archiver.h"
#include "history_format.h"
#include "orphan/sys/background_thread.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

constexpr uint64_t kFilesInLimit = 8;
constexpr uint64_t kSmallestFile = 512;
constexpr uint64_t kReserve = uint64_t{1} << 20;
constexpr size_t kMaxBacklog = size_t{4} << 20;
constexpr auto kRetryEvery = std::chrono::seconds(1);

bool out_of_space(const Error& error) {
  return error.code == ENOSPC || error.code == EDQUOT;
}

Result<> write_what_fits(int fd, std::string_view& data, uint64_t& size) {
  while (!data.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size()));
    if (written < 0) return errno_error("cannot write the history");
    data.remove_prefix(written);
    size += written;
  }
  return {};
}

}  // namespace

HistoryWriter::HistoryWriter(std::string directory, uint64_t max_bytes)
    : files_(std::move(directory)), max_bytes_(max_bytes) {}

HistoryWriter::~HistoryWriter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (worker_.joinable()) worker_.join();
  if (failing_ && !flush_backlog()) {
    log::warning("{} history records are lost: they could not be written to {}",
                 dropped_ + std::count(backlog_.begin(), backlog_.end(), '\n'), files_.directory());
  }
}

Result<> HistoryWriter::start() {
  const auto numbers = files_.list();
  if (!numbers) return numbers.error();
  const auto foreign = [this](uint64_t number) { return files_.is_foreign(number); };
  if (std::any_of(numbers->begin(), numbers->end(), foreign)) {
    log::warning("some history in {} is from a newer orphand or unreadable: kept, but not shown",
                 files_.directory());
  }
  std::string_view nothing;
  if (auto opened = write_out(nothing); !opened && !out_of_space(opened.error())) return opened;
  worker_ = start_background_thread([this] { work(); });
  return {};
}

uint64_t HistoryWriter::file_limit() const {
  return std::max(max_bytes_ / kFilesInLimit, kSmallestFile);
}

// Goes by what is on disk, because a daemon in another PID namespace may share the directory.
Result<> HistoryWriter::open_file() {
  if (auto made = make_directory(files_.directory(), 0700); !made) return made;
  const auto numbers = files_.list();
  if (!numbers) return numbers.error();
  if (!numbers->empty() && numbers->back() >= number_) {
    number_ = numbers->back();
    if (!files_.can_continue(number_, file_limit())) ++number_;
  }
  const std::string path = files_.plain_path(number_);
  auto opened = open_regular_file(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW);
  if (!opened) return opened.error();
  UniqueFd& fd = *opened;
  reserved_ = size_ = std::max<off_t>(::lseek(fd.get(), 0, SEEK_END), 0);
  // A torn last record is closed off, not cut off, so that a file only ever grows under a reader.
  char last = 0;
  const bool whole = size_ > 0 && ::pread(fd.get(), &last, 1, size_ - 1) == 1 && last == '\n';
  preamble_ = size_ == 0 ? history_header() : whole ? "" : "\n";
  file_ = std::move(fd);
  return {};
}

// Leaves in `data` what was not written.
Result<> HistoryWriter::write_out(std::string_view& data) {
  // Someone who makes room by deleting the file must not silence the history. A full file is
  // left, unless a record may be half written.
  struct stat status {};
  const bool present = file_ && ::fstat(file_.get(), &status) == 0 && status.st_nlink > 0;
  size_ = status.st_size;
  if (!present || (size_ >= file_limit() && !failing_)) {
    file_.reset();
    if (auto opened = open_file(); !opened) return opened;
  }
  std::string_view preamble = preamble_;
  Result<> result = write_what_fits(file_.get(), preamble, size_);
  preamble_.erase(0, preamble_.size() - preamble.size());
  return result ? write_what_fits(file_.get(), data, size_) : result;
}

Result<> HistoryWriter::flush_backlog() {
  std::string_view rest = backlog_;
  Result<> result = write_out(rest);
  backlog_.erase(0, backlog_.size() - rest.size());
  if (!result) return result;
  log::info("the history is being written again; {} records were lost", dropped_);
  backlog_.shrink_to_fit();
  dropped_ = 0;
  failing_ = false;
  return {};
}

void HistoryWriter::hold(std::string_view lines) {
  const size_t room = kMaxBacklog - backlog_.size();
  const size_t kept = lines.substr(0, room).rfind('\n') + 1;  // 0 if no whole line fits.
  backlog_ += lines.substr(0, kept);
  dropped_ += std::count(lines.begin() + kept, lines.end(), '\n');
}

void HistoryWriter::append(std::string_view lines) {
  const std::lock_guard lock(mutex_);
  Result<> result = failing_ ? flush_backlog() : Result<>();
  if (result) result = write_out(lines);
  if (result) return rotate_if_full();
  ++errors_;
  hold(lines);
  if (std::exchange(failing_, true)) return;
  log::warning("{} (in {}); reaping goes on, and records wait in memory until it can be written",
               result.error().message, files_.directory());
  wake_.notify_one();
}

void HistoryWriter::rotate_if_full() {
  if (size_ >= file_limit()) {
    std::string_view nothing;
    (void)write_out(nothing);  // Opens the next file. If not, the next append reports it.
  } else if (reserved_ >= std::min(size_ + kReserve / 2, file_limit())) {
    return;
  }
  chores_ = true;
  wake_.notify_one();
}

void HistoryWriter::set_max_bytes(uint64_t max_bytes) {
  const std::lock_guard lock(mutex_);
  max_bytes_ = max_bytes;
  if (!failing_) rotate_if_full();
  chores_ = true;
  wake_.notify_one();
}

void HistoryWriter::work() {
  Archiver archiver(files_, stopping_);
  bool warned = false;
  bool postponed = false;  // Another daemon was at the files.
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (failing_ && flush_backlog()) rotate_if_full();
    if (!std::exchange(chores_, false)) {
      failing_ || postponed ? void(wake_.wait_for(lock, kRetryEvery)) : wake_.wait(lock);
      chores_ = chores_ || postponed;
      continue;
    }
    const uint64_t active = number_;
    // Room is left for the file being written and for one being compressed.
    const uint64_t budget = max_bytes_ - std::min(max_bytes_, 2 * file_limit());
    const uint64_t room_for_the_quiet = 2 * file_limit();
    const uint64_t reserve = reserved_ = std::min(size_ + kReserve, file_limit());
    const UniqueFd file(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
    lock.unlock();

    // Blocks claimed now still take records after others have filled the disk. Best effort.
    ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, reserve);
    const Result<> archived = archiver.run(active, budget, room_for_the_quiet);
    postponed = !archived && archived.error().code == EWOULDBLOCK;
    if (!archived && !postponed && !warned && !out_of_space(archived.error())) {
      log::warning("{}; it stays as it is", archived.error().message);
    }
    if (!postponed) warned = !archived;
    lock.lock();
  }
}

}  // namespace orphan

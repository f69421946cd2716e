#include "orphan/sys/log.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "orphan/sys/background_thread.h"
#include "orphan/sys/files.h"
#include "orphan/sys/text.h"

namespace orphan::log {
namespace {

Journal journal = nullptr;

void write_now(Level level, std::string_view message, const Fields& fields) {
  const std::string text = printable(message);
  if (takes_fields() && journal(level, text, fields)) return;
  const char* tag = level == Level::kError     ? "error: "
                    : level == Level::kWarning ? "warning: "
                                               : "";
  // There is nowhere to report that the log cannot be written.
  (void)write_all(STDERR_FILENO, fmt::format("orphand: {}{}\n", tag, text));
}

constexpr size_t kMaxBacklogBytes = size_t{8} << 20;
constexpr std::chrono::seconds kLastChance{1};

struct Line {
  Level level;
  std::string message;
  Fields fields;
  size_t bytes;
};

struct Backlog {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Line> lines;
  size_t bytes = 0;  // With those of the line that is being written.
  uint64_t dropped =
      0;  // Once one is, all are until the rest have been written: one gap, one note.
  bool open = false;
  bool has_thread = false;
};

// Never destroyed, because its thread outlives main().
Backlog& backlog() {
  static Backlog& instance = *new Backlog;
  return instance;
}

void drain() {
  Backlog& waiting = backlog();
  std::unique_lock lock(waiting.mutex);
  while (true) {
    waiting.changed.wait(lock, [&] { return !waiting.lines.empty() || waiting.dropped > 0; });
    if (waiting.lines.empty()) {
      const uint64_t dropped = std::exchange(waiting.dropped, 0);
      waiting.lines.push_back(
          {Level::kWarning,
           fmt::format("{} lines were dropped, because the log was not being read", dropped),
           {},
           0});
    }
    const Line line = std::move(waiting.lines.front());
    waiting.lines.pop_front();
    lock.unlock();
    write_now(line.level, line.message, line.fields);
    lock.lock();
    waiting.bytes -= line.bytes;
    waiting.changed.notify_all();
  }
}

}  // namespace

bool send_to_journal(Level level, const std::string& message, const Fields& fields) {
  std::vector<std::string> entries = {"MESSAGE=" + message, "SYSLOG_IDENTIFIER=orphand",
                                      fmt::format("PRIORITY={}", static_cast<int>(level))};
  for (const auto& [name, value] : fields) {
    entries.push_back(fmt::format("{}={}", name, printable(value)));
  }
  std::vector<iovec> parts;
  parts.reserve(entries.size());
  for (std::string& entry : entries) parts.push_back({entry.data(), entry.size()});
  return sd_journal_sendv(parts.data(), static_cast<int>(parts.size())) >= 0;
}

void use_journal(Journal send) {
  journal = send;
}

bool takes_fields() {
  // The variable is inherited, so it counts only if it names our own standard error.
  static const bool connected = [] {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat ours {};
    return stream != nullptr && ::fstat(STDERR_FILENO, &ours) == 0 &&
           fmt::format("{}:{}", ours.st_dev, ours.st_ino) == stream;
  }();
  return connected && journal != nullptr;
}

void write(Level level, std::string_view message, const Fields& fields) {
  Backlog& waiting = backlog();
  std::unique_lock lock(waiting.mutex);
  if (!waiting.open) {
    lock.unlock();
    return write_now(level, message, fields);
  }
  size_t bytes = sizeof(Line) + message.size();
  for (const auto& field : fields) bytes += sizeof field + field.second.size();
  if (waiting.dropped > 0 || waiting.bytes + bytes > kMaxBacklogBytes) {
    ++waiting.dropped;
  } else {
    waiting.bytes += bytes;
    waiting.lines.push_back({level, std::string(message), fields, bytes});
  }
  waiting.changed.notify_all();
}

BackgroundWriter::BackgroundWriter() {
  struct stat target {};
  if (::fstat(STDERR_FILENO, &target) == 0 && S_ISREG(target.st_mode))
    return;  // It needs no reader.
  Backlog& waiting = backlog();
  const std::lock_guard lock(waiting.mutex);
  // It may be stuck in a write for good, so nobody ever waits for its end.
  if (!waiting.has_thread) start_background_thread(drain).detach();
  waiting.has_thread = waiting.open = true;
}

BackgroundWriter::~BackgroundWriter() {
  Backlog& waiting = backlog();
  std::unique_lock lock(waiting.mutex);
  waiting.changed.wait_for(lock, kLastChance, [&] { return waiting.bytes == 0; });
  waiting.open = false;
}

}  // namespace orphan::log

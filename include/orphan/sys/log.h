// The daemon's log: standard error, or the journal with fields when systemd connected it.
// A message is always one line, because it is escaped here. Any thread may log.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace orphan::log {

enum class Level { kError = 3, kWarning = 4, kInfo = 6 };  // As in syslog.

// Journal fields, such as {"ORPHAND_PID", "4242"}. The names must be literals.
using Fields = std::vector<std::pair<std::string_view, std::string>>;

void write(Level level, std::string_view message, const Fields& fields = {});

// Lines go to the journal only after use_journal(send_to_journal). Call it before any thread
// starts.
bool send_to_journal(Level level, const std::string& message, const Fields& fields);
using Journal = decltype(&send_to_journal);
void use_journal(Journal send);

// While one of these lives, write() never waits for whoever reads the log. Lines wait in memory
// instead, up to a limit past which they are dropped and counted.
class BackgroundWriter {
 public:
  BackgroundWriter();
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  // Gives the lines that still wait a moment to be written.
  ~BackgroundWriter();
};

// Whether fields go anywhere, so that a caller need not build them otherwise.
bool takes_fields();

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kError, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace orphan::log

#include "orphan/sys/log.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdlib>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "orphan/sys/files.h"
#include "orphan/sys/text.h"

namespace orphan::log {
namespace {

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

}  // namespace

bool takes_fields() {
  // The variable is inherited, so it counts only if it names our own standard error.
  static const bool connected = [] {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat ours {};
    return stream != nullptr && ::fstat(STDERR_FILENO, &ours) == 0 &&
           fmt::format("{}:{}", ours.st_dev, ours.st_ino) == stream;
  }();
  return connected;
}

void write(Level level, std::string_view message, const Fields& fields) {
  const std::string text = printable(message);
  if (takes_fields() && send_to_journal(level, text, fields)) return;
  const char* tag = level == Level::kError     ? "error: "
                    : level == Level::kWarning ? "warning: "
                                               : "";
  // There is nowhere to report that the log cannot be written.
  (void)write_all(STDERR_FILENO, fmt::format("orphand: {}{}\n", tag, text));
}

}  // namespace orphan::log

// Apart from log.cpp, so that a program that never uses the journal needs no libsystemd.
#include <sys/uio.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "orphan/sys/log.h"
#include "orphan/sys/text.h"

namespace orphan::log {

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

}  // namespace orphan::log

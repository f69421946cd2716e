#include "exchange.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "orphan/protocol/client.h"
#include "orphan/sys/files.h"

namespace orphan::ctl {

Result<std::string> fetch(const Options& options, const Request& request) {
  constexpr size_t kLongestRefusal = size_t{64} << 10;  // A longer reply need not be parsed.
  auto reply = ask_daemon(options.socket, request, options.timeout);
  if (!reply || reply->size() > kLongestRefusal) return reply;
  if (const auto fields = open_reply(*reply); !fields) return fields.error();
  return reply;
}

Result<std::string> fetch_when_free(const Options& options, const Request& request) {
  const BootTime deadline = BootClock::now() + options.timeout;
  for (Duration wait = std::chrono::milliseconds(10 + ::getpid() % 10);;
       wait = std::min<Duration>(2 * wait, std::chrono::seconds(1))) {
    auto reply = fetch(options, request);
    if (reply || reply.error().code != EBUSY || BootClock::now() + wait > deadline) return reply;
    std::this_thread::sleep_for(wait);
  }
}

Request request_for(const Options& options, Verb verb) {
  Request request = options.request;
  request.verb = verb;
  request.filter = options.selection.filter;
  return request;
}

cli::View current_view() {
  return {cli::Terminal::of(STDOUT_FILENO)};
}

Result<int> print(std::string_view text) {
  const auto written = write_all(STDOUT_FILENO, text);
  if (!written) return errno_error("cannot write to standard output", written.error().code);
  return 0;
}

Result<int> print_as_asked(const Options& options, Result<std::string> text) {
  if (!text) return text.error();
  return print(options.json && ::isatty(STDOUT_FILENO) != 0 ? printable_json(std::move(*text))
                                                            : *text);
}

void complain(std::string_view message) {
  (void)write_all(STDERR_FILENO, "orphanctl: " + printable(message) + '\n');
}

}  // namespace orphan::ctl

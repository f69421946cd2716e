#include "exchange.h"

#include <unistd.h>

#include "orphan/protocol/client.h"
#include "orphan/sys/files.h"

namespace orphan::ctl {

Result<std::string> fetch(const Options& options, const Request& request) {
  constexpr size_t kLongestRefusal = size_t{64} << 10;  // A longer reply need not be parsed.
  auto reply = ask_daemon(options.socket, request, options.timeout);
  if (!reply || reply->size() > kLongestRefusal) return reply;
  if (const auto decoded = cli::decode_reply(*reply); !decoded) return decoded.error();
  return reply;
}

Request request_for(const Options& options, Verb verb) {
  Request request = options.request;
  request.verb = verb;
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

Result<int> print_json(std::string_view json) {
  return ::isatty(STDOUT_FILENO) != 0 ? print(cli::printable_json(json)) : print(json);
}

void complain(std::string_view message) {
  (void)write_all(STDERR_FILENO, "orphanctl: " + printable(message) + '\n');
}

Result<int> ask_and_print(const Options& options, const Request& request, const Renderer& render) {
  const auto reply = fetch(options, request);
  if (!reply) return reply.error();
  if (options.json) return print_json(*reply);
  const auto decoded = cli::decode_reply(*reply);
  if (!decoded) return decoded.error();
  const auto text = render(*decoded, current_view());
  if (!text) return text.error();
  return print(*text);
}

}  // namespace orphan::ctl

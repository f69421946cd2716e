#include "commands.h"
#include "exchange.h"
#include "parser.h"

namespace orphan::ctl {

int orphanctl(const std::vector<std::string>& arguments) {
  const auto invocation = parse_arguments(arguments);
  if (!invocation) {
    complain(invocation.error().message);
    return 2;
  }
  const Result<int> status = invocation->command != nullptr
                                 ? invocation->command->run(invocation->options)
                                 : print(invocation->text);
  if (status) return *status;
  if (status.error().code != EPIPE) complain(status.error().message);
  return 1;
}

}  // namespace orphan::ctl

// What all commands do: ask the daemon, and print.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "options.h"
#include "orphan/view/reply.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {

// The text of a reply that is no refusal.
Result<std::string> fetch(const Options& options, const Request& request);

// The command line's request, with this verb.
Request request_for(const Options& options, Verb verb);

// How standard output is to be drawn, now.
cli::View current_view();

// Writes to standard output in one piece. The int is the exit status, 0.
Result<int> print(std::string_view text);
Result<int> print_json(std::string_view json);

// One escaped line on standard error.
void complain(std::string_view message);

using Renderer = std::function<Result<std::string>(const cli::Decoded&, const cli::View&)>;

// Asks, and prints the reply as it is under --json or else as `render` gives it.
Result<int> ask_and_print(const Options& options, const Request& request, const Renderer& render);

}  // namespace orphan::ctl

// What the commands that list records share.
#pragma once

#include <string>
#include <string_view>

#include "grammar.h"
#include "orphan/view/listing.h"

namespace orphan::ctl {

std::string json_of(cli::Records records, const Json& fields = Json::object());

std::string paragraph(std::string_view text, const cli::View& view);

// The filters, --sort and --reverse.
Arguments selection_arguments();
Argument since_argument();
Argument until_argument();
Arguments operator+(Arguments first, const Arguments& second);

Subcommand replay_command();

}  // namespace orphan::ctl

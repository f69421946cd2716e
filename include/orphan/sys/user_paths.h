// Where an ordinary user's files are, by the XDG Base Directory Specification.
#pragma once

#include <string>

#include "orphan/sys/result.h"

namespace orphan {

// ~/.config/orphand/orphand.toml. Empty for a user with no home.
std::string user_config_file();

// ~/.local/state/orphand, or the runtime directory for a user who cannot write to their home.
std::string user_state_dir();

// $XDG_RUNTIME_DIR/orphand, /run/user/UID/orphand or /tmp/orphand-UID: the first that is, or can
// become, the user's alone. It may not exist yet.
std::string user_runtime_dir();

// Creates the directory if need be, and refuses one that another user could have filled.
Result<> make_private_directory(const std::string& path);

}  // namespace orphan

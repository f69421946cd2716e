// The shapes of words that can be shown to anyone. No function here looks at the file system.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace orphan::harmless {

// Whether `word` is one of the space-separated `words`.
bool is_among(std::string_view words, std::string_view word);

// "serve", "port-forward", "test:watch": all its parts are words that command lines often have.
bool is_common(std::string_view word);
// A common word, or one or two words that are each too short for a password.
bool is_subcommand(std::string_view word);
// Of an option, a variable or a program: letters, digits and "-_.", with nothing random in it.
bool is_name(std::string_view word);
// "org.example.Main".
bool is_java_class(std::string_view word);
// "8080", "0.5", "30s", "127.0.0.1:80". No more digits in a row than a port has.
bool is_small_number(std::string_view word);

// Each is empty if the word is no such thing, and otherwise has *** for its private parts.
std::optional<std::string> as_path(std::string_view word);
std::optional<std::string> as_url(std::string_view word);

// Has *** for each run of letters and digits that no person would have chosen as a name.
std::string without_random_parts(std::string_view text);

// Whether this name says that its value is secret. That only ever hides more: a PIN looks like a
// small number, and a key can look like a path.
bool announces_secret(std::string_view name);

}  // namespace orphan::harmless

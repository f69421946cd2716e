// What is known about the names and shapes of credentials.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace orphan {

enum class Secrecy {
  kNone,
  kIfOpaque,  // "key", "auth": a secret only if the value looks like one.
  kAlways,
};

// Of the value of a flag, variable, query parameter, header or JSON key with this name.
Secrecy secrecy_of(std::string_view name);

// If `word` has the shape of a well-known token, the length of its public prefix; otherwise 0.
size_t token_prefix(std::string_view word);

// A flag that carries a secret for one program only.
struct SecretFlag {
  enum class Value {
    kAttached,   // -pSECRET; a bare -p prompts.
    kAnywhere,   // Attached, or the next argument.
    kAfterUser,  // The same, as USER:SECRET or USER%SECRET.
    kNextWord,   // Never attached.
  };
  std::string_view program;  // With a final *, every name that begins so.
  std::string_view flag;
  Value value;
};

// The name that find_secret_flag() knows this program by, or nothing.
std::string_view program_with_secret_flags(std::string_view name);
// The flag of `program` that `word` begins with.
std::optional<SecretFlag> find_secret_flag(std::string_view program, std::string_view word);

}  // namespace orphan

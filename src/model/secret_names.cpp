#include "secret_names.h"

#include <algorithm>
#include <array>
#include <span>

namespace orphan {
namespace {

using Words = std::span<const std::string_view>;
using Value = SecretFlag::Value;

// These count at the end of a word too, as in PGPASSWORD.
constexpr std::string_view kSecretEndings[] = {
    "password",   "passwd",    "passcode",  "passphrase",  "secret",
    "token",      "apikey",    "accesskey", "authkey",     "secretkey",
    "privatekey", "storepass", "keypass",   "requirepass", "sshpass"};
constexpr std::string_view kSecretLastWords[] = {"pass",          "pw",     "pwd",
                                                 "authorization", "cookie", "masterauth"};
constexpr std::string_view kDoubtfulLastWords[] = {"key",   "auth", "credential", "credentials",
                                                   "creds", "sig",  "signature"};
// --password-file names a place; --no-password is a switch.
constexpr std::string_view kHarmlessLastWords[] = {
    "file", "path", "dir",   "stdin", "fd",     "env",   "name",   "type",
    "ttl",  "url",  "store", "limit", "length", "count", "prompt", "endpoint"};
constexpr std::string_view kHarmlessFirstWords[] = {"no",     "ask",     "use",
                                                    "enable", "disable", "skip"};
constexpr std::string_view kHarmlessKeys[] = {"public", "sort", "primary", "partition", "cache"};

constexpr std::string_view kTokenPrefixes[] = {
    "ghp_",  "gho_",  "ghu_",  "ghs_", "ghr_",     "github_pat_", "glpat-",   "glrt-",    "xoxb-",
    "xoxp-", "xoxa-", "xapp-", "sk-",  "sk_live_", "sk_test_",    "rk_live_", "AKIA",     "ASIA",
    "AIza",  "ya29.", "eyJ",   "npm_", "pypi-",    "hf_",         "hvs.",     "dckr_pat_"};
constexpr size_t kShortestToken = 20;

constexpr SecretFlag kSecretFlags[] = {
    {"mysql*", "-p", Value::kAttached},
    {"mariadb*", "-p", Value::kAttached},
    {"7z*", "-p", Value::kAttached},
    {"sshpass", "-p", Value::kAnywhere},
    {"mongo*", "-p", Value::kAnywhere},
    {"redis-*", "-a", Value::kAnywhere},
    {"ldap*", "-w", Value::kAnywhere},
    {"sqlcmd", "-P", Value::kAnywhere},
    {"mosquitto*", "-P", Value::kAnywhere},
    {"ipmitool", "-P", Value::kAnywhere},
    {"zip", "-P", Value::kAnywhere},
    {"unzip", "-P", Value::kAnywhere},
    {"openssl", "-k", Value::kNextWord},
    {"smb*", "-U", Value::kAfterUser},
    {"curl", "--user", Value::kAfterUser},
    {"curl", "--proxy-user", Value::kAfterUser},
    {"curl", "-u", Value::kAfterUser},
    {"curl", "-U", Value::kAfterUser},
    {"curl", "-b", Value::kAnywhere},
    {"login", "-p", Value::kAnywhere},  // As in `docker login` and `az login`.
};

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

bool among(Words words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool has_secret_ending(std::string_view word) {
  return std::any_of(std::begin(kSecretEndings), std::end(kSecretEndings), [word](auto ending) {
    return word.back() == ending.back() && word.ends_with(ending);
  });
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
  if (name == "PWD") return Secrecy::kNone;
  std::array<char, 96> lower;
  if (name.size() > lower.size()) name.remove_prefix(name.size() - lower.size());

  // Words are runs of letters, and a capital after a small letter begins a new one.
  std::string_view first;
  std::string_view previous;
  std::string_view last;
  bool secret = false;
  for (size_t end = 0; end < name.size();) {
    const size_t start = end;
    for (; end < name.size() && is_upper(name[end]); ++end) lower[end] = name[end] - 'A' + 'a';
    for (; end < name.size() && is_lower(name[end]); ++end) lower[end] = name[end];
    if (end == start) {
      ++end;
      continue;
    }
    previous = last;
    last = {&lower[start], end - start};
    if (first.empty()) first = last;
    // DB_PASS_PROD, but not --pass-through.
    secret = secret || has_secret_ending(last) || name.substr(start, end - start) == "PASS";
  }

  Secrecy secrecy = Secrecy::kNone;
  if (secret || among(kSecretLastWords, last)) {
    secrecy = Secrecy::kAlways;
  } else if (last == "key" && !previous.empty()) {
    secrecy = among(kHarmlessKeys, previous) ? Secrecy::kNone : Secrecy::kAlways;
  } else if (among(kDoubtfulLastWords, last)) {
    secrecy = Secrecy::kIfOpaque;
  }
  if (secrecy == Secrecy::kNone || among(kHarmlessLastWords, last)) return Secrecy::kNone;
  return among(kHarmlessFirstWords, first) ? Secrecy::kNone : secrecy;
}

size_t token_prefix(std::string_view word) {
  if (word.size() < kShortestToken) return 0;
  for (const std::string_view prefix : kTokenPrefixes) {
    if (word[0] != prefix[0] || !word.starts_with(prefix)) continue;
    // A name such as npm_config_registry_url has neither capitals nor digits.
    const bool random = std::any_of(word.begin() + prefix.size(), word.end(),
                                    [](char c) { return is_upper(c) || (c >= '0' && c <= '9'); });
    return random ? prefix.size() : 0;
  }
  return 0;
}

std::string_view program_with_secret_flags(std::string_view name) {
  for (const auto& [program, flag, value] : kSecretFlags) {
    const bool family = program.ends_with('*');
    if (family ? name.starts_with(program.substr(0, program.size() - 1)) : name == program) {
      return program;
    }
  }
  return {};
}

std::optional<SecretFlag> find_secret_flag(std::string_view program, std::string_view word) {
  for (const SecretFlag& entry : kSecretFlags) {
    if (entry.program != program) continue;
    const bool whole = entry.flag.starts_with("--") || entry.value == Value::kNextWord;
    if (whole ? word == entry.flag : word.starts_with(entry.flag)) return entry;
    // The last of several short flags, as in `curl -su`. What follows must look like USER:SECRET.
    if (whole || entry.value != Value::kAfterUser || word.starts_with("--")) continue;
    if (word.ends_with(entry.flag.back())) return SecretFlag{program, word, entry.value};
  }
  return std::nullopt;
}

}  // namespace orphan

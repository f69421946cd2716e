#include "harmless.h"

#include <algorithm>

#include "orphan/rules/privacy.h"
#include "orphan/sys/spelling.h"

namespace orphan::harmless {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// None of them is a usual default password, as "admin", "guest" and "postgres" are.
constexpr std::string_view kCommonWords =
    "add addr address agent all api app apply approve archive attach auto backup batch bench bind "
    "browser build bundle cache cat check checkout child classpath clean client clone cluster "
    "color commit compile compose config configure connect console container copy cp create daemon "
    "debug delete deploy describe destroy dev development diff dir disable down download dump "
    "enable error exec execute export false fetch file follow foreground format forward function "
    "generate get headless help host http idle import index info init input inspect install job "
    "json kernel language launch launcher level lint list listen load log login logs lsp manager "
    "master migrate mode monitor mount no node nolisten notebook off on out output package plan "
    "plugin pod pool port prefix preview process prod production provider proxy publish pull push "
    "queue release reload remote remove render renderer repl restart restore run runner runserver "
    "scheduler serve server service set shell show socket ssh start status stdio stop stream sync "
    "tail task tcp test tests timeout tool trace train true tunnel type udp unit up update upgrade "
    "upload utility validate verbose verify version wait watch web worker workflow yaml zygote";

// A word that does not begin like a path is a file only with one of these endings.
constexpr std::string_view kFileEndings =
    "bash bin bz2 c cc cfg cjs conf cpp crt cs css csv dat db deb dll env exe go gz h hcl html img "
    "ini ipynb iso jar java jpg js json jsonl jsx lock log lua md mjs mk mkv mp3 mp4 out parquet "
    "pdf pem php pid pl png properties pt py qcow2 rb rs sh so sock sql sqlite tar tf tgz toml ts "
    "tsv tsx txt war wav webm xml xz yaml yml zip zst";

constexpr std::string_view kSecretEndings[] = {
    "pass", "password", "passwd", "passphrase", "passcode",      "pw",     "pwd",         "otp",
    "key",  "secret",   "token",  "auth",       "authorization", "cookie", "credentials", "bearer"};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_small(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}
bool is_letter(char c) {
  return is_small(c) || is_capital(c);
}
bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(
      text, [&](char c) { return is_alphanumeric(c) || punctuation.find(c) != kNowhere; });
}

template <typename Test>
bool all_parts(std::string_view text, std::string_view separators, const Test& test) {
  for (size_t end = 0; end != kNowhere; text.remove_prefix(end == kNowhere ? 0 : end + 1)) {
    end = text.find_first_of(separators);
    if (!test(text.substr(0, end))) return false;
  }
  return true;
}

// People write "report2024", "getUserName" and "4m12s". Generators mix digits and cases.
bool is_random(std::string_view run) {
  constexpr size_t kTooShortToTell = 5;  // "log4j", "amd64".
  constexpr size_t kMostDigits = 10;     // A date, or the seconds since 1970.
  constexpr size_t kMostLetters = 24;
  constexpr size_t kShortestCamelWord = 5;  // On average.
  if (run.size() <= kTooShortToTell) return false;
  if (is_digit(run[0]) && run.find_first_not_of("0123456789dhms") == kNowhere) {
    return run.size() > kMostDigits;
  }
  const std::string_view letters = run.substr(0, run.find_last_not_of(kDigits) + 1);
  size_t humps = 0;
  for (size_t i = 1; i < letters.size(); ++i) {
    if (is_small(letters[i - 1]) && is_capital(letters[i])) ++humps;
  }
  return !std::ranges::all_of(letters, is_letter) || letters.size() > kMostLetters ||
         run.size() - letters.size() > kMostDigits || humps * kShortestCamelWord > letters.size();
}

bool is_port(std::string_view text) {
  return !text.empty() && text.size() <= 5 && text.find_first_not_of(kDigits) == kNowhere;
}

// "example.org:443" or "[::1]:80".
bool is_host(std::string_view text) {
  const size_t end = text.starts_with('[') ? text.find(']') + 1 : text.find(':');
  const std::string_view rest = text.substr(std::min(end, text.size()));
  return has_only(text.substr(0, end), text.starts_with('[') ? "[]:." : "-._*") &&
         (rest.empty() || (rest[0] == ':' && is_port(rest.substr(1))));
}

}  // namespace

bool is_among(std::string_view words, std::string_view word) {
  if (word.empty() || word.find(' ') != kNowhere) return false;
  for (size_t at = words.find(word); at != kNowhere; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

bool is_common(std::string_view word) {
  return all_parts(word, "-_:", [](std::string_view part) { return is_among(kCommonWords, part); });
}

bool is_subcommand(std::string_view word) {
  constexpr size_t kShortestPassword = 8;  // What nearly every service insists on.
  const auto is_short = [](std::string_view part) {
    return !part.empty() && part.size() < kShortestPassword && std::ranges::all_of(part, is_small);
  };
  return (std::ranges::count(word, '-') <= 1 && all_parts(word, "-", is_short)) || is_common(word);
}

bool is_name(std::string_view word) {
  constexpr size_t kLongestName = 64;
  return !word.empty() && word.size() <= kLongestName && has_only(word, "-_.") &&
         without_random_parts(word) == word;
}

bool is_java_class(std::string_view word) {
  const std::string_view last = word.substr(word.rfind('.') + 1);
  return is_among("com org net io", word.substr(0, word.find('.'))) && is_name(word) &&
         !last.empty() && is_capital(last[0]);
}

bool is_small_number(std::string_view word) {
  if (const size_t colon = word.find(':'); colon != kNowhere) {
    const std::string_view host = word.substr(0, colon);
    return is_port(word.substr(colon + 1)) &&
           (host.empty() || is_among("* localhost", host) || is_small_number(host));
  }
  const size_t end = word.find_last_of(kDigits) + 1;
  const std::string_view unit = word.substr(end);
  return std::ranges::count(word, '.') <= 3 && all_parts(word.substr(0, end), ".", is_port) &&
         (unit.empty() || is_among("% d h m ms s k K M g G Ki Mi Gi KB MB GB", unit));
}

std::optional<std::string> as_path(std::string_view word) {
  // A colon, a comma or a lone @ is how programs join a user, a password and a host.
  for (size_t i = 0; i < word.size(); ++i) {
    const bool scope = word[i] == '@' && i > 0 && word[i - 1] == '/';  // node_modules/@types
    const bool foreign_letter = static_cast<unsigned char>(word[i]) >= 0x80;
    if (!scope && !foreign_letter && !has_only(word.substr(i, 1), "/._-~*")) return std::nullopt;
  }
  const bool rooted = word.starts_with('/') || is_among(". .. ~", word.substr(0, word.find('/')));
  const size_t dot = word.rfind('.');
  if (!rooted && (dot == kNowhere || !is_among(kFileEndings, word.substr(dot + 1)))) {
    return std::nullopt;
  }
  return without_random_parts(word);
}

std::optional<std::string> as_url(std::string_view word) {
  constexpr std::string_view kSeparator = "://";
  const size_t separator = word.find(kSeparator);
  const std::string_view scheme = word.substr(0, separator);
  const auto is_scheme = [](std::string_view part) { return is_name(part); };  // jdbc:mysql
  if (separator == kNowhere || !all_parts(scheme, ":+", is_scheme)) return std::nullopt;
  std::string shown = std::string(scheme).append(kSeparator);
  word.remove_prefix(shown.size());

  const std::string_view authority = word.substr(0, word.find_first_of("/?#;"));
  const std::string_view rest = word.substr(authority.size());
  const std::string_view host = authority.substr(authority.rfind('@') + 1);
  // A later @ may end a password that has a slash in it, so nothing is sure to be the host.
  if (rest.find('@') != kNowhere || !is_host(host)) return shown.append(kMask);
  if (host.size() < authority.size()) shown.append(kMask).append("@");
  shown += without_random_parts(host);
  if (rest.empty() || rest == "/") return shown.append(rest);
  return shown.append(rest.substr(0, 1)).append(kMask);
}

std::string without_random_parts(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = std::ranges::find_if_not(text, is_alphanumeric) - text.begin();
    const std::string_view run = text.substr(0, std::max<size_t>(length, 1));
    shown += is_random(run) ? kMask : run;
    text.remove_prefix(run.size());
  }
  return shown;
}

bool announces_secret(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower.ends_with("file") || lower.ends_with("path") || lower.ends_with("dir")) return false;
  return !all_parts(lower, "-_.:=/ '\"", [](std::string_view part) {
    const auto ends_it = [&](std::string_view ending) { return part.ends_with(ending); };
    return part != "pin" && part != "code" && std::ranges::none_of(kSecretEndings, ends_it);
  });
}

}  // namespace orphan::harmless

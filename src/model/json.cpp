#include "orphan/model/json.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "orphan/sys/signals.h"

namespace orphan {
namespace {

using namespace std::string_view_literals;

constexpr auto kPlain = [] {
  std::array<bool, 256> plain{};
  for (size_t c = ' '; c < 0x7f; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

bool is_plain(char c) {
  return kPlain[static_cast<unsigned char>(c)];
}

bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}

void append_escape(std::string& out, char c) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  constexpr std::string_view kHex = "0123456789abcdef";
  out += '\\';
  if (const size_t index = kSpecial.find(c); index != std::string_view::npos) {
    out += kLetters[index];
  } else {
    out += {'u', '0', '0', kHex[c >> 4], kHex[c & 0xf]};
  }
}

template <typename Integer>
void append_number(std::string& out, Integer value, int base = 10) {
  std::array<char, 24> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), value, base).ptr;
  out.append(digits.data(), end - digits.data());
}

void append_bool(std::string& out, bool value) {
  out += value ? "true"sv : "false"sv;
}

void append_pid(std::string& out, pid_t pid) {
  pid == 0 ? void(out += "null"sv) : append_number(out, pid);
}

void append_string_or_null(std::string& out, std::string_view text) {
  text.empty() ? void(out += "null"sv) : append_json_string(out, text);
}

void append_signal(std::string& out, std::optional<int> signal) {
  append_string_or_null(out, signal ? signal_name(*signal) : "");
}

void append_who(std::string& out, const Who& who) {
  out += R"("id":")"sv;
  append_number(out, who.id, 16);
  out += R"(","pid":)"sv;
  append_pid(out, who.pid);
  out += R"(,"uid":)"sv;
  append_number(out, who.uid);
  out += R"(,"command":)"sv;
  append_json_command(out, who.command);
  out += R"(,"command_cut":)"sv;
  append_bool(out, who.command_cut);
  out += R"(,"pid_namespace":)"sv;
  who.pid_namespace == 0 ? void(out += "null"sv) : append_number(out, who.pid_namespace);
  out += R"(,"inner_pid":)"sv;
  append_pid(out, who.inner_pid);
}

void append_root(std::string& out, const Root& root) {
  out += '{';
  if (root.redacted) {
    out += R"("id":null,"pid":null,"uid":null,"command":[],"command_cut":false,)"
           R"("pid_namespace":null,"inner_pid":null)"sv;
  } else {
    append_who(out, root.who);
  }
  out += R"(,"exit_code":)"sv;
  root.ending.exit_code ? append_number(out, *root.ending.exit_code) : void(out += "null"sv);
  out += R"(,"signal":)"sv;
  append_signal(out, root.ending.signal);
  out += R"(,"out_of_memory":)"sv;
  append_bool(out, root.ending.out_of_memory);
  out += R"(,"ended_at":)"sv;
  root.ended_at ? append_json_time(out, *root.ended_at) : void(out += "null"sv);
  out += R"(,"redacted":)"sv;
  append_bool(out, root.redacted);
  out += '}';
}

void append_workload(std::string& out, const Workload& workload) {
  out += R"(,"namespace":)"sv;
  append_string_or_null(out, workload.pod_namespace);
  out += R"(,"pod":)"sv;
  append_string_or_null(out, workload.pod);
  out += R"(,"container":)"sv;
  append_string_or_null(out, workload.container);
  out += R"(,"pod_uid":)"sv;
  append_string_or_null(out, workload.pod_uid);
  out += R"(,"container_id":)"sv;
  append_string_or_null(out, workload.container_id);
}

void append_docker(std::string& out, const ExternalObject& object) {
  out += R"(,"docker":{"id":)"sv;
  append_json_string(out, object.id);
  out += R"(,"name":)"sv;
  append_json_string(out, object.name);
  out += R"(,"image":)"sv;
  append_string_or_null(out, object.image);
  out += '}';
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    size_t length = std::find_if_not(text.begin(), text.end(), is_plain) - text.begin();
    if (length > 0) {
      out.append(text.data(), length);
    } else if (is_ascii(text[0])) {
      append_escape(out, text[0]);
      length = 1;
    } else {
      // Given valid UTF-8 with no ASCII in it, printable() makes only \uXXXX escapes: JSON's own.
      length = std::find_if(text.begin(), text.end(), is_ascii) - text.begin();
      out += printable(valid_utf8(text.substr(0, length)));
    }
    text.remove_prefix(length);
  }
  out += '"';
}

void append_json_command(std::string& out, const Command& command) {
  out += '[';
  for (const std::string& argument : command) {
    if (&argument != command.data()) out += ',';
    append_json_string(out, argument);
  }
  out += ']';
}

// Three calls of format_time() would cost as much as all the rest of an orphan.
void append_json_time(std::string& out, WallTime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const auto ms = std::chrono::floor<std::chrono::milliseconds>(time - day).count();
  char text[] = R"("0000-00-00T00:00:00.000Z")";
  const auto put = [&text](size_t last, unsigned value) {
    for (; value != 0; value /= 10) text[last--] = static_cast<char>('0' + value % 10);
  };
  put(4, int{date.year()});
  put(7, unsigned{date.month()});
  put(10, unsigned{date.day()});
  put(13, ms / 3600000);
  put(16, ms / 60000 % 60);
  put(19, ms / 1000 % 60);
  put(23, ms % 1000);
  out.append(text, sizeof text - 1);
}

void append_json(std::string& out, const Finding& finding) {
  out += R"({"kind":)"sv;
  append_json_string(out, finding.object ? finding.object->kind : "process"sv);
  out += ',';
  append_who(out, finding.who);
  out += R"(,"state":)"sv;
  append_json_string(out, state_name(finding.state));
  out += R"(,"reason":)"sv;
  append_string_or_null(out, reason_name(finding.reason));
  out += R"(,"activity":)"sv;
  append_string_or_null(out, finding.activity ? activity_name(*finding.activity) : "");
  out += R"(,"evidence":)"sv;
  append_json_string(out, finding.evidence);
  out += R"(,"rule":)"sv;
  append_string_or_null(out, finding.rule);
  out += R"(,"rss_bytes":)"sv;
  append_number(out, finding.rss_bytes);
  out += R"(,"started_at":)"sv;
  append_json_time(out, finding.started_at);
  out += R"(,"time":)"sv;
  append_json_time(out, finding.time);
  out += R"(,"signal":)"sv;
  append_signal(out, finding.signal);
  out += R"(,"zombie":)"sv;
  append_bool(out, finding.zombie);
  out += R"(,"root":)"sv;
  append_root(out, finding.root);
  if (finding.workload) append_workload(out, *finding.workload);
  if (finding.object) append_docker(out, *finding.object);
  out += '}';
}

}  // namespace orphan

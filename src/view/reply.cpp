#include "orphan/view/reply.h"

#include <charconv>
#include <iterator>
#include <nlohmann/json.hpp>
#include <variant>

#include "orphan/model/json.h"

namespace orphan::cli {
namespace {

using Json = nlohmann::json;
using Key = std::string_view;

// A value of another type than its field's is ignored, like an unknown field.
using Value = std::variant<bool, uint64_t, const std::string*>;

void store(const Value& value, bool& target) {
  if (const auto* flag = std::get_if<bool>(&value)) target = *flag;
}
void store(const Value& value, uint64_t& target) {
  if (const auto* number = std::get_if<uint64_t>(&value)) target = *number;
}
void store(const Value& value, std::string& target) {
  if (const auto* text = std::get_if<const std::string*>(&value)) target = **text;
}
void store(const Value& value, std::optional<WallTime>& target) {
  if (const auto* text = std::get_if<const std::string*>(&value)) target = parse_time(**text);
}
template <typename Number>
void store(const Value& value, std::optional<Number>& target) {
  if (const auto* number = std::get_if<uint64_t>(&value)) target = static_cast<Number>(*number);
}

// The object or array being read. set() takes one of its values and enter() one of its children.
struct Ignored {};
struct Loose {
  Decoded* reply;
  std::string prefix;
};
using Frame = std::variant<Ignored, Loose, Command*, Relative*, Record*, Record::Docker*, Leaker*,
                           Answer*, std::vector<Relative>*, std::vector<Record>*,
                           std::vector<Leaker>*, std::vector<Answer>*>;

template <typename Other>
void set(const Other& /*frame*/, Key /*key*/, const Value& /*value*/) {}

void set(const Loose& loose, Key key, const Value& value) {
  std::string& text = loose.reply->fields[loose.prefix + std::string(key)];
  if (const auto* flag = std::get_if<bool>(&value)) text = *flag ? "true" : "false";
  if (const auto* number = std::get_if<uint64_t>(&value)) text = std::to_string(*number);
  store(value, text);
}

void set(Command* command, Key /*key*/, const Value& value) {
  store(value, command->emplace_back());
}

void set_identity(Identity* who, Key key, const Value& value) {
  if (key == "id") return store(value, who->id);
  if (key == "pid") return store(value, who->pid);
  if (key == "uid") return store(value, who->uid);
  if (key == "command_cut") return store(value, who->command_cut);
  if (key == "state") return store(value, who->state);
  if (key == "reason") return store(value, who->reason);
}

void set(Relative* relative, Key key, const Value& value) {
  if (key == "parent") return store(value, relative->parent);
  if (key == "redacted") return store(value, relative->redacted);
  if (key == "ended") return store(value, relative->ended);
  if (key == "exit_code") return store(value, relative->exit_code);
  if (key == "signal") return store(value, relative->signal);
  if (key == "out_of_memory") return store(value, relative->out_of_memory);
  if (key == "ended_at") {
    relative->ended = true;
    return store(value, relative->ended_at);
  }
  set_identity(relative, key, value);
}

void set(Record* record, Key key, const Value& value) {
  if (key == "kind") return store(value, record->kind);
  if (key == "evidence") return store(value, record->evidence);
  if (key == "rule") return store(value, record->rule);
  if (key == "rss_bytes") return store(value, record->rss_bytes);
  if (key == "started_at") return store(value, record->started_at);
  if (key == "time") return store(value, record->time);
  if (key == "signal") return store(value, record->signal);
  if (key == "zombie") return store(value, record->zombie);
  if (key == "namespace") return store(value, record->pod_namespace);
  if (key == "pod") return store(value, record->pod);
  if (key == "container") return store(value, record->container);
  set_identity(record, key, value);
}

void set(Record::Docker* docker, Key key, const Value& value) {
  if (key == "id") return store(value, docker->id);
  if (key == "name") return store(value, docker->name);
  if (key == "image") return store(value, docker->image);
}

void set(Leaker* leaker, Key key, const Value& value) {
  if (key == "root") return store(value, leaker->root);
  if (key == "program") return store(value, leaker->program);
  if (key == "reaped") return store(value, leaker->reaped);
  if (key == "would_reap") return store(value, leaker->would_reap);
  if (key == "sessions") return store(value, leaker->sessions);
  if (key == "rss_bytes") return store(value, leaker->rss_bytes);
  if (key == "last_time") return store(value, leaker->last_time);
}

void set(Answer* answer, Key key, const Value& value) {
  if (key == "from_history") store(value, answer->from_history);
}

template <typename Other>
Frame enter(const Other& /*frame*/, Key /*key*/, bool /*array*/) {
  return Ignored{};
}

template <typename Element>
Frame enter(std::vector<Element>* elements, Key /*key*/, bool array) {
  if constexpr (std::is_constructible_v<Frame, Element*>) {
    if (!array) return &elements->emplace_back();
  }
  return Ignored{};
}

Frame enter(const Loose& loose, Key key, bool array) {
  constexpr size_t kLongestPath = 256;
  if (!array && loose.prefix.size() < kLongestPath) {
    return Loose{loose.reply, loose.prefix + std::string(key) + '.'};
  }
  if (!loose.prefix.empty()) return Ignored{};
  if (key == "orphans") return &loose.reply->orphans;
  if (key == "spared") return &loose.reply->spared;
  if (key == "programs") return &loose.reply->programs;
  if (key == "processes") return &loose.reply->processes;
  if (key == "answers") return &loose.reply->answers;
  return Ignored{};
}

Frame enter(Relative* relative, Key key, bool array) {
  if (array && key == "command") return &relative->command;
  return Ignored{};
}

Frame enter(Record* record, Key key, bool array) {
  if (array && key == "command") return &record->command;
  if (!array && key == "root") return &record->root.emplace();
  if (!array && key == "docker") return &record->object;
  return Ignored{};
}

Frame enter(Leaker* leaker, Key key, bool array) {
  if (!array && key == "example") return &leaker->example;
  return Ignored{};
}

Frame enter(Answer* answer, Key key, bool array) {
  if (!array && key == "process") return &answer->process;
  if (array && key == "ancestors") return &answer->ancestors;
  return Ignored{};
}

// A process with no known parent has a root of nulls.
bool is_blank(const std::optional<Relative>& root) {
  return root && !root->pid && root->command.empty() && !root->redacted && !root->ended &&
         !root->exit_code && root->signal.empty();
}

// Lets the reader see how far the parser has come, which the SAX interface does not tell.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return **at; }
  Cursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const Cursor& other) const { return *at == *other.at; }

  const char** at;
};

// The methods are those that Json::sax_parse() calls.
class Reader {
 public:
  Reader(Decoded& reply, const char* const& position) : reply_(reply), position_(position) {}

  bool null() { return !frames_.empty(); }
  bool boolean(bool flag) { return take(flag); }
  bool number_unsigned(uint64_t number) { return take(number); }
  bool number_integer(int64_t /*negative*/) { return null(); }
  bool number_float(double /*number*/, const std::string& /*text*/) { return null(); }
  bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool string(const std::string& text) { return take(&text); }
  bool key(const std::string& text) {
    key_ = text;
    return true;
  }
  bool start_object(size_t /*size*/) { return open(false); }
  bool start_array(size_t /*size*/) { return !frames_.empty() && open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*why*/) {
    return false;
  }

 private:
  bool take(const Value& value) {
    if (frames_.empty()) return false;
    std::visit([&](const auto& frame) { set(frame, key_, value); }, frames_.back().first);
    return true;
  }

  bool open(bool array) {
    const auto child = [&](const auto& frame) { return enter(frame, key_, array); };
    Frame frame = frames_.empty() ? Loose{&reply_, ""} : std::visit(child, frames_.back().first);
    frames_.emplace_back(std::move(frame), position_ - 1);
    return true;
  }

  bool close() {
    const auto& [frame, start] = frames_.back();
    if (const auto* record = std::get_if<Record*>(&frame)) {
      (*record)->json = {start, position_};
      if (is_blank((*record)->root)) (*record)->root.reset();
    }
    if (const auto* leaker = std::get_if<Leaker*>(&frame)) (*leaker)->json = {start, position_};
    frames_.pop_back();
    return true;
  }

  Decoded& reply_;
  const char* const& position_;
  std::string key_;
  std::vector<std::pair<Frame, const char*>> frames_;  // Each with where its text starts.
};

}  // namespace

std::string Decoded::text(std::string_view path) const {
  const auto found = fields.find(path);
  return found == fields.end() ? "" : found->second;
}

uint64_t Decoded::number(std::string_view path) const {
  const std::string digits = text(path);
  uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

Result<Decoded> decode_reply(std::string_view text) {
  constexpr size_t kShortRecordBytes = 400;
  Decoded reply;
  reply.orphans.reserve(text.size() / kShortRecordBytes);
  const char* position = text.data();
  const char* end = position + text.size();
  Reader reader(reply, position);
  if (!Json::sax_parse(Cursor{&position}, Cursor{&end}, &reader) || reply.number("schema") == 0) {
    return Error{"the reply is not orphand's: check that the socket is the right one", EPROTO};
  }
  if (reply.fields.contains("error")) {
    return Error{printable(reply.text("error")), reply.text("busy") == "true" ? EBUSY : 0};
  }
  if (const uint64_t schema = reply.number("schema"); schema != 1) {
    return Error{"the reply has schema " + std::to_string(schema) +
                     ", which this version cannot read: upgrade it to match orphand",
                 EPROTO};
  }
  return reply;
}

}  // namespace orphan::cli

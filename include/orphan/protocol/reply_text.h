// A reply as one line of JSON. No document tree is built for a long list, in either direction.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "orphan/protocol/replies.h"

namespace orphan {

// For a reply with no long list.
std::string reply_text(Json fields = Json::object());

// A refusal. The codes ESRCH, EPERM, ECANCELED, EBUSY and EPROTO reach the client, by the names in
// docs/protocol.md. EBUSY says that the request was not looked at, and may be sent again.
std::string error_reply(const Error& error);

// Whether the daemon looked at the request and said no, rather than failing to answer it.
bool is_refusal(const Error& error);

class ListWriter {
 public:
  explicit ListWriter(std::string_view list, size_t expected_bytes = 0);

  template <typename Item>
  void add(const Item& item) {
    if (text_.back() != '[') text_ += ',';
    append_json(text_, item);
  }
  void add_text(std::string_view json);
  size_t bytes() const { return text_.size(); }
  // The whole reply, given its other fields.
  std::string finish(const Json& fields = Json::object());

 private:
  std::string text_;
};

// Hands each element of `list` to `take`, and returns the other fields. A refusal is an Error, with
// the code that error_reply() was given.
Result<Json> open_reply(std::string_view text, std::string_view list = "",
                        const std::function<void(const Json&)>& take = {});

// For a reply that this version cannot read.
Error foreign_reply();

template <typename Reply>
Result<Reply> parse_reply(std::string_view text) try {
  Reply reply;
  Result<Json> fields = Json();
  if constexpr (requires { Reply::kList; }) {
    const auto take = [&](const Json& item) { item.get_to(reply.items.emplace_back()); };
    fields = open_reply(text, Reply::kList, take);
  } else {
    fields = open_reply(text);
  }
  if (!fields) return fields.error();
  fields->get_to(reply);
  return reply;
} catch (const BadJson&) {
  return foreign_reply();
}

}  // namespace orphan

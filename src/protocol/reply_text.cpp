#include "orphan/protocol/reply_text.h"

#include <fmt/format.h>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

constexpr uint64_t kSchema = 1;

// What any reply may have.
struct Envelope {
  uint64_t schema = 0;
  std::optional<std::string> error;
  bool busy = false;
};
ORPHAN_JSON_FIELDS(Envelope, schema, error, busy)

}  // namespace

std::string reply_text(Json fields) {
  fields["schema"] = kSchema;
  return json_text(fields);
}

std::string error_reply(std::string_view message) {
  return reply_text({{"error", printable(message)}});
}

std::string busy_reply(std::string_view message) {
  return json_text(Envelope{kSchema, printable(message), true});
}

ListWriter::ListWriter(std::string_view list, size_t expected_bytes)
    : text_(fmt::format(R"({{"schema":{},"{}":[)", kSchema, list)) {
  constexpr size_t kOtherFieldsBytes = 256;
  text_.reserve(expected_bytes + kOtherFieldsBytes);
}

void ListWriter::add_text(std::string_view json) {
  if (text_.back() != '[') text_ += ',';
  text_ += json;
}

std::string ListWriter::finish(const Json& fields) {
  text_ += fields.empty() ? "]}" : "]," + json_text(fields).substr(1);
  return std::move(text_);
}

Error foreign_reply() {
  return {"the reply is not orphand's: check that the socket is the right one", EPROTO};
}

Result<Json> open_reply(std::string_view text, std::string_view list,
                        const std::function<void(const Json&)>& take) {
  bool in_list = false;
  const auto keep = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) {
      in_list = take && parsed.get_ref<const std::string&>() == list;
    }
    if (!in_list || depth != 2 || event != Json::parse_event_t::object_end) return true;
    take(parsed);
    return false;
  };
  Json fields = take ? Json::parse(text, keep, /*allow_exceptions=*/false)
                     : Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto envelope = read_json<Envelope>(fields);
  if (!envelope || envelope->schema == 0) return foreign_reply();
  if (envelope->error) return Error{printable(*envelope->error), envelope->busy ? EBUSY : 0};
  if (envelope->schema == kSchema) return fields;
  return Error{fmt::format("the reply has schema {}, which this version cannot read: upgrade it to "
                           "match orphand",
                           envelope->schema),
               EPROTO};
}

}  // namespace orphan

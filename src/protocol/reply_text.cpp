#include "orphan/protocol/reply_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

constexpr uint64_t kSchema = 1;

constexpr std::string_view kRestartCure = "if orphand was upgraded, restart the daemon";

struct RefusalCode {
  int number;
  std::string_view name;
};
constexpr RefusalCode kRefusalCodes[] = {{0, "refused"},           {ESRCH, "not-found"},
                                         {EPERM, "not-permitted"}, {ECANCELED, "spared"},
                                         {EBUSY, "busy"},          {EPROTO, "unknown-request"}};

// What any reply may have.
struct Envelope {
  uint64_t schema = 0;
  std::optional<std::string> error;
  std::string code;
};
ORPHAN_JSON_FIELDS(Envelope, schema, error, code)

Error refusal_of(const Envelope& envelope) {
  const std::string message = printable(envelope.error.value_or(""));
  const auto* code =
      std::ranges::find(kRefusalCodes, std::string_view(envelope.code), &RefusalCode::name);
  if (code != std::end(kRefusalCodes) && code->number != EPROTO) return {message, code->number};
  return {fmt::format("{} ({})", message, kRestartCure), EPROTO};
}

}  // namespace

std::string reply_text(Json fields) {
  fields["schema"] = kSchema;
  return json_text(fields);
}

std::string error_reply(const Error& error) {
  const auto* code = std::ranges::find(kRefusalCodes, error.code, &RefusalCode::number);
  if (code == std::end(kRefusalCodes)) code = std::begin(kRefusalCodes);
  Json fields = {{"error", printable(error.message)}, {"code", code->name}};
  if (error.code == EBUSY) fields["busy"] = true;
  return reply_text(std::move(fields));
}

bool is_refusal(const Error& error) {
  return error.code == 0 || error.code == ESRCH || error.code == EPERM || error.code == ECANCELED;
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
  return {fmt::format("cannot read the reply: {}, and otherwise check the socket", kRestartCure),
          EPROTO};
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
  if (!envelope || envelope->schema != kSchema) return foreign_reply();
  if (envelope->error) return refusal_of(*envelope);
  return fields;
}

}  // namespace orphan

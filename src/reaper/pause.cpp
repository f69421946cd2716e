#include "orphan/reaper/pause.h"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "orphan/model/json.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

// The file is one line: this, then "forever" or the time at which the last pause ends or ended.
constexpr std::string_view kFormat = "orphand-pause-1";
constexpr std::string_view kForever = "forever";

}  // namespace

Pause::Pause(const std::string& state_dir) : path_(state_dir + "/pause") {
  const auto text = read_file(path_, 256);
  if (!text && text.error().code == ENOENT) return;
  std::string format;
  std::string end;
  std::istringstream(text ? *text : "") >> format >> end;
  const std::optional<WallTime> time = format == kFormat ? parse_time(end) : std::nullopt;
  until_ = time.value_or(WallTime::max());
  if (!time && (format != kFormat || end != kForever)) {
    log::warning("cannot understand {}; paused until orphanctl resume", path_);
  }
}

Result<> Pause::begin(std::optional<Duration> length) {
  const WallTime now = std::chrono::system_clock::now();
  until_ = length && *length < WallTime::max() - now ? now + *length : WallTime::max();
  return save();
}

Result<> Pause::end() {
  if (!active()) return {};
  until_ = std::chrono::system_clock::now();
  auto saved = save();
  // On a full disk, at least do not come back paused.
  return saved || ::unlink(path_.c_str()) == 0 ? Result<>() : saved;
}

bool Pause::covers(BootTime time) const {
  return until_ != WallTime::min() && to_wall_time(time) < until_;
}

std::optional<WallTime> Pause::until() const {
  return active() && until_ != WallTime::max() ? std::optional(until_) : std::nullopt;
}

Result<> Pause::save() const {
  const std::string end = until_ == WallTime::max() ? std::string(kForever) : format_time(until_);
  return replace_file(path_, fmt::format("{} {}\n", kFormat, end));
}

}  // namespace orphan

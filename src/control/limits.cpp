#include "orphan/control/limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

Error too_many_connections(std::string_view whose, size_t limit) {
  return {fmt::format("too many connections: the limit for {} is {}; close some, or try again",
                      whose, limit)};
}

Error too_much_unread(std::string_view whose, size_t limit) {
  return {fmt::format("reply dropped: the limit on unread replies for {} is {}; try again", whose,
                      format_bytes(limit))};
}

}  // namespace

Result<> Quotas::admit(uid_t uid, BootTime now) {
  if (uid == 0) {
    if (root_.connections >= limits_.root_connections) {
      return too_many_connections("root", limits_.root_connections);
    }
    ++root_.connections;
    return {};
  }
  forget_idle_users(now);
  Usage& user = users_[uid];
  if (user.connections >= limits_.user_connections) {
    return too_many_connections("one user", limits_.user_connections);
  }
  if (all_users_.connections >= limits_.all_users_connections) {
    return too_many_connections("all users but root", limits_.all_users_connections);
  }
  const Duration price = Duration(std::chrono::seconds(1)) / limits_.requests_per_second;
  const BootTime paid_until = std::max(user.paid_until, now) + price;
  if (paid_until > now + price * limits_.request_burst) {
    return Error{fmt::format("too many requests: the limit for one user is {} a second; slow down",
                             limits_.requests_per_second)};
  }
  user.paid_until = paid_until;
  ++user.connections;
  ++all_users_.connections;
  return {};
}

Result<> Quotas::hold(uid_t uid, size_t bytes) {
  // The new reply is not counted in the test, so that one of any size can be had.
  const bool large = bytes > limits_.small_reply_bytes;
  if (uid == 0) {
    if (large && root_.unread_bytes >= limits_.root_unread_bytes) {
      return too_much_unread("root", limits_.root_unread_bytes);
    }
    root_.unread_bytes += bytes;
    return {};
  }
  Usage& user = users_[uid];
  if (large && user.unread_bytes >= limits_.user_unread_bytes) {
    return too_much_unread("one user", limits_.user_unread_bytes);
  }
  if (large && all_users_.unread_bytes >= limits_.all_users_unread_bytes) {
    return too_much_unread("all users but root", limits_.all_users_unread_bytes);
  }
  user.unread_bytes += bytes;
  all_users_.unread_bytes += bytes;
  return {};
}

void Quotas::release(uid_t uid, size_t bytes) {
  const auto release_from = [bytes](Usage& usage) {
    --usage.connections;
    usage.unread_bytes -= bytes;
  };
  release_from(uid == 0 ? root_ : users_[uid]);
  if (uid != 0) release_from(all_users_);
}

// With user namespaces one person can have many thousands of uids.
void Quotas::forget_idle_users(BootTime now) {
  if (users_.size() < prune_at_) return;
  std::erase_if(users_, [now](const auto& entry) {
    return entry.second.connections == 0 && entry.second.paid_until <= now;
  });
  prune_at_ = 2 * users_.size() + 64;
}

}  // namespace orphan

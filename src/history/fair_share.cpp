#include "fair_share.h"

#include <algorithm>

namespace orphan {
namespace {

// If each account is filled up to `level`.
Tally shares_at(uint64_t level, const Tally& expiring, const Tally& staying) {
  Tally shares;
  for (const auto& [account, bytes] : expiring) {
    const auto found = staying.find(account);
    const uint64_t has = found == staying.end() ? 0 : found->second;
    if (has < level) shares[account] = std::min(bytes, level - has);
  }
  return shares;
}

}  // namespace

Tally fair_shares(const Tally& expiring, const Tally& staying, uint64_t room) {
  uint64_t low = 0;
  uint64_t high = staying.empty() ? room : 0;
  for (const auto& [account, bytes] : staying) high = std::max(high, bytes);
  while (low < high) {
    const uint64_t level = low + (high - low + 1) / 2;
    uint64_t total = 0;
    for (const auto& [account, bytes] : shares_at(level, expiring, staying)) total += bytes;
    total <= room ? void(low = level) : void(high = level - 1);
  }
  return shares_at(low, expiring, staying);
}

}  // namespace orphan

#include "archiver.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cstdio>

namespace orphan {
namespace {

// Records shrink some twenty times, so the size alone would not bound the time that a read takes.
constexpr size_t kMaxArchives = 31;

bool put(gzFile output, std::string_view text) {
  return gzwrite(output, text.data(), text.size()) == static_cast<int>(text.size());
}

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

// It appears whole or not at all, and takes the place of the file in either form.
Result<> Archiver::write_archive(uint64_t number, const std::function<bool(gzFile)>& fill) const {
  const std::string path = files_.plain_path(number);
  const std::string draft = files_.directory() + "/history.new";
  ::unlink(draft.c_str());
  const UniqueFd fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  GzFile output(fd ? gzdopen(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "wb") : nullptr);
  if (!output || !fill(output.get()) || stop_ || gzclose(output.release()) != Z_OK ||
      ::fsync(fd.get()) != 0 || std::rename(draft.c_str(), (path + ".gz").c_str()) != 0) {
    const Error error = errno_error("cannot compress " + path);
    ::unlink(draft.c_str());
    return stop_ ? Result<>() : error;
  }
  ::unlink(path.c_str());
  return {};
}

Result<> Archiver::compress(uint64_t number) const {
  const std::string path = files_.plain_path(number);
  const auto input = open_for_reading(path);
  if (!input) return input.error().code == ENOENT ? Result<>() : input.error();
  return write_archive(number, [&](gzFile output) {
    std::array<char, 16384> buffer;
    int got = 0;
    while ((got = gzread(input->get(), buffer.data(), buffer.size())) > 0) {
      if (stop_ || gzwrite(output, buffer.data(), got) != got) return false;
    }
    return got == 0;
  });
}

size_t Archiver::first_that_fits(Numbers numbers, uint64_t budget, size_t most) const {
  size_t first = numbers.size();
  for (uint64_t used = 0; first > 0 && numbers.size() - first < most; --first) {
    used += files_.bytes(numbers[first - 1]);
    if (used > budget) break;
  }
  return first;
}

Tally Archiver::tally(Numbers numbers) {
  Tally total;
  for (const uint64_t number : numbers) {
    Counted& counted = counted_[number];
    if (const uint64_t bytes = files_.bytes(number); bytes != counted.file_bytes && !stop_) {
      counted = {bytes, {}};
      if (const auto file = files_.open(number)) {
        for_each_record(file->get(), [&](const RecordView& record) {
          counted.tally[account_of(record)] += record.line.size() + 1;
        });
      }
    }
    for (const auto& [account, bytes] : counted.tally) total[account] += bytes;
  }
  return total;
}

// Into the oldest. A reader opens the newest first, so it finds each record in one place or both.
Result<> Archiver::merge(Numbers expiring, const Tally& all, const Tally& kept) const {
  return write_archive(expiring.front(), [&](gzFile output) {
    bool written = put(output, history_header());
    Tally ahead = all;
    for (const uint64_t number : expiring) {
      const auto file = files_.open(number);
      if (!file) continue;
      for_each_record(file->get(), [&](const RecordView& record) {
        const auto share = kept.find(account_of(record));
        if (share == kept.end() || !written || stop_) return;
        uint64_t& left = ahead[share->first];
        if (left <= share->second) written = put(output, record.line) && put(output, "\n");
        left -= std::min<uint64_t>(left, record.line.size() + 1);
      });
    }
    return written;
  });
}

Result<> Archiver::run(uint64_t active, uint64_t budget, uint64_t room) {
  // Of two daemons that share the directory, one at a time does this.
  const UniqueFd lock(::open(files_.directory().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return errno_error("cannot lock " + files_.directory(), EWOULDBLOCK);
  }
  auto listed = files_.list();
  if (!listed) return listed.error();
  std::erase_if(*listed, [&](uint64_t one) { return one >= active || files_.is_foreign(one); });
  const Numbers numbers = *listed;
  Result<> result;
  for (const uint64_t number : numbers.last(std::min(numbers.size(), kMaxArchives))) {
    if (auto compressed = compress(number); !compressed) result = compressed;
    if (stop_) return result;
  }

  Numbers expiring = numbers.first(first_that_fits(numbers, budget, kMaxArchives));
  if (expiring.empty()) return result;
  room = std::min(room, budget);
  const Numbers with_room =
      numbers.first(first_that_fits(numbers, budget - room, kMaxArchives - 1));
  const Tally all = tally(with_room);
  const Tally kept = fair_shares(all, tally(numbers.subspan(with_room.size())), room);
  if (!kept.empty()) {
    // On a full disk they are lost, or there would never be room again.
    const Result<> merged = merge(with_room, all, kept);
    if (merged) expiring = with_room.subspan(1);
    if (!merged) result = merged;
    counted_.erase(with_room.front());
  }
  if (stop_) return result;
  for (const uint64_t number : expiring) {
    files_.remove(number);
    counted_.erase(number);
  }
  return result;
}

}  // namespace orphan

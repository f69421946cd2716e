// ProcFiles, on descriptors of the test's own.
#include "orphan/evidence/proc_files.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <pty.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <vector>

#include "orphan/sys/fd.h"

namespace orphan {
namespace {

// What a process with this as its stdin would show.
Descriptor seen_as_stdin(const UniqueFd& file) {
  const UniqueFd saved(::dup(STDIN_FILENO));
  ::dup2(file.get(), STDIN_FILENO);
  Facts facts;
  ProcFiles().read(::getpid(), facts);
  ::dup2(saved.get(), STDIN_FILENO);
  return facts.in;
}

void expect_dies_with_its_peer(int own, int other, orphan_file_kind kind) {
  const UniqueFd file(own);
  UniqueFd peer(other);
  EXPECT_EQ(seen_as_stdin(file).kind, kind);
  EXPECT_FALSE(seen_as_stdin(file).dead());
  peer.reset();
  EXPECT_TRUE(seen_as_stdin(file).dead());
}

TEST(ProcFiles, PipesSocketsAndTerminalsDieWithTheirOtherEnd) {
  std::array<int, 2> ends{};
  for (const int own : {0, 1}) {
    ASSERT_EQ(::pipe(ends.data()), 0);
    expect_dies_with_its_peer(ends.at(own), ends.at(1 - own), ORPHAN_FILE_PIPE);
  }
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  expect_dies_with_its_peer(ends[0], ends[1], ORPHAN_FILE_UNIX);
  ASSERT_EQ(::openpty(&ends[1], ends.data(), nullptr, nullptr, nullptr), 0);
  expect_dies_with_its_peer(ends[0], ends[1], ORPHAN_FILE_TERMINAL);
}

TEST(ProcFiles, OnePipesReaderSaysNothingOfAnother) {
  std::array<int, 2> read{};
  std::array<int, 2> unread{};
  ASSERT_EQ(::pipe(read.data()), 0);
  ASSERT_EQ(::pipe(unread.data()), 0);
  const UniqueFd reader(read[0]);
  const UniqueFd live(read[1]);
  const UniqueFd dead(unread[1]);
  ::close(unread[0]);

  ProcFiles files;
  std::vector<bool> seen;
  const UniqueFd saved(::dup(STDOUT_FILENO));
  for (const UniqueFd* writer : {&live, &dead, &live, &dead}) {
    ::dup2(writer->get(), STDOUT_FILENO);
    seen.push_back(files.stdout_is_dead(::getpid()));
  }
  ::dup2(saved.get(), STDOUT_FILENO);
  EXPECT_EQ(seen, std::vector({false, true, false, true}));
}

TEST(ProcFiles, TakesNothingFromAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_NONBLOCK), 0);
  const UniqueFd reader(ends[0]);
  ASSERT_EQ(::write(UniqueFd(ends[1]).get(), "abc", 3), 3);
  EXPECT_TRUE(seen_as_stdin(reader).dead());
  std::array<char, 8> data{};
  EXPECT_EQ(::read(reader.get(), data.data(), data.size()), 3);
  EXPECT_EQ(::read(reader.get(), data.data(), data.size()), 0);
}

TEST(ProcFiles, AConnectionToADisplayIsAliveBeforeItIsAccepted) {
  const std::string name = "/tmp/.X11-unix/X" + std::to_string(::getpid());
  sockaddr_un address{AF_UNIX, {}};
  const socklen_t size = 3 + name.copy(&address.sun_path[1], name.size());  // An abstract name.
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const UniqueFd server(::socket(AF_UNIX, SOCK_STREAM, 0));
  const UniqueFd client(::socket(AF_UNIX, SOCK_STREAM, 0));
  ASSERT_EQ(::bind(server.get(), generic, size), 0);
  ASSERT_EQ(::listen(server.get(), 1), 0);
  ASSERT_EQ(::connect(client.get(), generic, size), 0);
  EXPECT_FALSE(seen_as_stdin(client).dead());
  const UniqueFd accepted(::accept(server.get(), nullptr, nullptr));
  EXPECT_TRUE(seen_as_stdin(client).leads_to_display());
  EXPECT_TRUE(seen_as_stdin(server).has(ORPHAN_FILE_LISTENS));
}

}  // namespace
}  // namespace orphan

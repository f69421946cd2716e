#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "orphan/protocol/client.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/protocol/socket_file.h"
#include "orphan/sys/files.h"
#include "served_socket.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using test::must;

constexpr std::string_view kStatus = "{\"command\":\"status\"}\n";
constexpr size_t kLarge = size_t{8} << 20;

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

// `status` is answered at once, `list` at length, and `history` when the test says so.
class ControlSocket : public testing::Test {
 protected:
  std::string listen() {
    const auto handler = [this](const Request& request, const Peer& peer, const Reply& reply) {
      last_peer = peer;
      if (request.verb == Verb::kHistory) return waiting.push_back(reply);
      reply(request.verb == Verb::kList ? std::string(kLarge, 'x') : "{}");
    };
    return served.listen(handler, limits);
  }

  // The tests may run as root or not.
  void limit_connections(size_t count) {
    limits.user_connections = limits.root_connections = count;
  }

  static UniqueFd new_socket() {
    UniqueFd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{30, 0};
    ::setsockopt(fd.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return fd;
  }

  UniqueFd send(std::string_view text, UniqueFd fd = new_socket()) const {
    const sockaddr_un address = must(socket_address(served.path()));
    EXPECT_EQ(::connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    ::send(fd.get(), text.data(), text.size(), MSG_NOSIGNAL);
    return fd;
  }

  // To the end of file, which must be a clean one.
  static std::string receive(const UniqueFd& fd) {
    std::string text;
    std::array<char, 65536> buffer;
    ssize_t got = 0;
    while ((got = ::read(fd.get(), buffer.data(), buffer.size())) > 0)
      text.append(buffer.data(), got);
    EXPECT_EQ(got, 0) << "errno " << errno;
    return text;
  }

  void await(const std::function<bool()>& holds) {
    for (const BootTime end = BootClock::now() + 30s; !holds(); std::this_thread::sleep_for(2ms)) {
      if (BootClock::now() > end) throw std::runtime_error("timed out");
    }
  }
  void await_waiting(size_t count) {
    await([&] {
      bool reached = false;
      served.on_loop([&] { reached = waiting.size() == count; });
      return reached;
    });
  }

  SocketLimits limits;
  Peer last_peer;
  std::vector<Reply> waiting;
  test::ServedSocket served;
};

TEST_F(ControlSocket, AnswersAndKnowsThePeer) {
  const BootTime before = BootClock::now();
  ASSERT_EQ(listen(), "");
  EXPECT_EQ(must(ask_daemon(served.path(), {}, 30s)), "{}\n");
  served.close();
  EXPECT_EQ(last_peer.pid, ::getpid());
  EXPECT_EQ(last_peer.uid, ::geteuid());
  EXPECT_GT(last_peer.connected_at, before);
}

TEST_F(ControlSocket, IsOpenToAllWhateverTheUmaskAndIsRemoved) {
  const mode_t umask = ::umask(077);
  EXPECT_EQ(listen(), "");
  ::umask(umask);
  struct stat found {};
  ASSERT_EQ(::stat(served.path().c_str(), &found), 0);
  EXPECT_EQ(found.st_mode & 0777, 0666U);
  served.close();
  EXPECT_NE(::stat(served.path().c_str(), &found), 0);
}

TEST_F(ControlSocket, ReplacesOnlyAStaleSocket) {
  ASSERT_EQ(listen(), "");
  EXPECT_HAS(listen(), "another daemon is listening");
  EXPECT_EQ(receive(send(kStatus)), "{}\n");
  served.close();

  ASSERT_TRUE(replace_file(served.path(), "precious"));
  EXPECT_HAS(listen(), "not a socket");
  EXPECT_EQ(must(read_file(served.path())), "precious");
  ::unlink(served.path().c_str());

  const sockaddr_un address = must(socket_address(served.path()));
  ASSERT_EQ(::bind(new_socket().get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  EXPECT_EQ(ask_daemon(served.path(), {}, 30s).error().code, ECONNREFUSED);
  EXPECT_EQ(listen(), "");
  EXPECT_EQ(receive(send(kStatus)), "{}\n");
}

TEST_F(ControlSocket, LeavesASuccessorsName) {
  ASSERT_EQ(listen(), "");
  ASSERT_TRUE(replace_file(served.path(), "successor"));
  served.close();
  EXPECT_EQ(must(read_file(served.path())), "successor");
}

TEST_F(ControlSocket, TakesARequestInPiecesOrEndedByShutdown) {
  ASSERT_EQ(listen(), "");
  const UniqueFd pieces = send("{\"command\":");
  const UniqueFd unended = send(kStatus.substr(0, kStatus.size() - 1));
  ::shutdown(unended.get(), SHUT_WR);
  EXPECT_EQ(receive(unended), "{}\n");
  ASSERT_TRUE(write_all(pieces.get(), "\"status\"}\n" + std::string(10000, 'x')));
  EXPECT_EQ(receive(pieces), "{}\n");
}

TEST_F(ControlSocket, ComesBackEachTimeThatItIsRemoved) {
  ASSERT_EQ(listen(), "");
  const std::filesystem::path socket = served.path();
  for (const auto& victim : {socket, socket.parent_path()}) {
    ASSERT_GT(std::filesystem::remove_all(victim), 0U);
    const BootTime deadline = BootClock::now() + 20s;
    while (!ask_daemon(socket, {}, 5s) && BootClock::now() < deadline)
      std::this_thread::sleep_for(20ms);
    EXPECT_EQ(receive(send(kStatus)), "{}\n");
  }
}

TEST_F(ControlSocket, RefusesBadLongAndLateRequests) {
  ASSERT_EQ(listen(), "");
  EXPECT_HAS(receive(send("GET / HTTP/1.1\r\n\r\n")), "bad request");
  const std::string longest =
      std::string(limits.request_bytes + 1 - kStatus.size(), ' ') + std::string(kStatus);
  EXPECT_EQ(receive(send(longest)), "{}\n");
  EXPECT_HAS(receive(send(' ' + longest)), "the limit is 131072 bytes");
  EXPECT_HAS(receive(send(std::string(kLarge, ' '))), "the limit is 131072 bytes");
  served.close();
  limits.time_to_send = 20ms;
  ASSERT_EQ(listen(), "");
  EXPECT_HAS(receive(send("{")), "no request within 20ms");
}

TEST_F(ControlSocket, ARefusedClientCanStillWriteAndThenRead) {
  limit_connections(1);
  limits.time_to_leave = 1h;
  ASSERT_EQ(listen(), "");
  const UniqueFd silent = send("");
  const UniqueFd refused = send("");
  EXPECT_EQ(open_reply(receive(refused)).error().code, EBUSY);
  EXPECT_EQ(::send(refused.get(), "x", 1, MSG_NOSIGNAL), 1);

  std::vector<UniqueFd> crowd;
  for (size_t i = 0; i < 3 * limits.refused_connections; ++i) crowd.push_back(send(kStatus));
  for (const UniqueFd& fd : crowd) EXPECT_HAS(receive(fd), "too many connections");
  EXPECT_EQ(::send(refused.get(), "x", 1, MSG_NOSIGNAL), -1);  // Only so many are held.
}

TEST_F(ControlSocket, AConnectionCountsUntilItsReplyEvenIfTheClientHasGone) {
  limit_connections(1);
  ASSERT_EQ(listen(), "");
  send("{\"command\":\"history\"}\n");
  await_waiting(1);
  EXPECT_HAS(receive(send(kStatus)), "too many connections");
  served.on_loop([&] { waiting[0]("{}"); });
  EXPECT_EQ(receive(send(kStatus)), "{}\n");
}

TEST_F(ControlSocket, AReplyMayComeLateTwiceOrAfterTheServer) {
  ASSERT_EQ(listen(), "");
  const UniqueFd first = send("{\"command\":\"history\"}\n");
  await_waiting(1);
  auto second =
      std::async([&] { return ask_daemon(served.path(), {.verb = Verb::kHistory}, 30s); });
  await_waiting(2);
  served.on_loop([&] {
    waiting[0](std::string(kLarge, '1'));
    waiting[0]("2");
  });
  EXPECT_TRUE(receive(first) == std::string(kLarge, '1') + '\n');
  served.close();
  served.on_loop([&] { waiting[1]("{}"); });
  EXPECT_HAS(second.get().error().message, "before the end of its reply");
}

TEST_F(ControlSocket, AClientThatDoesNotReadHoldsBoundedMemory) {
  limits.user_unread_bytes = limits.root_unread_bytes = kLarge;
  ASSERT_EQ(listen(), "");
  const UniqueFd slow = send("{\"command\":\"list\"}\n");
  char first = 0;
  ASSERT_EQ(::recv(slow.get(), &first, 1, MSG_PEEK), 1);
  EXPECT_EQ(receive(send(kStatus)), "{}\n");
  EXPECT_HAS(must(ask_daemon(served.path(), {.verb = Verb::kList}, 30s)), "unread replies");
  EXPECT_EQ(receive(slow).size(), kLarge + 1);
  EXPECT_EQ(must(ask_daemon(served.path(), {.verb = Verb::kList}, 30s)).size(), kLarge + 1);
}

TEST_F(ControlSocket, AClientThatDoesNotReadIsCutOff) {
  limits.time_to_read = 20ms;
  ASSERT_EQ(listen(), "");
  const UniqueFd slow = send("{\"command\":\"list\"}\n");
  await([&] {
    return ::send(slow.get(), "x", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno == EPIPE;
  });
  EXPECT_LT(receive(slow).size(), kLarge);
}

TEST_F(ControlSocket, RestsWhileOutOfDescriptors) {
  ASSERT_EQ(listen(), "");
  UniqueFd client = new_socket();
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  // UBSan needs a pipe to check a type that it has not seen, so it sees them first.
  EXPECT_EQ(receive(send(kStatus)), "{}\n");
  const rlimit none{0, before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  client = send(kStatus, std::move(client));
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(300ms);
  const std::clock_t used = std::clock() - start;
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_LT(used, CLOCKS_PER_SEC / 20);
  EXPECT_EQ(receive(client), "{}\n");
}

TEST_F(ControlSocket, TheClientSaysWhatWentWrong) {
  EXPECT_HAS(ask_daemon(served.path(), {}, 30s).error().message, "systemctl start orphand");
  EXPECT_HAS(ask_daemon(std::string(200, 'x'), {}, 30s).error().message, "1 to 107 bytes");
  ASSERT_EQ(listen(), "");
  const Error silence = ask_daemon(served.path(), {.verb = Verb::kHistory}, 20ms).error();
  EXPECT_EQ(silence.code, ETIMEDOUT);
  EXPECT_HAS(silence.message, "within 20ms");
}

// A TCP socket on loopback whose last close waits for an hour, because `listener` never reads.
UniqueFd lingering_socket(UniqueFd& listener) {
  listener = UniqueFd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  EXPECT_EQ(::bind(listener.get(), generic, size), 0);
  EXPECT_EQ(::listen(listener.get(), 1), 0);
  ::getsockname(listener.get(), generic, &size);
  UniqueFd fd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(::connect(fd.get(), generic, size), 0);
  const std::string filler(65536, 'x');
  while (::send(fd.get(), filler.data(), filler.size(), MSG_DONTWAIT) > 0) continue;
  const linger hour{1, 3600};
  ::setsockopt(fd.get(), SOL_SOCKET, SO_LINGER, &hour, sizeof hour);
  return fd;
}

TEST_F(ControlSocket, ADescriptorThatIsSlowToCloseHoldsNothingUp) {
  ASSERT_EQ(listen(), "");
  UniqueFd listener;
  UniqueFd client;
  served.on_loop([&] {  // So that the server's is the last reference.
    const UniqueFd slow = lingering_socket(listener);
    client = send("");
    std::string text(kStatus);
    iovec data{text.data(), text.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int fd = slow.get();
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    EXPECT_GT(::sendmsg(client.get(), &message, 0), 0);
  });
  std::array<char, 16> reply{};
  EXPECT_EQ(::recv(client.get(), reply.data(), reply.size(), 0), 3);
}

}  // namespace
}  // namespace orphan

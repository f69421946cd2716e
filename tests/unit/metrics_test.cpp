#include "orphan/telemetry/metrics.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <poll.h>

#include <cstdio>

#include "findings.h"
#include "orphan/sys/fd.h"
#include "orphan/telemetry/metrics_server.h"
#include "stepped_loop.h"

namespace orphan {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class MetricsTest : public testing::Test {
 protected:
  MetricsTest() {
    status_.mode = "dry-run";
    status_.tracked = 7;
    status_.losses.map_full = 3;
    Finding other = sample_finding(2, State::kReaped);
    other.who.uid = 1001;
    other.signal = SIGKILL;
    metrics_.signalled(sample_finding(1), 1002ms);
    metrics_.signalled(other, 1h);
    for (const State state : {State::kStuck, State::kReaped, State::kSpared, State::kWouldReap}) {
      metrics_.settled(sample_finding(1, state));
    }
    metrics_.settled(other);
  }

  Metrics metrics_;
  Status status_;
};

TEST(MetricsPage, CountsLiveOrphansByStateReasonAndActivity) {
  Status status;
  status.orphans[{State::kPending, Reason::kNone, Activity::kWorking}] = 2;
  status.orphans[{State::kSpared, Reason::kNohup, std::nullopt}] = 3;
  const std::string page = Metrics().render(status);
  for (const char* sample : {R"({state="pending",reason="none",activity="working"} 2)",
                             R"({state="pending",reason="none",activity="idle"} 0)",
                             R"({state="spared",reason="nohup",activity="none"} 3)"}) {
    EXPECT_NE(page.find("\norphand_orphans" + std::string(sample) + '\n'), std::string::npos)
        << page;
  }
}

TEST_F(MetricsTest, KeepsTotalsForEachUser) {
  const Totals user = metrics_.totals(1000);
  EXPECT_EQ(std::tuple(user.reaped, user.would_reap, user.spared), std::tuple(1, 1, 1));
  EXPECT_EQ(user.bytes_recovered, 19 << 20);
  EXPECT_EQ(metrics_.totals(std::nullopt).reaped, 2);
  EXPECT_EQ(metrics_.totals(5).reaped, 0);
}

TEST_F(MetricsTest, ManyUsersGrowNeitherTheTableNorThePage) {
  const auto lines = [this] {
    const std::string page = metrics_.render(status_);
    return std::count(page.begin(), page.end(), '\n');
  };
  const auto before = lines();
  Finding finding = sample_finding(1, State::kSpared);
  for (size_t i = 0; i < Metrics::kMaxUsers; ++i) {
    ++finding.who.uid;
    metrics_.settled(finding);
  }
  finding.who.uid = 0;
  metrics_.settled(finding);
  EXPECT_EQ(metrics_.totals(0).spared, 0);
  EXPECT_EQ(metrics_.totals(std::nullopt).spared, Metrics::kMaxUsers + 2);
  EXPECT_EQ(lines(), before);
}

TEST_F(MetricsTest, RendersWhatWasCounted) {
  metrics_.settled(sample_container("c0ffee", State::kReaped));
  const std::string page = metrics_.render(status_);
  for (const std::string line :
       {R"(reaped_total{reason="leak"} 2)", R"(spared_total{reason="nohup"} 1)",
        R"(spared_total{reason="rule"} 0)", R"(would_reap_total{reason="dry-run"} 1)",
        "killed_total 1", R"(docker_removed_total{kind="container"} 1)",
        R"(reap_latency_seconds_bucket{le="1"} 0)", R"(reap_latency_seconds_bucket{le="1.01"} 1)",
        R"(reap_latency_seconds_bucket{le="+Inf"} 2)", "reap_latency_seconds_sum 3601.002",
        R"(lost_events_total{cause="map_full"} 3)", R"(mode{mode="dry-run"} 1)",
        R"(mode{mode="enforce"} 0)", "tracked_processes 7"}) {
    EXPECT_THAT(page, HasSubstr("\norphand_" + line + "\n"));
  }
}

TEST_F(MetricsTest, PromtoolAcceptsThePage) {
  ASSERT_EQ(std::system("command -v promtool >/dev/null"), 0) << "run tools/deps.sh promtool";
  const auto check = [](const std::string& page) {
    FILE* promtool = ::popen("promtool check metrics", "w");
    std::fputs(page.c_str(), promtool);
    return ::pclose(promtool);
  };
  EXPECT_EQ(check(metrics_.render(status_)), 0);
  EXPECT_EQ(check(Metrics().render({})), 0);
}

class MetricsServerTest : public MetricsTest {
 protected:
  void SetUp() override {
    auto started = start("127.0.0.1:0");
    ASSERT_TRUE(started) << started.error().message;
    server_ = std::move(*started);
  }

  Result<std::unique_ptr<MetricsServer>> start(const std::string& listen) {
    return MetricsServer::start(*loop_, listen, metrics_, [this](const auto& done) {
      ++asked_;
      if (answering_) (*loop_).post([this, done] { done(status_); });
    });
  }

  UniqueFd send(std::string_view request) const {
    UniqueFd fd(::socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(server_->port()), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(::connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    ::send(fd.get(), request.data(), request.size(), MSG_NOSIGNAL);
    return fd;
  }

  // Until the server closes the connection.
  std::string receive(const UniqueFd& fd) {
    std::string reply;
    std::array<char, 4096> buffer{};
    const auto closed = [&] {
      const ssize_t got = ::recv(fd.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (got > 0) reply.append(buffer.data(), got);
      return got == 0 || (got < 0 && errno != EAGAIN);
    };
    EXPECT_TRUE(loop_.eventually(closed)) << "the server kept the connection open";
    return reply;
  }

  std::string get(const std::string& path, const std::string& headers = "") {
    return receive(send("GET " + path + " HTTP/1.1\r\n" + headers + "\r\n"));
  }

  SteppedLoop loop_;
  bool answering_ = true;
  int asked_ = 0;
  std::unique_ptr<MetricsServer> server_;
};

TEST_F(MetricsServerTest, ServesItsThreePathsAndNothingElse) {
  EXPECT_THAT(get("/metrics", "Accept-Encoding: br, gzip\r\nRange: bytes=0-1,0-1\r\n"),
              EndsWith("\r\n\r\n" + metrics_.render(status_)));
  for (const char* path : {"/metrics", "/healthz", "/readyz"}) {
    EXPECT_THAT(get(path), StartsWith("HTTP/1.1 200"));
  }
  EXPECT_THAT(get("/"), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(receive(send("POST /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n")),
              StartsWith("HTTP/1.1 405"));
  // libmicrohttpd 0.9.75 hangs up on what is not HTTP.
  EXPECT_THAT(receive(send("nonsense\r\n\r\n")), testing::AnyOf("", StartsWith("HTTP/1.1 400")));
}

TEST_F(MetricsServerTest, AnswersAProbeWithOrWithoutAHostHeader) {
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(get("/healthz", "Host: localhost\r\n"), StartsWith("HTTP/1.1 200"));
}

TEST_F(MetricsServerTest, AnswersOnlyTheFirstRequestOfAConnection) {
  const std::string reply =
      receive(send("GET /healthz HTTP/1.1\r\n\r\nGET /metrics HTTP/1.1\r\n\r\n"));
  EXPECT_THAT(reply, EndsWith("\r\n\r\nok\n"));
  EXPECT_EQ(asked_, 0);
}

TEST_F(MetricsServerTest, IsUnreadyUntilTrackingAndWhileTheStatusDoesNotCome) {
  status_.tracked = 0;
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(get("/readyz"), StartsWith("HTTP/1.1 503"));
  answering_ = false;
  const UniqueFd second = send("GET /readyz HTTP/1.1\r\n\r\n");
  EXPECT_THAT(get("/metrics"), StartsWith("HTTP/1.1 503"));
  EXPECT_THAT(receive(second), StartsWith("HTTP/1.1 503"));
  EXPECT_EQ(asked_, 2) << "the last two share one question";
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
}

TEST_F(MetricsServerTest, AnswersNoProbeWhileTheLoopIsStuck) {
  const UniqueFd probe = send("GET /healthz HTTP/1.1\r\n\r\n");
  pollfd answered{probe.get(), POLLIN, 0};
  EXPECT_EQ(::poll(&answered, 1, 200), 0);
  EXPECT_THAT(receive(probe), StartsWith("HTTP/1.1 200"));
}

TEST_F(MetricsServerTest, RefusesALargeRequest) {
  const std::string header = "A: " + std::string(1000, 'a') + "\r\n";
  std::string headers;
  while (headers.size() < MetricsServer::kMaxRequestBytes - 2 * header.size()) headers += header;
  EXPECT_THAT(get("/healthz", headers), HasSubstr("200 OK"));
  EXPECT_THAT(get("/healthz", headers + header + header), Not(HasSubstr("200 OK")));
}

TEST_F(MetricsServerTest, DropsAClientThatSendsSlowly) {
  const UniqueFd slow = send("GET /");
  const BootTime began = BootClock::now();
  EXPECT_TRUE(loop_.eventually([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return ::send(slow.get(), "a", 1, MSG_NOSIGNAL) < 0;
  }));
  EXPECT_GE(BootClock::now() - began, MetricsServer::kClientTimeout);
}

TEST_F(MetricsServerTest, AnswersBesideAnyNumberOfSilentClientsAndDropsThem) {
  std::vector<UniqueFd> silent(3 * MetricsServer::kMaxConnections);
  for (UniqueFd& client : silent) client = send("GET /met");
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
  pollfd newest{silent.back().get(), POLLIN, 0};
  EXPECT_EQ(::poll(&newest, 1, 0), 0) << "the probe had to wait until the others timed out";
  for (const UniqueFd& client : silent) EXPECT_THAT(receive(client), Not(HasSubstr("200 OK")));
  EXPECT_THAT(get("/healthz"), StartsWith("HTTP/1.1 200"));
}

TEST_F(MetricsServerTest, StopsWithAClientConnectedAndFreesItsPort) {
  const std::string address = "127.0.0.1:" + std::to_string(server_->port());
  const auto second = start(address);
  ASSERT_FALSE(second);
  EXPECT_THAT(second.error().message, HasSubstr("Address already in use"));

  answering_ = false;
  const UniqueFd client = send("GET /met");
  const UniqueFd waiting = send("GET /metrics HTTP/1.1\r\n\r\n");
  ASSERT_TRUE(loop_.eventually([&] { return asked_ == 1; }));
  server_.reset();
  EXPECT_EQ(receive(waiting), "");
  EXPECT_EQ(receive(client), "");
  for (int round = 0; round < 20; ++round) EXPECT_TRUE(start(address));
}

TEST_F(MetricsServerTest, ExplainsABadAddress) {
  for (const char* address : {"", "9753", "127.0.0.1:", "127.0.0.1:65536", "::1:80"}) {
    const auto started = start(address);
    ASSERT_FALSE(started) << address;
    EXPECT_THAT(started.error().message, HasSubstr("HOST:PORT"));
  }
}

}  // namespace
}  // namespace orphan

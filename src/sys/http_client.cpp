#include "orphan/sys/http_client.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "orphan/sys/text.h"

namespace orphan {
namespace {

using Failure = HttpReply::Failure;

constexpr long kConnectSeconds = 10;
constexpr size_t kMaxHeaderBytes = size_t{64} << 10;

std::string full_url(const HttpRequest& request) {
  std::string url = request.url;
  char separator = '?';
  for (const auto& [key, value] : request.query) {
    url += std::exchange(separator, '&') + key + '=';
    for (const unsigned char c : value) {
      url +=
          std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
    }
  }
  return url;
}

Failure failure_of(CURLcode code) {
  switch (code) {
    case CURLE_OK:
      return Failure::kNone;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
      return Failure::kUnreachable;
    case CURLE_SSL_CONNECT_ERROR:
      return Failure::kNoHandshake;
    case CURLE_SSL_CACERT_BADFILE:
      return Failure::kUnreadableCa;
    case CURLE_PEER_FAILED_VERIFICATION:
      return Failure::kUntrusted;
    default:
      return Failure::kBroken;
  }
}

}  // namespace

// Each has a multi handle of its own. So no connection or CA outlives its request, and a callback
// may start or end other requests, which libcurl forbids within one multi handle.
class HttpClient::Transfer {
 public:
  // It fires `finish` at the end, or after too long a silence.
  Transfer(EventLoop& loop, HttpRequest request, Timer& finish)
      : loop_(loop), request_(std::move(request)), finish_(finish) {
    finish_.fire_after(request_.silence);
    if (!start()) end(Failure::kUnreachable);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_cleanup(easy_);
    curl_multi_cleanup(multi_);
  }

  HttpReply reply{.failure = Failure::kBroken};

 private:
  template <typename Value>
  bool set(CURLoption option, Value value) {
    return curl_easy_setopt(easy_, option, value) == CURLE_OK;
  }

  bool start() {
    if (!load()) return false;
    easy_ = curl_easy_init();
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &watch_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &set_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    return set_connection() && set_message() && curl_multi_add_handle(multi_, easy_) == CURLM_OK;
  }

  bool set_connection() {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Or ending a request would wait for the resolver's thread.
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    // A quiet stream and a vanished server look alike, unless the kernel asks.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 15L);
    set(CURLOPT_TCP_KEEPINTVL, 5L);
    set(CURLOPT_CAPATH, nullptr);
    const std::string& socket = request_.unix_socket;
    return set(CURLOPT_PROXY, "") && set(CURLOPT_CAINFO, request_.ca_file.c_str()) &&
           (socket.empty() || set(CURLOPT_UNIX_SOCKET_PATH, socket.c_str()));
  }

  bool set_message() {
    headers_.resize(request_.headers.size());
    curl_slist* list = nullptr;
    for (size_t i = 0; i < headers_.size(); ++i) {
      list = &(headers_[i] = {request_.headers[i].data(), list});
    }
    set(CURLOPT_HTTPHEADER, list);
    set(CURLOPT_USERAGENT, "orphand/" ORPHAND_VERSION);
    if (request_.method == "POST") set(CURLOPT_POSTFIELDS, request_.body.c_str());
    set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    return set(CURLOPT_CUSTOMREQUEST, request_.method.c_str()) &&
           set(CURLOPT_URL, full_url(request_).c_str());
  }

  static int watch_socket(CURL* /*easy*/, int socket, int what, Transfer* self, void* /*unused*/) {
    self->sockets_.erase(socket);
    if (what == CURL_POLL_REMOVE) return 0;
    const uint32_t events = ((what & CURL_POLL_IN) != 0 ? uint32_t{EPOLLIN} : 0) |
                            ((what & CURL_POLL_OUT) != 0 ? uint32_t{EPOLLOUT} : 0);
    auto watch = self->loop_.watch(socket, events, Urgency::kNormal,
                                   [self, socket](uint32_t) { self->proceed(socket); });
    if (watch) {
      self->sockets_[socket] = std::move(*watch);
    } else {
      self->end(Failure::kBroken);
    }
    return 0;
  }

  static int set_timer(CURLM* /*multi*/, long milliseconds, Transfer* self) {
    self->timer_.cancel();
    if (milliseconds >= 0) self->timer_.fire_after(std::chrono::milliseconds(milliseconds));
    return 0;
  }

  void proceed(int socket) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, 0, &count);
    if (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      end(reply.problem.empty() ? failure_of(message->data.result) : Failure::kUnusable);
    }
  }

  void end(Failure failure) {
    reply.failure = failure;
    finish_.fire_after(Duration(0));
  }

  template <Result<> (Transfer::*Take)(std::string_view)>
  static size_t receive(const char* data, size_t /*one*/, size_t size, Transfer* self) {
    self->finish_.fire_after(self->request_.silence);
    const Result<> taken = (self->*Take)({data, size});
    if (!taken) self->reply.problem = taken.error().message;
    return taken ? size : 0;
  }

  Result<> take_header(std::string_view line) {
    header_bytes_ += line.size();
    if (header_bytes_ > kMaxHeaderBytes) return Error{"the reply's headers are too long"};
    line = line.substr(0, line.find_last_not_of(" \r\n") + 1);
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      reply.headers[name] =
          line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
    } else if (line.empty()) {
      long status = 0;
      curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
      reply.status = static_cast<int>(status);
      if (reply.accepted() && request_.on_accepted) request_.on_accepted();
    }
    return {};
  }

  Result<> take_body(std::string_view data) {
    if (reply.accepted() && request_.on_data) return request_.on_data(data);
    reply.body += data;
    if (reply.body.size() <= request_.max_body) return {};
    return Error{"the reply is longer than " + format_bytes(request_.max_body)};
  }

  EventLoop& loop_;
  HttpRequest request_;
  Timer& finish_;
  Timer timer_{loop_, Urgency::kNormal, [this] { proceed(CURL_SOCKET_TIMEOUT); }};
  std::map<int, Subscription> sockets_;
  std::vector<curl_slist> headers_;
  size_t header_bytes_ = 0;
  CURL* easy_ = nullptr;
  CURLM* multi_ = nullptr;
};

Result<> HttpClient::load() {
  static const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (code == CURLE_OK) return {};
  return Error{fmt::format("cannot initialise libcurl: {}", curl_easy_strerror(code))};
}

HttpClient::HttpClient(EventLoop& loop)
    : loop_(loop), finish_(loop, Urgency::kNormal, [this] { finish(); }) {}

HttpClient::~HttpClient() = default;

void HttpClient::send(HttpRequest request, Callback done) {
  done_ = std::move(done);
  transfer_ = std::make_unique<Transfer>(loop_, std::move(request), finish_);
}

void HttpClient::finish() {
  HttpReply reply = std::move(transfer_->reply);
  transfer_.reset();
  std::exchange(done_, {})(std::move(reply));
}

}  // namespace orphan

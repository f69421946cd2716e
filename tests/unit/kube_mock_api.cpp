#include "kube_mock_api.h"

#include <fmt/format.h>
#include <openssl/pem.h>

#include <condition_variable>

#include "orphan/sys/background_thread.h"
#include "orphan/sys/files.h"

#include "mock_http.h"

namespace orphan::kube::test {
namespace {

const std::string kEnd = "end";
const std::string kBreak = "break";

void write_certificate(const Folder& folder, const std::string& address) {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
  const Owned<X509, X509_free> owner(X509_new());
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("mock"), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
  const Owned<X509_EXTENSION, X509_EXTENSION_free> names(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, ("IP:" + address).c_str()));
  X509_add_ext(certificate, names.get(), -1);
  X509_set_pubkey(certificate, key.get());
  X509_sign(certificate, key.get(), EVP_sha256());

  const Owned<BIO, BIO_free> ca_file(BIO_new_file((folder / "ca.crt").c_str(), "w"));
  const Owned<BIO, BIO_free> key_file(BIO_new_file((folder / "key").c_str(), "w"));
  PEM_write_bio_X509(ca_file.get(), certificate);
  PEM_write_bio_PrivateKey(key_file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
}

}  // namespace

std::string MockPod::json() const {
  return fmt::format(
      R"({{"metadata": {{"name": "web", "namespace": "{}", "uid": "{}", "resourceVersion": "{}",)"
      R"( "annotations": {{{}}}}}, "spec": {{"containers": [{{"args": ["}}\"]"]}}]}},)"
      R"( "status": {{"{}": [{{"name": "app", "containerID": "containerd://{}"}}]}}}})",
      pod_namespace, uid, version, annotations, status_list, container_id);
}

std::string MockPod::event(const std::string& type) const {
  return fmt::format("{{\"type\": \"{}\", \"object\": {}}}\n", type, json());
}

struct MockApi::Script {
  explicit Script(const Folder& folder)
      : http((folder / "ca.crt").c_str(), (folder / "key").c_str()) {}

  void refuse(httplib::Response& response, int status) const {
    response.status = status;
    if (!retry_after.empty()) response.set_header("Retry-After", retry_after);
    response.set_content(R"({"kind": "Status", "message": "the mock refuses"})",
                         "application/json");
  }

  void answer_about_daemon_set(const std::string& path, httplib::Response& response) const {
    if (path != "/apis/apps/v1/namespaces/tools/daemonsets/orphand") return refuse(response, 404);
    if (daemon_set_status != 200) return refuse(response, daemon_set_status);
    response.set_content(daemon_set, "application/json");
  }

  void answer(const httplib::Request& request, httplib::Response& response) {
    const std::lock_guard lock(mutex);
    ++requests;
    if (request.get_header_value("Authorization") != "Bearer " + token)
      return refuse(response, 401);
    if (request.path.starts_with("/apis/")) return answer_about_daemon_set(request.path, response);
    const SeenRequest seen{
        request.path, {request.params.begin(), request.params.end()}, request.body};
    if (request.method == "POST") {
      posts.push_back(seen);
      response.status = post_statuses.empty() ? 201 : post_statuses.front();
      if (!post_statuses.empty()) post_statuses.pop_front();
      return response.status == 201 ? void() : refuse(response, response.status);
    }
    (request.has_param("watch") ? watches : lists).push_back(seen);
    if (pod_status != 200) return refuse(response, pod_status);
    if (!request.has_param("watch")) return response.set_content(list, "application/json");
    response.set_chunked_content_provider(
        "application/json", [this, number = watches.size()](size_t, httplib::DataSink& sink) {
          return stream(number, sink);
        });
  }

  bool stream(size_t number, httplib::DataSink& sink) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return stopping || !steps.empty(); });
    if (stopping || number != watches.size()) return false;
    const std::string step = steps.front();
    steps.pop_front();
    lock.unlock();
    if (step == kEnd) sink.done();
    return step == kEnd || (step != kBreak && sink.write(step.data(), step.size()));
  }

  std::mutex mutex;
  std::condition_variable changed;
  bool stopping = false;
  std::string token;
  std::string list;
  int pod_status = 200;
  std::string retry_after;
  int daemon_set_status = 404;
  std::string daemon_set;
  std::deque<int> post_statuses;
  std::deque<std::string> steps;
  size_t requests = 0;
  std::vector<SeenRequest> lists, watches, posts;

  httplib::SSLServer http;
  int port = 0;
  std::thread thread;
};

MockApi::MockApi(const std::string& address) {
  write_certificate(folder_, address);
  script_ = std::make_unique<Script>(folder_);
  rotate_token("first");
  set_pods({});
  const auto answer = [this](const auto& request, auto& response) {
    script_->answer(request, response);
  };
  script_->http.Get(".*", answer).Post(".*", httplib::Server::Handler(answer));
  script_->port = script_->http.bind_to_any_port("127.0.0.1");
  script_->thread = start_background_thread([this] { script_->http.listen_after_bind(); });
  if (!eventually([this] { return script_->http.is_running(); })) {
    throw std::runtime_error("the mock API server does not start");
  }
}

MockApi::~MockApi() {
  {
    const std::lock_guard lock(script_->mutex);
    script_->stopping = true;
  }
  script_->changed.notify_all();
  script_->http.stop();
  script_->thread.join();
}

ApiServer MockApi::server() const {
  return {"127.0.0.1", script_->port, folder_ / "ca.crt", folder_ / "token"};
}

void MockApi::set_pods(const std::vector<MockPod>& pods) {
  std::string items;
  for (const MockPod& pod : pods) items += (items.empty() ? "" : ",") + pod.json();
  const std::lock_guard lock(script_->mutex);
  script_->list =
      R"({"kind": "PodList", "metadata": {"resourceVersion": "10"}, "items": [)" + items + "]}\n";
}

void MockApi::set_pod_status(int status) {
  const std::lock_guard lock(script_->mutex);
  script_->pod_status = status;
}

void MockApi::script_posts(std::deque<int> statuses) {
  const std::lock_guard lock(script_->mutex);
  script_->post_statuses = std::move(statuses);
}

void MockApi::set_retry_after(const std::string& value) {
  const std::lock_guard lock(script_->mutex);
  script_->retry_after = value;
}

void MockApi::set_daemon_set(int status, const std::string& body) {
  const std::lock_guard lock(script_->mutex);
  script_->daemon_set_status = status;
  script_->daemon_set = body;
}

void MockApi::rotate_token(const std::string& token) {
  const std::lock_guard lock(script_->mutex);
  script_->token = token;
  if (!replace_file(folder_ / "token", token + "\n")) throw std::runtime_error("no token file");
}

void MockApi::send(const std::string& text) {
  const std::lock_guard lock(script_->mutex);
  script_->steps.push_back(text);
  script_->changed.notify_all();
}

void MockApi::end_watch() {
  send(kEnd);
}

void MockApi::break_watch() {
  send(kBreak);
}

std::vector<SeenRequest> MockApi::lists() const {
  const std::lock_guard lock(script_->mutex);
  return script_->lists;
}

std::vector<SeenRequest> MockApi::watches() const {
  const std::lock_guard lock(script_->mutex);
  return script_->watches;
}

std::vector<SeenRequest> MockApi::posts() const {
  const std::lock_guard lock(script_->mutex);
  return script_->posts;
}

size_t MockApi::requests() const {
  const std::lock_guard lock(script_->mutex);
  return script_->requests;
}

}  // namespace orphan::kube::test

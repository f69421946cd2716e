// A scripted Kubernetes API server on loopback, with real TLS.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kube_support.h"
#include "orphan/kube/api_client.h"

namespace orphan::kube::test {

struct MockPod {
  std::string uid = kUid;
  std::string pod_namespace = "shop";
  std::string annotations{};  // JSON members.
  std::string container_id = kContainer;
  std::string status_list = "containerStatuses";
  std::string version = "1";

  std::string json() const;
  std::string event(const std::string& type) const;
};

struct SeenRequest {
  std::string path;
  std::map<std::string, std::string> query;
  std::string body;
};

class MockApi {
 public:
  // Its certificate is its own CA, and is for `address`.
  explicit MockApi(const std::string& address = "127.0.0.1");
  ~MockApi();

  ApiServer server() const;

  // Lists have the resourceVersion "10".
  void set_pods(const std::vector<MockPod>& pods);
  // Every request for pods gets this status; 200 ends the outage.
  void set_pod_status(int status);
  // The statuses of the next POSTs. Later ones get 201.
  void script_posts(std::deque<int> statuses);
  // Every refusal has this Retry-After from now on.
  void set_retry_after(const std::string& value);
  // The answer about the DaemonSet tools/orphand. Any other is not found.
  void set_daemon_set(int status, const std::string& body = "");
  // Only this token is accepted from now on, and the client's file has it.
  void rotate_token(const std::string& token);

  // Go to the open watch, or else to the next.
  void send(const std::string& text);
  void end_watch();
  void break_watch();

  std::vector<SeenRequest> lists() const;
  std::vector<SeenRequest> watches() const;
  std::vector<SeenRequest> posts() const;
  size_t requests() const;

 private:
  struct Script;
  Folder folder_;
  std::unique_ptr<Script> script_;
};

}  // namespace orphan::kube::test

// Helpers for the tests of the Kubernetes parts.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "orphan/model/finding.h"

namespace orphan::kube::test {

inline const std::string kUid = "0b5e7a52-3c1d-4f6e-9a8b-1234567890ab";
inline const std::string kOtherUid = "ffffffff-3c1d-4f6e-9a8b-1234567890ab";
inline const std::string kStaticUid = "0123456789abcdef0123456789abcdef";
inline const std::string kContainer(64, 'c');
inline const std::string kOtherContainer(64, 'd');

class Folder {
 public:
  Folder() {
    if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(*this / name) << text;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "orphand-kube-XXXXXX";
};

template <typename Condition>
bool eventually(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

inline Finding victim(const std::string& pod_uid = kUid, State state = State::kReaped) {
  Finding finding;
  finding.who.command = {"tctl-auth", "serve"};
  finding.root.who.command = {"tctl", "wf", "show"};
  finding.root.ending.exit_code = 1;
  finding.root.ended_at = WallTime();
  finding.state = state;
  finding.reason = state == State::kReaped ? Reason::kLeak : Reason::kDryRun;
  finding.rss_bytes = 19 << 20;
  finding.workload = Workload{"shop", "web", "app", pod_uid, kContainer};
  return finding;
}

}  // namespace orphan::kube::test

// A real Server on a socket of its own, with its loop on another thread.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <future>
#include <stdexcept>
#include <thread>

#include "orphan/control/server.h"

namespace orphan::test {

template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

class ServedSocket {
 public:
  ServedSocket() {
    if (::mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("no temporary folder");
    thread_ = std::thread([this] { EXPECT_TRUE(loop_->run()); });
  }
  ServedSocket(const ServedSocket&) = delete;
  ServedSocket& operator=(const ServedSocket&) = delete;
  ~ServedSocket() {
    close();
    loop_->post([this] { loop_->stop(); });
    thread_.join();
    ::unlink(path().c_str());
    ::rmdir((folder_ + "/run").c_str());
    ::rmdir(folder_.c_str());
  }

  std::string path() const { return folder_ + "/run/test.sock"; }

  // The error's message, or "" if it now listens.
  std::string listen(const Handler& handler, const SocketLimits& limits = {}) {
    std::string error;
    on_loop([&] {
      auto server = Server::listen(*loop_, path(), handler, limits);
      if (server) server_ = std::move(*server);
      if (!server) error = server.error().message;
    });
    return error;
  }
  void close() {
    on_loop([this] { server_.reset(); });
  }

  void on_loop(const std::function<void()>& task) {
    const auto done = std::make_shared<std::promise<void>>();
    loop_->post([&task, done] {
      task();
      done->set_value();
    });
    done->get_future().wait();
  }

 private:
  std::string folder_ = testing::TempDir() + "socket-XXXXXX";
  std::unique_ptr<EventLoop> loop_ = must(EventLoop::create());
  std::unique_ptr<Server> server_;
  std::thread thread_;
};

}  // namespace orphan::test

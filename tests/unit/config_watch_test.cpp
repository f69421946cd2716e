#include "orphan/kube/config_watch.h"

#include <gmock/gmock.h>

#include "kube_support.h"

namespace orphan::kube::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

class ConfigWatchTest : public testing::Test {
 protected:
  void start() {
    watch_ =
        std::move(*ConfigWatch::start(*loop_, folder_ / "orphand.toml", [this] { take_step(); }));
  }

  // Makes each change in turn, once the one before was noticed. Returns how many were.
  size_t noticed(std::vector<std::function<void()>> steps, Duration deadline = 30s) {
    steps_ = std::move(steps);
    auto timer = loop_->timer(Urgency::kBackground, [this] { loop_->stop(); });
    (*timer)->fire_after(deadline);
    steps_.front()();
    EXPECT_TRUE(loop_->run());
    return noticed_;
  }

  void take_step() { ++noticed_ < steps_.size() ? steps_[noticed_]() : loop_->stop(); }

  // The kubelet's way.
  void publish(const std::string& version) {
    fs::create_directories(folder_ / version + "/conf.d");
    folder_.write(version + "/orphand.toml", "");
    fs::create_symlink(version, folder_ / "..data_tmp");
    fs::rename(folder_ / "..data_tmp", folder_ / "..data");
  }

  Folder folder_;
  std::unique_ptr<EventLoop> loop_ = std::move(*EventLoop::create());
  std::unique_ptr<ConfigWatch> watch_;
  std::vector<std::function<void()>> steps_;
  size_t noticed_ = 0;
};

TEST_F(ConfigWatchTest, NoticesEachUpdateOfAConfigMap) {
  publish("..1");
  fs::create_symlink("..data/orphand.toml", folder_ / "orphand.toml");
  fs::create_symlink("..data/conf.d", folder_ / "conf.d");
  start();
  EXPECT_EQ(noticed({[&] { publish("..2"); }, [&] { publish("..3"); }}), 2);
}

TEST_F(ConfigWatchTest, NoticesPlainFilesAndANewConfD) {
  start();
  EXPECT_EQ(noticed({[&] { folder_.write("orphand.toml", ""); },
                     [&] { fs::create_directory(folder_ / "conf.d"); },
                     [&] { folder_.write("conf.d/a.toml", ""); },
                     [&] { fs::remove(folder_ / "conf.d/a.toml"); }}),
            4);
}

TEST_F(ConfigWatchTest, IgnoresOtherFiles) {
  start();
  EXPECT_EQ(noticed({[&] { folder_.write(".orphand.toml.swp", ""); }}, 600ms), 0);
}

TEST_F(ConfigWatchTest, NamesAFolderThatIsMissing) {
  const auto watch = ConfigWatch::start(*loop_, folder_ / "absent/orphand.toml", [] {});
  EXPECT_THAT(watch.error().message, testing::HasSubstr("absent/ for changes: No such file"));
}

}  // namespace
}  // namespace orphan::kube::test

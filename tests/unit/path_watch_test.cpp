#include "orphan/sys/path_watch.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "stepped_loop.h"

namespace orphan::test {
namespace {

namespace fs = std::filesystem;

class WatchedPaths : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "watch-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    top_ = name;
  }
  void TearDown() override { fs::remove_all(top_); }

  void start(const std::string& below) {
    watch_.emplace(*loop_,
                   std::vector<std::string>{top_ / below / "orphand.toml", top_ / below / "conf.d"},
                   Duration(0), [this] { ++changes_; });
    ASSERT_TRUE(watch_->start());
  }
  void write(const std::string& name) const { std::ofstream(top_ / name) << "text"; }

  // Since the last call.
  bool noticed() {
    const bool any = loop_.eventually([&] { return changes_ > 0; });
    loop_.idle();
    changes_ = 0;
    return any;
  }

  // The kubelet's way.
  void publish(const std::string& version) {
    fs::create_directories(top_ / version / "conf.d");
    write(version + "/orphand.toml");
    fs::create_symlink(version, top_ / "..data_tmp");
    fs::rename(top_ / "..data_tmp", top_ / "..data");
  }

  fs::path top_;
  SteppedLoop loop_;
  std::optional<PathWatch> watch_;
  int changes_ = 0;
};

TEST_F(WatchedPaths, EachUpdateOfAConfigMapIsNoticed) {
  publish("..1");
  fs::create_symlink("..data/orphand.toml", top_ / "orphand.toml");
  fs::create_symlink("..data/conf.d", top_ / "conf.d");
  start("");
  for (const char* version : {"..2", "..3"}) {
    publish(version);
    EXPECT_TRUE(noticed()) << version;
  }
}

TEST_F(WatchedPaths, FilesAreNoticedInFoldersThatComeLater) {
  start("a/b");
  fs::create_directories(top_ / "a/b/conf.d");
  EXPECT_TRUE(noticed());
  for (const char* name : {"a/b/orphand.toml", "a/b/orphand.toml", "a/b/conf.d/a.toml"}) {
    write(name);
    EXPECT_TRUE(noticed()) << name;
  }
  fs::remove_all(top_ / "a");
  EXPECT_TRUE(noticed());
  fs::create_directories(top_ / "a/b");
  EXPECT_TRUE(noticed());
}

TEST_F(WatchedPaths, OtherFilesAndALoopOfLinksAreNot) {
  fs::create_symlink("conf.d", top_ / "conf.d");
  start("");
  write(".orphand.toml.swp");
  loop_.idle();
  EXPECT_EQ(changes_, 0);
}

}  // namespace
}  // namespace orphan::test

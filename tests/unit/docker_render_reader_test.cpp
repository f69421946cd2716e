// A Functions' file is a user's input, and the daemon that reads it is root.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "kube_support.h"
#include "orphan/containers/render_reader.h"

namespace orphan::docker {
namespace {

constexpr char kTwoFunctions[] = R"(# Two of them.
---
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: kcl
  annotations:
    # render.crossplane.io/runtime-docker-cleanup: Stop
    "render.crossplane.io/runtime-docker-cleanup": 'Orphan'
  finalizers: [{kind: Other}, x]
spec: {package: "kcl:v1"}
---
{"kind": "Function", "spec": {"package": "ready:v2"}}
---
)";

class FunctionsFile : public testing::Test {
 protected:
  // The folder is the process's root, and it runs as a user who owns nothing.
  FunctionsFile() {
    std::filesystem::create_directories(folder_ / "work/functions/nested.yaml");
    for (const char* name : {"", "work", "work/functions", "work/functions/nested.yaml"}) {
      ::chmod((folder_ / name).c_str(), 0755);
    }
    access_.root.reset(::open((folder_ / "").c_str(), O_PATH | O_CLOEXEC));
    access_.cwd.reset(::open((folder_ / "work").c_str(), O_PATH | O_CLOEXEC));
    access_.uid = ::getuid() + 1;
    put("f.yaml", kTwoFunctions);
  }

  void put(const std::string& name, const std::string& text, mode_t mode = 0644) {
    folder_.write("work/" + name, text);
    ::chmod((folder_ / ("work/" + name)).c_str(), mode);
  }
  void link(const std::string& target, const std::string& name) {
    std::filesystem::create_symlink(target, folder_ / ("work/" + name));
  }

  // Each Function's package and the values of its annotations, or the error.
  std::string read(const std::string& path, WallTime since = WallTime::max()) {
    const auto functions = read_functions(access_, path, since);
    if (!functions) return functions.error().message;
    std::string text;
    for (const crossplane::Function& function : *functions) {
      text += function.package;
      for (const auto& [key, value] : function.annotations) text += "=" + value;
      text += ";";
    }
    return text;
  }

  static constexpr char kBoth[] = "kcl:v1=Orphan;ready:v2;";
  kube::test::Folder folder_;
  FileAccess access_;
};

TEST_F(FunctionsFile, IsReadAsPeopleSaveIt) {
  EXPECT_EQ(read("f.yaml"), kBoth);
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : std::string(kTwoFunctions)) windows += c == '\n' ? "\r\n" : std::string(1, c);
  put("functions/a.yml", windows);
  put("functions/README.md", "{");
  EXPECT_EQ(read("functions"), kBoth);
  EXPECT_EQ(read("./functions/"), kBoth);
}

TEST_F(FunctionsFile, PathsLeadWhereTheyDoForTheClient) {
  link("/work/f.yaml", "absolute");
  link("../../../work", "above");
  link("loop", "loop");
  for (const char* path : {"/work/f.yaml", "absolute", "above/absolute", "../../../work/f.yaml"}) {
    EXPECT_EQ(read(path), kBoth) << path;
  }
  EXPECT_THAT(read(folder_ / "work/f.yaml"), testing::HasSubstr("No such file"));
  EXPECT_THAT(read("loop"), testing::HasSubstr("symbolic links"));
  access_.root.reset(::open("/", O_PATH | O_CLOEXEC));
  EXPECT_THAT(read("/proc/self/cwd/f.yaml"), testing::HasSubstr("symbolic links"));
}

TEST_F(FunctionsFile, IsReadWithNoMoreRightsThanTheClientHas) {
  put("private.yaml", kTwoFunctions, 0640);
  put("denied.yaml", kTwoFunctions, 0604);
  put("functions/a.yaml", kTwoFunctions);
  link("functions/a.yaml", "link");
  ::chmod((folder_ / "work/functions").c_str(), 0750);
  for (const char* path : {"private.yaml", "functions", "functions/a.yaml", "link"}) {
    EXPECT_THAT(read(path), testing::HasSubstr("Permission denied")) << path;
  }
  access_.groups = {::getegid()};
  for (const char* path : {"private.yaml", "functions", "link"}) EXPECT_EQ(read(path), kBoth);
  EXPECT_THAT(read("denied.yaml"), testing::HasSubstr("Permission denied"));
  access_.uid = ::geteuid();
  EXPECT_EQ(read("denied.yaml"), kBoth);
}

TEST_F(FunctionsFile, WhatCannotBeTrustedIsRefused) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "no Function"},
      {"kind: Composition", "more than Functions"},
      {"kind: [", "not valid YAML"},
      {"a: &a [x]\nb: [*a, *a]\nkind: Function", "alias"},
      {"kind: Function\nmetadata: {<<: {annotations: {a: b}}}", "merges"},
      {std::string(500'000, '['), "too deeply"},
      {kTwoFunctions + std::string(1 << 20, '#'), "too large"}};
  for (const auto& [text, complaint] : cases) {
    put("bad.yaml", text);
    EXPECT_THAT(read("bad.yaml"), testing::HasSubstr(complaint));
  }
  ::mkfifo((folder_ / "work/fifo").c_str(), 0644);
  ::chmod((folder_ / "work/fifo").c_str(), 0644);
  EXPECT_THAT(read("fifo"), testing::HasSubstr("not a regular file"));
  EXPECT_THAT(read("f.yaml", std::chrono::system_clock::now() - std::chrono::hours(1)),
              testing::HasSubstr("has changed"));
  for (int i = 0; i < 300; ++i) put("functions/" + std::to_string(i), "");
  EXPECT_THAT(read("functions"), testing::HasSubstr("too many"));
}

TEST_F(FunctionsFile, IsFoundFromARunningClientsCommandLine) {
  const std::string long_argument(400, 'x');
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
  const UniqueFd ready(ends[0]);
  const pid_t pid = ::fork();
  if (pid == 0) {
    if (::fchdir(access_.cwd.get()) != 0 || ::dup2(ends[1], 1) < 0) ::_exit(1);
    ::execl("/bin/sh", "sh", "-c", "echo; kill -STOP $$", "render", long_argument.c_str(), "f.yaml",
            nullptr);
    ::_exit(1);
  }
  ::close(ends[1]);
  char byte = 0;
  EXPECT_EQ(::read(ready.get(), &byte, 1), 1);
  UniqueFd folder(::open(("/proc/" + std::to_string(pid)).c_str(), O_PATH | O_CLOEXEC));
  const crossplane::Render render =
      RenderReader().start(Process{}, std::move(folder), WallTime::max()).get();
  ::kill(pid, SIGKILL);
  ::waitpid(pid, nullptr, 0);
  EXPECT_THAT(render.command, testing::Contains(long_argument));
  EXPECT_THAT(render.functions, testing::Optional(testing::SizeIs(2)));
}

}  // namespace
}  // namespace orphan::docker

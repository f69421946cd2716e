// Helpers for the tests of orphanctl.
#pragma once

#include "fixture/fixture.h"

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, part, text)

namespace e2e {

inline std::string pid_of(const Subject& subject) {
  return std::to_string(subject.pid());
}

inline std::string ctl(const std::string& arguments, uid_t uid = 0, pid_t inside = 0) {
  return must_run((uid == 0 ? "" : as_user(uid)) + "orphanctl " + arguments, inside);
}

inline Json ctl_json(const std::string& arguments, uid_t uid = 0, pid_t inside = 0) {
  return Json::parse(ctl(arguments + " --json", uid, inside));
}

// It must fail with status 1 and one line, which is returned.
inline std::string refusal(const std::string& arguments, uid_t uid = 0, pid_t inside = 0) {
  const Output output = run((uid == 0 ? "" : as_user(uid)) + "orphanctl " + arguments, inside);
  EXPECT_EQ(output.status, 1) << arguments << ": " << output.out << output.err;
  EXPECT_EQ(output.out, "") << arguments;
  EXPECT_EQ(lines_of(output.err).size(), 1U) << arguments << ": " << output.err;
  return output.err;
}

// The program of each orphan in a reply, with spaces between.
inline std::string programs(const Json& reply) {
  std::string names;
  for (const Orphan& orphan : orphans_of(reply)) {
    names += (names.empty() ? "" : " ") + orphan.command.substr(0, orphan.command.find(' '));
  }
  return names;
}

}  // namespace e2e

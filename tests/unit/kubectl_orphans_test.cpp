#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "../../src/programs/kubectl-orphans/report.h"
#include "../../src/programs/kubectl-orphans/subprocess.h"
#include "kube_support.h"

namespace orphan::plugin {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

// A kubectl for five nodes. Each pod answers with its arguments, except the one that is broken.
class SurveyTest : public testing::Test {
 protected:
  SurveyTest() {
    folder_.write("kubectl", R"(cd "${0%/*}"; case "$1 $2 $4" in
      "get pods "*) cat pods ;;
      "get nodes "*) cat nodes ;;
      *" broken") printf 'no daemon\ncommand terminated with exit code 1\n' >&2; exit 1 ;;
      *) echo "$*" ;; esac)");
    folder_.write("pods",
                  "new Running a \nold Running a 2030-01-01T00:00:00Z\nbroken Running b \n"
                  "late Pending c \nunscheduled Pending  \n");
    survey_.kubectl = {"sh", folder_ / "kubectl"};
  }

  std::vector<std::string> outcomes() {
    const auto replies = ask_nodes(survey_, {"list", "--json"});
    if (!replies) return {replies.error().message};
    caveat_ = replies->caveat;
    std::vector<std::string> lines;
    for (const auto& [node, reply] : replies->nodes) {
      lines.push_back(node + ": " + (reply ? *reply : reply.error().message));
    }
    return lines;
  }

  kube::test::Folder folder_;
  Survey survey_;
  std::string caveat_;
};

TEST_F(SurveyTest, SaysWhyEachNodeDoesNotAnswer) {
  folder_.write("nodes", "d c b a");
  EXPECT_THAT(
      outcomes(),
      ElementsAre("a: exec --namespace=orphand --container=orphand new -- orphanctl list --json\n",
                  "b: no daemon", "c: its pod late is Pending", "d: it has no orphand pod"));
  survey_.nodes = {"b"};
  EXPECT_THAT(outcomes(), ElementsAre("b: no daemon"));
}

TEST_F(SurveyTest, WithNoRightToListNodesItAsksThePods) {
  EXPECT_EQ(outcomes().size(), 3);
  EXPECT_THAT(caveat_, HasSubstr("cannot list the nodes"));
  survey_.node_selector = "pool=ci";
  EXPECT_THAT(outcomes(), ElementsAre(HasSubstr("cannot list the nodes")));
}

TEST_F(SurveyTest, ExplainsAMissingInstallationOrKubectl) {
  folder_.write("pods", "");
  EXPECT_THAT(outcomes(), ElementsAre(HasSubstr("--agent-namespace")));
  survey_.kubectl = {folder_ / "absent"};
  EXPECT_THAT(outcomes(), ElementsAre(HasSubstr("absent: No such file")));
}

TEST(RunProgram, GivesUpOnAProgramThatHangsAndReadsAllOfOneThatDoesNot) {
  EXPECT_EQ(run_program({"sleep", "60"}, 50ms).error().message, "no answer in 50ms");
  EXPECT_EQ(run_program({"head", "-c", "1000000", "/dev/zero"}, 30s)->size(), 1000000);
  EXPECT_EQ(run_program({"false"}, 30s).error().message, "false failed (exit 1)");
}

NodeReply orphan_on(const std::string& node, const std::string& pod_namespace) {
  const json orphan = {{"pid", 7},
                       {"command", {"x\x1b[2J\u202e"}},
                       {"state", "spared"},
                       {"pod", "web"},
                       {"namespace", pod_namespace}};
  return {node, json{{"schema", 1}, {"orphans", {orphan}}}.dump()};
}

TEST(ClusterReport, ListsAllNodesAndNamesTheSilentOnes) {
  const std::vector<NodeReply> replies = {orphan_on("a", "shop"),
                                          {"b", Error{"down"}},
                                          {"c", std::string("<html>")},
                                          orphan_on("d", "ci")};
  const Report table = report_list(replies, {}, {});
  EXPECT_THAT(table.text, testing::ContainsRegex("^NODE +NAMESPACE.*\na +shop +web.*\nd +ci +web"));
  EXPECT_THAT(table.text, testing::Not(HasSubstr("\x1b")));
  EXPECT_EQ(table.unanswered.size(), 2);

  cli::Selection selection;
  selection.filter.namespaces = {"ci"};
  const std::string text = report_list(replies, selection, {true, {}}).text;
  EXPECT_THAT(text, testing::Not(HasSubstr("\u202e")));
  json merged = json::parse(text);
  ASSERT_EQ(merged["orphans"].size(), 1);
  EXPECT_EQ(merged["orphans"][0]["node"], "d");
  EXPECT_EQ(merged["answered"], 2);
  EXPECT_EQ(merged["unanswered"][0], (json{{"node", "b"}, {"error", "down"}}));
  EXPECT_EQ(merged["unanswered"][1]["node"], "c");
}

TEST(ClusterReport, ShowsAndFiltersByWhatIsHeld) {
  const json trainer = {{"pid", 8}, {"holds", {{"ports", {6006}}, {"devices", {"/dev/nvidia1"}}}}};
  const std::vector<NodeReply> replies = {
      orphan_on("a", "shop"), {"gpu", json{{"schema", 1}, {"orphans", {trainer}}}.dump()}};
  EXPECT_THAT(report_list(replies, {}, {}).text,
              testing::ContainsRegex("HOLDS.*\ngpu .* :6006,nvidia1 "));
  const json held =
      json::parse(report_list(replies, {.holding = {"/dev/nvidia*"}}, {true, {}}).text);
  ASSERT_EQ(held["orphans"].size(), 1);
  EXPECT_EQ(held["orphans"][0]["holds"]["devices"], trainer["holds"]["devices"]);
}

TEST(ClusterReport, SumsTopOverTheNodes) {
  const auto row = [](const char* program, int reaped, const char* year) {
    return json{{"root", "cli"},
                {"program", program},
                {"reaped", reaped},
                {"would_reap", 1},
                {"sessions", 2},
                {"rss_bytes", 100},
                {"last_time", year + std::string("-01-01T00:00:00.000Z")},
                {"example", {{"pid", reaped}}}};
  };
  const auto reply = [](const json& programs) {
    return json{{"schema", 1}, {"programs", programs}}.dump();
  };
  const std::vector<NodeReply> replies = {
      {"a", reply({row("local", 5, "2030"), row("wide", 2, "2030")})},
      {"b", reply(json::array({row("wide", 3, "2032")}))},
      {"c", reply(json::array({row("wide", 1, "2031")}))}};
  json wide = json::parse(report_top(replies, {true, {}}).text)["programs"][0];
  EXPECT_EQ(wide["program"], "wide");
  EXPECT_EQ(wide["reaped"], 6);
  EXPECT_EQ(wide["would_reap"], 3);
  EXPECT_EQ(wide["sessions"], 6);
  EXPECT_EQ(wide["rss_bytes"], 300);
  EXPECT_EQ(wide["nodes"], (json{"a", "b", "c"}));
  EXPECT_EQ(wide["last_time"], "2032-01-01T00:00:00.000Z");
  EXPECT_EQ(wide["example"]["pid"], 3);
  EXPECT_EQ(wide["example"]["node"], "b");
  EXPECT_THAT(report_top(replies, {}).text, testing::ContainsRegex("\n3 nodes +wide.*\na +local"));
}

}  // namespace
}  // namespace orphan::plugin

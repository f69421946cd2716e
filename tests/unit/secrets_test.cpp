#include "orphan/model/secrets.h"

#include <gtest/gtest.h>

#include <random>

#include "findings.h"

namespace orphan {
namespace {

// In these tables ^ separates arguments, and each <secret> must become ***.
Command arguments(std::string text) {
  std::replace(text.begin(), text.end(), '^', '\0');
  return split_command(text);
}

void expect_masked(std::string_view marked) {
  std::string plain;
  std::string masked;
  bool secret = false;
  for (const char c : marked) {
    if (c == '<' || c == '>') {
      secret = c == '<';
      if (secret) masked += "***";
      continue;
    }
    plain += c;
    if (!secret) masked += c;
  }
  EXPECT_EQ(mask_secrets(arguments(plain)), arguments(masked));
  EXPECT_EQ(mask_secrets(arguments(masked)), arguments(masked));
}

TEST(Secrets, FlagsAndVariables) {
  for (const char* marked : {
           "app^--password=<hunter2>^--port=80",
           "app^--password=<two words>",
           "app^--token^<abc>^--verbose",
           "app^-token^<-abc>",
           "app^--api-key^<abc>^--clientSecret=<x>^--db.pass=<y>",
           "env^API_KEY=<abc>^PGPASSWORD=<x>^SECRET_KEY_BASE=<y>^MYSQL_PWD=<z>^app",
           "java^-Djavax.net.ssl.keyStorePassword=<x>^-jar^app.jar",
           "helm^--set^auth.rootPassword=<x>",
           "docker^run^--env=GITHUB_TOKEN=<x>^image",
           "app^--key=<0123456789abcdef0123>^--auth^<me:pw>",
           "openssl^enc^-k^<x>^-passin^pass:<x>",
           "env^DB_PASS_PROD=<x>^app^--passcode^<x>",
           "aws^configure^set^aws_secret_access_key^<x>",
           "npm^config^set^//example.org/:_authToken^<x>",
           "app^--config^password = <x>",
           "psql^-c^ALTER USER me PASSWORD <'a b'> LOGIN",
       }) {
    expect_masked(marked);
  }
}

TEST(Secrets, UrlsHeadersAndJson) {
  for (const char* marked : {
           "psql^postgres://me:<p@ss:w>@db:5432/app",
           "git^clone^https://<abc123>@example.org/x.git",
           "app^postgres://me:<ab/cd>@db/app^me:<x>@tcp(db:3306)/app",
           "curl^-H^X-Auth: <x>",
           R"(app^{"password" : "<x>"})",
           "redis^redis://:<x>@cache",
           "curl^https://example.org/?page=2&access_token=<abc>&q=1",
           "app^amqp://me:<cut-sho>",
           "curl^-H^Authorization: <Basic YTpi>^-H^X-Api-Key:<abc>^-H^Cookie: <a=1; b=2>",
           R"(curl^-d^{"user":"me","password": "<a \" b>","n":1})",
           "app^--header=Bearer <abc>",
       }) {
    expect_masked(marked);
  }
}

TEST(Secrets, FlagsOfParticularPrograms) {
  for (const char* marked : {
           "/usr/bin/mysql^-uroot^-p<a b!>^shop",
           "sudo^mysqldump^-p<x>",
           "sshpass^-p^<x>^ssh^-p^22^host",
           "curl^-u^me:<x>^--user^you:<y>^example.org",
           "curl^-su^me:<x>^-b^<session=x>^example.org",
           "mongorestore^-u^me^-p^<x>",
           "mysqlcheck^-p<x>^shop",
           "ldapmodify^-D^cn=me^-w^<x>",
           "smbclient^//files/share^-U^me%<x>",
           "unzip^-P^<x>^backup.zip",
           "redis-cli^-a^<x>^ping",
           "docker^login^-u^me^-p^<x>",
       }) {
    expect_masked(marked);
  }
}

TEST(Secrets, WellKnownTokens) {
  const std::string body = "<A1b2C3d4E5f6G7h8I9j0>";
  for (const char* prefix : {"ghp_", "glpat-", "xoxb-", "sk-", "AKIA", "eyJ"}) {
    for (const std::string lead : {"app^", "app^--x="}) {
      const std::string token = prefix + body;
      expect_masked(lead + token);
    }
  }
  const std::string label = "EC PRIVATE KEY-----";
  expect_masked("app^-----BEGIN " + label + "<\nabc\n>-----END " + label);
}

TEST(Secrets, InsideOneArgument) {
  for (const char* marked : {
           "sh^-c^API_KEY=<abc> ./run --token <x> --fast",
           "bash^-ec^app --password=<'a b'> && next --secret <\"c d\"> last",
           "sh^-c^app '--password=<a b>' --fast",
           "sh^-c^mysql -p<x> shop; mkdir -pv out",
           "sh^-c^curl -H 'Authorization: <Bearer abc>' example.org",
           R"(sh^-c^curl -d "{\"token\":\"<abc>\"}" example.org)",
           "ssh^host^sh -c 'app --token <x>' && ls",
           "worker: app --password <x> [idle]",
           "curl -H Authorization: <Bearer abc> example.org",
       }) {
    expect_masked(marked);
  }
}

TEST(Secrets, LeavesTheRestAlone) {
  for (const char* plain : {
           "app^--password-file^/run/pw^--password-stdin^x^--no-password^db",
           "app^--max-tokens=5^--tokenizer^bpe^--keyboard=us^--bypass^x^--author=me",
           "app^--password^--verbose",
           "sort^--key=2^--key^/etc/ssl/private/server.pem^--sort-key=name",
           "chrome^--password-store=basic^--use-mock-keychain^--type=renderer",
           "env^PWD=/home/me^SSH_AUTH_SOCK=/tmp/a^npm_config_registry_url=x^PASSWORD=",
           "mysql^-p^shop^-P3306",
           "ssh^-p22^ssh://git@example.org/x^http://localhost:8080^http://[::1]:80",
           "docker^run^-p^80:80^example.org/token:latest",
           "kubectl^get^secret^db^token^list",
           "auth: worker process",
           "openssl^req^-keyout^server.pem",
           "curl^-sS^http://example.org:8080/me@home^-H^X-Request-Id: 7",
           "git^config^set^user.name^me^--pass-through=1",
           "",
       }) {
    EXPECT_EQ(mask_secrets(arguments(plain)), arguments(plain));
  }
}

TEST(Secrets, AnyMixOfSyntaxIsSafeAndLosesNoArgument) {
  const std::vector<std::string> pieces = {"--token",    "=",
                                           " ",          "'",
                                           "\"",         "\\",
                                           ":",          "://",
                                           "@",          "x",
                                           "^",          "?",
                                           "&",          "mysql",
                                           "-p",         "curl",
                                           "-u",         "Authorization",
                                           "password",   "-c",
                                           "-----BEGIN", "PRIVATE KEY-----",
                                           "\xff"};
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (size_t n = random() % 10; n > 0; --n) text += pieces[random() % pieces.size()];
    Command command = arguments(text);
    const size_t count = command.size();
    command.insert(command.end(), {"--", "--password=hunter2"});
    const Command masked = mask_secrets(command);
    ASSERT_EQ(masked.size(), count + 2) << text;
    ASSERT_EQ(masked.back(), "--password=***") << text;
  }
}

TEST(Secrets, AStoredCopyIsMaskedAndBounded) {
  Finding finding = sample_finding(1);
  finding.who.command = {"app", "--token=" + std::string(100, 'x'), "more"};
  finding.root.who.command = {"cli", "--token", "abc"};
  finding.evidence = "it ran with TOKEN=abc set";
  const Finding copy = masked(finding, 32);
  EXPECT_EQ(copy.who.command, (Command{"app", "--token=***"}));
  EXPECT_TRUE(copy.who.command_cut);
  EXPECT_EQ(copy.root.who.command, (Command{"cli", "--token", "***"}));
  EXPECT_FALSE(copy.root.who.command_cut);
  EXPECT_EQ(copy.evidence, "it ran with TOKEN=*** set");

  finding.who.command.assign(1000, "");
  EXPECT_LE(masked(finding, 32).who.command.size(), 33);
  EXPECT_EQ(masked(finding).who.command.size(), 512);
}

}  // namespace
}  // namespace orphan

#include "orphan/rules/privacy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "findings.h"

namespace orphan {
namespace {

// In these tables a space separates arguments, and ^ is a space within one.
Command words_of(std::string text) {
  std::ranges::replace(text, ' ', '\0');
  std::ranges::replace(text, '^', ' ');
  return split_command(text);
}

// Each «part» must become ***, and all else must stay.
void expect_masked(std::string_view marked, Audience audience = Audience::kAnyone) {
  constexpr std::string_view kOpen = "«";
  constexpr std::string_view kClose = "»";
  std::string whole;
  std::string shown;
  for (size_t open = 0; (open = marked.find(kOpen)) != std::string_view::npos;) {
    const size_t close = marked.find(kClose);
    whole.append(marked.substr(0, open))
        .append(marked.substr(open + kOpen.size(), close - open - kOpen.size()));
    shown.append(marked.substr(0, open)).append(kMask);
    marked.remove_prefix(close + kClose.size());
  }
  const Command expected = words_of(shown.append(marked));
  EXPECT_EQ(mask_arguments(words_of(whole.append(marked)), audience), expected);
  EXPECT_EQ(mask_arguments(expected, audience), expected);
}

constexpr const char* kLinesWithSecrets[] = {
    "app --key SECRET",
    "app --password=SECRET",
    "app --anything SECRET",
    "app serve SECRET",
    "app -xSECRET",
    "app --token -SECRET",
    "curl https://example.org/?key=SECRET",
    "curl https://example.org/f?a=1&X-Amz-Signature=SECRET",
    "curl https://hooks.example.org/services/T0/B0/SECRET",
    "curl https://api.example.org/bot12:SECRET/getMe",
    "curl https://example.org/me@SECRET",
    "curl https://example.org#SECRET",
    "curl -su me:SECRET https://example.org",
    "curl -H X-Auth:^SECRET -H Authorization:^Bearer^SECRET",
    "curl -b session=SECRET",
    "curl -d {\"password\"^:^\"SECRET\"}",
    "git clone https://SECRET@example.org/x.git",
    "psql postgres://me:SECRET@db/app postgres://me:ab/SECRET@db/app",
    "psql host=db^password=SECRET -c ALTER^USER^me^PASSWORD^'SECRET'",
    "app --dsn me:SECRET@tcp(db:3306)/app jdbc:sqlserver://db;password=SECRET",
    "sqlplus scott/SECRET@db scott/SECRET",
    "lftp -u me,SECRET example.org",
    "http -a me:SECRET example.org",
    "xfreerdp /u:me /p:SECRET",
    "ffmpeg -i in.mp4 -f flv rtmp://example.org/live/SECRET",
    "mysql -uroot -pSECRET shop",
    "sudo mysqldump -pSECRET",
    "sshpass -p SECRET ssh host",
    "smbclient //files/share -U me%SECRET",
    "htpasswd -b users me SECRET",
    "openssl enc -k SECRET -passin pass:SECRET",
    "aws configure set aws_secret_access_key SECRET",
    "npm config set //example.org/:_authToken SECRET",
    "env DB_PASS_PROD=SECRET ANYTHING=SECRET app",
    "docker run -e A=SECRET --env=B=SECRET image",
    "java -Ddb.url=SECRET -jar app.jar SECRET",
    "node --licence SECRET app.js",
    "python3 -c login('SECRET')",
    "python3 job.py SECRET",
    "expect login.exp SECRET",
    "sh -c echo^SECRET^|^sudo^-S^true",
    "sh -c printf^'a;^SECRET'^|^login",
    "sh -c login^<<END\nSECRET\nEND",
    "bash -euxc A=SECRET^./run^--x^SECRET;^next^-pSECRET",
    "ssh host /usr/bin/app^--x^SECRET",
    "worker:^app^--x^SECRET^[idle]",
};

TEST(Privacy, NoSecretOfAnEverydayLineIsStored) {
  for (const std::string secret : {"swordfish", "hunter2", "s3cr3tA", "Tr0ub4dor&3", "12345678",
                                   "aGVsbG8rd29ybGQ=", "horse-battery-staple", "a1B2.c3D4.e5F6"}) {
    for (std::string line : kLinesWithSecrets) {
      for (size_t at = 0; (at = line.find("SECRET")) != std::string::npos;)
        line.replace(at, 6, secret);
      const std::string shown = join_command(mask_arguments(words_of(line)));
      EXPECT_EQ(shown.find(secret.substr(1, 5)), std::string::npos) << shown;
    }
  }
}

TEST(Privacy, WhatTellsProgramsApartIsStored) {
  for (const char* line : {
           "/usr/bin/python3.11 -u -m http.server -b 127.0.0.1 8000",
           "python3 /srv/x86_64/manage.py runserver 0.0.0.0:8000",
           "node node_modules/.bin/vite --port=5173 --config vite.config.ts",
           "node --inspect /app/node_modules/@scope/tool/cli.js lsp --stdio",
           "npm run test:watch",
           "tctl wf show",
           "kubectl port-forward -v 8080:80",
           "sudo timeout 30s terraform apply -auto-approve",
           "make -j16 -C ./build all",
           "java -Dserver.port=8080 -cp app.jar org.example.Main",
           "tail -F /var/log/app2024.log ../out ~/notes",
           "app --password-file /run/pw --url https://example.org:8443/",
           "env PORT=3000 HOME=/home/me app",
           "sh -c sleep^5;^cp^a.txt^/tmp/b^&&^./next.sh^2>&1",
           "nginx:^worker^process",
           "redis-server^*:6379",
           "leak 99",
           "",
       }) {
    expect_masked(line);
  }
}

TEST(Privacy, OnlyThePrivatePartOfAWordGoes) {
  for (const char* marked : {
           "app --name «db» --name=«db» -n«db1234» -p«root»",
           "psql postgres://«me:p@ss»@db:5432/«app»",
           "app postgres://«me:12/x@db» tgram://«b0tT0k3n»/«chat»",
           "app /tmp/«tmp8xk2q1»/in.csv",
           "app --pin «1234» --password=«/a/b» PIN=«1234»",
           "app --password --verbose",
           "sh -c echo^«1234»^|^sudo^-S^./job^«'a^b';^c»",
           "perl -lane «print» in.txt",
       }) {
    expect_masked(marked);
  }
}

TEST(Privacy, TheOwnerAlsoSeesPlainWords) {
  for (const char* marked : {
           "chrome --type=renderer -n default shop /tmp/tmp8xk2q1",
           "python3 -c import^time;^time.sleep(99)",
           "sh -c while^:;^do^:;^done load",
           "mysql -p«plain» --password=«plain» --token «plain» -p «plain»",
           "curl -su «me:plain» https://«me:plain»@example.org/«plain» «gh0p3nX9»",
           "curl -H Authorization:^«Bearer^plain» -v",
           "app -a -p «plain» -p «two^words» shop",
           "sh -c mysql^-p^«two^words»",
       }) {
    expect_masked(marked, Audience::kOwner);
  }
}

TEST(Privacy, TheOwnerSeesWhatAnyoneSees) {
  for (const char* line : {"busybox httpd -f -p 8001", "mkdir -p /srv/app", "rsync -a -v /a /b",
                           "curl -k https://example.org", "sh -c ssh^-p^2222^-v"}) {
    expect_masked(line, Audience::kAnyone);
    expect_masked(line, Audience::kOwner);
  }
}

TEST(Privacy, AnyMixOfSyntaxLosesNoArgumentAndIsMaskedOnce) {
  const std::vector<std::string> pieces = {"--token", "=",  " ",   "^",  "'", "\\",   ":",   "://",
                                           "@",       "x",  "?",   ";",  "-", "-p",   "-c",  "sh",
                                           "/",       "12", "env", "\n", ".", "\xff", "run", "A"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = "app ";
    for (size_t n = random() % 10; n > 0; --n) text += pieces[random() % pieces.size()];
    Command command = words_of(text);
    command.insert(command.end(), {"--", "--password=hunter2"});
    for (const Audience audience : {Audience::kAnyone, Audience::kOwner}) {
      const Command shown = mask_arguments(command, audience);
      ASSERT_EQ(shown.size(), command.size()) << text;
      ASSERT_EQ(shown.back(), "--password=***") << text;
    }
    const Command stored = mask_arguments(command);
    ASSERT_EQ(mask_arguments(stored), stored) << text;
  }
}

TEST(Privacy, AStoredCopyIsMaskedAndBounded) {
  Finding finding = sample_finding(1);
  finding.who.command = {"git", "clone", "https://token" + std::string(100, 'x') + "@example.org"};
  finding.root.who.command = {"cli", "--token", "abc"};
  finding.evidence = "wrote f?sig=abc";
  const Finding copy = masked(finding, 23);
  EXPECT_EQ(copy.who.command, (Command{"git", "clone", "***"})) << "the token is no host";
  EXPECT_TRUE(copy.who.command_cut);
  EXPECT_EQ(copy.root.who.command, (Command{"cli", "--token", "***"}));
  EXPECT_FALSE(copy.root.who.command_cut);
  EXPECT_EQ(copy.evidence, "wrote f?***");

  finding.who.command.assign(1000, "");
  EXPECT_LE(masked(finding, 32).who.command.size(), 33);
  EXPECT_EQ(masked(finding).who.command.size(), 512);
}

TEST(Privacy, OurOwnWordsStayAndARandomFileNameGoes) {
  const std::string words = "idle for 1h2m30s, wrote 1.2G to out.mp4; the rule \"keep-1a2b3c4d\"";
  EXPECT_EQ(mask_file_names(words), words);
  EXPECT_EQ(mask_file_names("wrote 4K to s3cr3tB.1 in 30s"), "wrote 4K to ***.1 in 30s");
}

}  // namespace
}  // namespace orphan

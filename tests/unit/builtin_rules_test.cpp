#include <gtest/gtest.h>

#include <set>

#include "rule_support.h"

namespace orphan::test {
namespace {

using namespace std::chrono_literals;

struct Pair {
  const char* rule;  // Empty: no rule has a say, and the marks decide.
  const char* root;
  const char* orphan;
  bool execed = true;
};

// Each rule, followed by the near misses that it must not claim.
const Pair kKept[] = {
    {"login-sessions", "/usr/sbin/sshd -D -R", "-bash"},
    {"login-sessions", "=sshd-session: ann@notty", "rsync --server -logDtpre.iLsfxC . /srv"},
    {"", "ssh sshd uptime", "nc bastion 22"},
    {"", "./integration-test", "/usr/sbin/sshd -D -p 2222"},
    {"scheduled-jobs", "/usr/sbin/CRON -f", "/bin/sh -c /usr/local/bin/backup"},
    {"scheduled-jobs", "=slurmstepd: [812.batch]", "/bin/bash /var/spool/slurm_script"},
    {"", "/bin/sh /etc/cron.daily/report", "psql -c vacuum"},
    {"desktop-sessions", "=gdm-session-worker [pam/gdm-password]", "/usr/bin/gnome-session"},
    {"desktop-sessions", "/usr/bin/gnome-shell", "/usr/bin/gimp"},
    {"", "/bin/sh /usr/bin/xvfb-run npm test", "Xvfb :99"},
    {"supervised-services", "/usr/bin/python3 /usr/bin/supervisord -n", "/srv/api"},
    {"supervised-services", "runsv api", "/srv/api"},
    {"supervised-services", "s6-supervise api", "/srv/api"},
    {"", "/usr/bin/python3 /usr/bin/supervisorctl tail api", "less"},
    {"pm2-services", "=PM2 v5.3.0: God Daemon (/home/a/.pm2)", "node /srv/app.js"},
    {"pm2-services", "node /usr/lib/node_modules/pm2/lib/Daemon.js", "node /srv/app.js"},
    {"", "node /srv/lib/Daemon.js", "node /srv/worker.js"},
    {"container-runtimes", "/usr/bin/containerd-shim-runc-v2 -id 4f", "sh -c work"},
    {"container-runtimes", "/usr/bin/dockerd -H fd://", "/usr/bin/docker-proxy -proto tcp"},
    {"container-shims", "podman run alpine", "/usr/bin/conmon --api-version 1 -c 4f"},
    {"", "docker compose up", "/usr/libexec/docker/cli-plugins/docker-compose compose up"},
    {"nomad-tasks", "/usr/bin/nomad agent -config /etc/nomad.d", "/usr/bin/nomad logmon"},
    {"nomad-executors", "bash dev.sh", "/usr/bin/nomad executor {\"LogFile\":\"/a/b\"}"},
    {"", "bash dev.sh", "nomad agent -dev"},
    {"package-managers", "/usr/bin/python3 /tmp/AnsiballZ_apt.py", "/usr/bin/apt-get -y upgrade"},
    {"package-managers", "./provision", "/usr/libexec/platform-python /usr/bin/dnf update"},
    {"package-manager-children", "/usr/bin/dpkg -i a.deb", "/bin/sh /var/lib/dpkg/info/a.postinst"},
    {"", "/usr/bin/perl /usr/bin/dpkg-buildpackage", "make -f debian/rules"},
    {"installers", "./provision", "=npm install left-pad"},
    {"installers", "./provision", "/v/bin/python -m pip install torch"},
    {"package-install-children", "node /usr/bin/npm ci", "sh -c node-gyp"},
    {"installer-children", "node /n/npm/bin/npm-cli.js install", "sh -c node-gyp"},
    {"installer-children", "node /usr/bin/npm --prefix web install", "sh -c node-gyp"},
    {"package-install-children", "node /usr/local/bin/pnpm i", "node postinstall.js"},
    {"installer-children", "node /usr/bin/yarn", "node postinstall.js"},
    {"installer-children", "/usr/bin/python3 /usr/bin/pip3 install lxml", "gcc -c a.c"},
    {"installer-children", "node-22 /usr/lib/node_modules/pnpm/bin/pnpm.mjs install", "node a.js"},
    {"installer-children", "node /w/.yarn/releases/yarn-4.5.0.cjs --immutable", "node a.js"},
    {"installer-children", "/v/bin/python3.14t -m pip install lxml", "gcc -c a.c"},
    {"installer-children", "cargo +nightly install ripgrep", "rustc --crate-name rg"},
    {"installers", "./provision", "ruby3.1 /usr/bin/bundle3.1"},
    {"installers", "./provision", "php8.2 /usr/local/bin/composer.phar --no-dev install"},
    {"installers", "./provision", "python3 /v/bin/poetry -C app install"},
    {"installers", "./provision", "/opt/unheard-of --prefix=/a -q install b"},
    {"package-installs", "./provision", "bun add left-pad"},
    {"package-installs", "./provision", "uv pip install torch"},
    {"package-installs", "./provision", "php /usr/bin/composer require a/b"},
    {"", "git add .", "git-lfs filter-process"},
    {"", "bun run install", "node hooks.js"},
    {"", "cargo run -- install", "target/debug/app"},
    {"", "ruby /usr/bin/bundle exec rake install", "sh -c install"},
    {"", "python3 /v/bin/poetry run serve", "python3 -c install"},
    {"podman-pause", "podman ps", "catatonit -P"},
    {"", "./job", "podman run alpine"},
    {"", "node /usr/bin/npm start", "node server.js"},
    {"", "=npm start", "sh -c vite"},
    {"", "node /usr/bin/npm run ci", "node jest"},
    {"", "node /usr/bin/npm run install-hooks", "node hooks.js"},
    {"", "node /usr/bin/yarn dev", "node vite"},
    {"", "uv run pytest", "python worker.py"},
    {"", "./test", "=npm run dev"},
    {"disk-and-boot-tools", "./grow", "/sbin/resize2fs /dev/vda1"},
    {"disk-and-boot-tools", "./grow", "/bin/sh /usr/sbin/update-initramfs -u"},
    {"", "./grow", "tail -f /var/log/fsck"},
    {"file-system-daemons", "./job", "sshfs -f host:/ /mnt"},
    {"", "./job", "ssh host sshfs"},
    {"editors", "git commit", "/usr/bin/vim.basic .git/COMMIT_EDITMSG"},
    {"editors", "kubectl edit pod a", "nano /tmp/kubectl-edit.yaml"},
    {"editors", "git commit", "/usr/share/code/code --wait server.js"},
    {"", "/usr/share/code/code",
     "/usr/share/code/code /e/jsonServerMain --node-ipc --clientProcessId=7"},
    {"", "/opt/cursor", "/opt/cursor --max-old-space-size=3072 /e/lib/tsserver.js --useNodeIpc"},
    {"remote-editors", "bash",
     "sh /h/.vscode-server/cli/servers/S-4f/server/bin/code-server --port=0"},
    {"remote-editors", "bash", "/h/.zed_server/zed-remote-server-stable-0.190.6 run --pid-file p"},
    {"remote-editors", "bash", "/bin/sh /h/dist/idea/bin/remote-dev-server.sh run /h/shop"},
    {"remote-editor-commands", "sh", "/h/.cursor-server/b/node /h/b/out/server-main.js --port 0"},
    {"remote-editor-commands", "sh",
     "/h/.vscode-server/code-41dd792b5e65 command-shell --cli-data-dir c"},
    {"remote-editor-commands", "sh", "/bin/sh /d/plugins/remote-dev-server/bin/launcher.sh run"},
    {"", "node bootstrap-fork",
     "/h/.vscode-server/b/node /h/.vscode-server/e/server.js --node-ipc"},
    {"build-daemons", "dotnet build",
     "dotnet /s/Microsoft.NET.Sdk.Razor/tools/rzc.dll server -p a"},
    {"", "dotnet build", "dotnet /s/Microsoft.NET.Sdk.Razor/tools/rzc.dll generate"},
    {"", "nvim --embed", "gopls serve"},
    {"build-daemons", "java Gradle", "/j/bin/java org.jetbrains.kotlin.daemon.KotlinCompileDaemon"},
    {"build-daemons", "mvnd verify", "java -Dmvnd.id=3f org.mvndaemon.mvnd.common.MavenDaemon"},
    {"build-daemons", "dotnet build", "dotnet /s/MSBuild.dll /nodemode:1 /nodeReuse:true /low:no"},
    {"", "java org.codehaus.plexus.Launcher test", "java -jar /t/surefirebooter.jar"},
    {"nginx-upgrade", "/usr/sbin/nginx", "=nginx: master process /usr/sbin/nginx"},
    {"nginx-upgrade", "=nginx: master process nginx", "=nginx: master process nginx"},
    {"", "/usr/sbin/nginx", "=nginx: worker process"},
    {"", "=nginx: master process nginx", "=nginx: cache manager process"},
    {"", "pytest", "=nginx: master process nginx -c test.conf"},
    {"gunicorn-upgrade", "/v/bin/python3 /v/bin/gunicorn a:app", "=gunicorn: master [a:app]"},
    {"gunicorn-upgrade", "python -m gunicorn a:app", "/v/bin/python /v/gunicorn/__main__.py a:app"},
    {"gunicorn-upgrade", "python3 /v/bin/gunicorn a:app", "python3 /v/bin/gunicorn a:app"},
    {"", "/v/bin/python3 /v/bin/gunicorn a:app", "=gunicorn: worker [a:app]", false},
    {"", "python3 /v/bin/gunicorn a:app", "python3 /v/bin/gunicorn a:app", false},
    {"", "/v/bin/python3 /v/bin/gunicorn a:app", "/usr/bin/ffmpeg -i a.mp4"},
    {"", "pytest", "/v/bin/python3 /v/bin/gunicorn a:app"},
    {"unicorn-upgrade", "ruby /usr/bin/bundle exec unicorn -c u.rb", "=unicorn master -c u.rb"},
    {"", "ruby /usr/bin/unicorn -c u.rb", "=unicorn worker[0] -c u.rb", false},
    {"", "ruby /usr/bin/bundle exec rspec", "=unicorn master -c test.rb"},
    {"runner-updates", "/r/bin/Runner.Listener run", "/usr/bin/bash /r/_work/_update.sh"},
    {"runner-updates", "/a/bin/Agent.Listener run", "/bin/bash /a/_work/_update.sh"},
    {"updated-runners", "/usr/bin/bash /r/_work/_update.sh", "/bin/bash /r/run.sh"},
    {"", "/r/bin/Runner.Listener run", "/r/bin/Runner.Worker spawnclient 104 107"},
    {"project-daemons", "turbo run build", "/n/turbo-linux-64/bin/turbo --skip-infer daemon"},
    {"project-daemons", "ruby bin/rails test", "=spring server | shop | started 2 secs ago"},
    {"project-daemons", "ruby bin/rails test", "ruby /g/bin/spring server --background"},
    {"", "=spring server | shop | started 1 min ago", "=spring app    | shop | test mode"},
    {"", "node /n/.bin/turbo run dev", "/n/turbo-linux-64/bin/turbo run daemon"},
    {"package-managers", "./deploy", "bash /nix/store/a-b/bin/.nixos-rebuild-wrapped switch"},
    {"editors", "git commit", "/nix/store/a-b/bin/..nvim-wrapped-wrapped_ a"},
    {"editors", "git commit", "/gnu/store/a-b/bin/.emacs-real a"},
    {"disk-and-boot-tools", "./grow", "/bin/sh /usr/sbin/update-initramfs.distrib -u"},
    {"", "git commit", "/opt/nvim-wrapped a"},
};

const Config& defaults() {
  static const Config config = loaded(parse_config(""));
  return config;
}

TEST(BuiltinRules, KeepWhatTheyShouldAndNoMore) {
  std::set<std::string> tried;
  for (const auto& [rule, root, orphan, execed] : kKept) {
    const RootAndOrphan pair{.root = root, .orphan = orphan, .execed = execed};
    EXPECT_EQ(pair.rule(defaults()), rule) << root << " -> " << orphan;
    EXPECT_EQ(pair.under(defaults()).action, *rule ? Action::kKeep : Action::kReap) << root;
    tried.insert(rule);
  }
  for (const Rule& rule : defaults().rules) {
    EXPECT_EQ(tried.contains(rule.name), rule.action == Action::kKeep) << rule.name;
  }
}

TEST(BuiltinRules, EachHasAReasonAndNamesAProgram) {
  for (const Rule& rule : defaults().rules) {
    EXPECT_TRUE(rule.builtin);
    EXPECT_NE(rule.reason, "") << rule.name;
    EXPECT_FALSE(rule.program.empty() && rule.root_program.empty() && rule.subcommand.empty() &&
                 rule.root_subcommand.empty())
        << rule.name;
  }
}

TEST(BuiltinRules, TheTwoSidesOfAPackageManagerAgree) {
  const auto named = [](std::string_view name) {
    const auto& rules = defaults().rules;
    return rules.at(std::find_if(rules.begin(), rules.end(),
                                 [&](const Rule& rule) { return rule.name == name; }) -
                    rules.begin());
  };
  EXPECT_EQ(named("package-managers").program, named("package-manager-children").root_program);
  EXPECT_EQ(named("package-installs").program, named("package-install-children").root_program);
  EXPECT_EQ(named("package-installs").subcommand,
            named("package-install-children").root_subcommand);
  EXPECT_EQ(named("installers").subcommand, named("installer-children").root_subcommand);
}

Treatment treatment(const char* root, const char* orphan) {
  return RootAndOrphan{root, orphan}.under(defaults()).treatment;
}

TEST(BuiltinRules, TerraformAndDatabasesGetTimeButProvidersDoNot) {
  EXPECT_EQ(treatment("atlantis server", "/usr/bin/terraform apply").wind_down, 5min);
  EXPECT_EQ(treatment("make apply", "tofu -chdir=prod apply").grace, 5min);
  EXPECT_EQ(treatment("terraform apply", ".terraform/terraform-provider-aws_v5").grace, 10s);
  EXPECT_EQ(treatment("pytest", "=redis-server *:6379").grace, 2min);
  EXPECT_EQ(treatment("pytest", "redis-cli monitor").grace, 10s);
}

TEST(BuiltinRules, OnlyThePostmasterGetsSigint) {
  EXPECT_EQ(treatment("pytest", "/usr/lib/postgresql/15/bin/postgres -D data").signal, SIGINT);
  const RootAndOrphan backend{.orphan = "=postgres: ann shop [local] SELECT", .execed = false};
  EXPECT_EQ(backend.under(defaults()).treatment.signal, SIGTERM);
  EXPECT_EQ(backend.under(defaults()).treatment.grace, 2min);
}

TEST(BuiltinRules, BrowserDriversGetLittlePatienceAndKeepTheirMarks) {
  for (const char* driver :
       {"chromedriver --port=9515", "/c/2.14-x64-chromedriver", "geckodriver"}) {
    EXPECT_EQ(treatment("pytest", driver).patience, 3s) << driver;
    EXPECT_EQ(treatment("pytest", driver).policy, Policy::kStandard) << driver;
  }
  EXPECT_EQ(treatment("pytest", "java -jar selenium.jar chromedriver").patience, 1h);
}

TEST(BuiltinRules, ACrashReporterDoesNotCountAsADaemon) {
  const RootAndOrphan reporter{.orphan = "/usr/lib/chromium/chrome_crashpad_handler --database=d"};
  EXPECT_EQ(reporter.under(defaults()).ignored_marks,
            (std::vector{Reason::kHandedOff, Reason::kOwnSession}));
  EXPECT_TRUE(RootAndOrphan{.orphan = "chromium"}.under(defaults()).ignored_marks.empty());
}

TEST(BuiltinRules, AnAudioRecordingMayPauseForLongerThanAFilm) {
  EXPECT_EQ(treatment("recorder", "ffmpeg -i rtsp://a call.mp3").wind_down, 2min);
  EXPECT_EQ(treatment("recorder", "ffmpeg -i a.mp3 film.mp4").wind_down, 10s);
}

TEST(BuiltinRules, OnlyABareSleepOrFollowingTailIsNoBackgroundJob) {
  const auto ignored = [](const char* job, bool inherited_stdout) {
    return RootAndOrphan{.orphan = job, .inherited_stdout = inherited_stdout}
        .under(defaults())
        .ignored_marks;
  };
  for (const char* job :
       {"sleep 1000", "/bin/busybox sleep 5",
        "/usr/bin/coreutils --coreutils-prog-shebang=sleep /usr/bin/sleep 5", "tail -f log",
        "tail -n 0 -F log", "tail -qf a b", "/usr/bin/tail log --follow=name"}) {
    EXPECT_EQ(ignored(job, true), std::vector{Reason::kBackgroundJob}) << job;
    EXPECT_TRUE(ignored(job, false).empty()) << job;
  }
  for (const char* job : {"tail -n 1 file", "sh -c sleep 60;job", "timeout 9 sleep 5"}) {
    EXPECT_TRUE(ignored(job, true).empty()) << job;
  }
}

TEST(BuiltinRules, DaemonsWithADeadStdoutAreExemptFromThoroughButNotFromEverything) {
  const Config thorough = loaded(parse_config("policy = 'thorough'"));
  const Config everything = loaded(parse_config("policy = 'everything'"));
  for (const auto& [rule, root, orphan, execed] : std::vector<Pair>{
           {"agents", "gpg -d a", "gpg-agent --homedir /h/.gnupg --daemon"},
           {"agents", "tmux new -d", "=tmux: server"},
           {"", "pytest", "gpg --decrypt a"},
           {"ssh-masters", "ssh host", "=ssh: /h/.ssh/master-host [mux]", false},
           {"ssh-masters", "ssh -fNL 80:a:80 host", "ssh -fNL 80:a:80 host", false},
           {"", "pytest", "ssh -NL 80:a:80 host"},
           {"tool-servers", "bazel build //...", "bazel(shop) -Xverify:none -jar A-server.jar"},
           {"tool-servers", "sccache rustc a.rs", "/usr/bin/sccache"},
           {"tool-server-commands", "java Gradle",
            "/j/bin/java -cp g.jar org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5"},
           {"tool-server-commands", "adb devices", "adb -L tcp:5037 fork-server server"},
           {"tool-server-commands", "git push", "/usr/lib/git-core/git credential-cache--daemon s"},
           {"tool-server-commands", "nx build", "node /n/nx/src/daemon/server/start.js"},
           {"", "./test", "adb logcat"},
           {"", "./editor", "git cat-file --batch"},
           {"", "./editor", "java -jar jdtls.jar"},
           {"service-launchers", "pg_ctl start", "postgres -D data"},
       }) {
    const RootAndOrphan pair{.root = root, .orphan = orphan, .execed = execed};
    EXPECT_EQ(pair.rule(thorough), rule) << orphan;
    EXPECT_EQ(pair.under(thorough).treatment.policy, *rule ? Policy::kStandard : Policy::kThorough)
        << orphan;
    EXPECT_EQ(pair.under(everything).treatment.policy, Policy::kEverything) << orphan;
    EXPECT_EQ(pair.under(everything).action, Action::kReap) << orphan;
  }
}

TEST(BuiltinRules, OnlyAutomatedBrowsersLoseTheirMarks) {
  for (const char* browser : {
           "/c/chrome-linux64/chrome --no-first-run --enable-automation --headless=new",
           "=/c/chrome-linux/headless_shell --headless --remote-debugging-pipe",
           "=/opt/google/chrome/chrome --test-type=webdriver --user-data-dir=/tmp/x data:,",
           "/c/firefox/firefox -no-remote -headless -juggler-pipe -silent",
           "/usr/lib/firefox-esr/firefox-esr --marionette -profile /tmp/rust_mozprofileX",
       }) {
    EXPECT_EQ(treatment("node e2e.js", browser).policy, Policy::kEverything) << browser;
  }
  for (const char* other : {
           "/usr/lib/chromium/chromium --headless --remote-debugging-port=9222",
           "/opt/google/chrome/chrome --kiosk https://example.com/--enable-automation",
           "/usr/lib/firefox/firefox --headless --remote-debugging-port 9222",
           "node grid.js --enable-automation",
       }) {
    EXPECT_EQ(treatment("bash deploy.sh", other).policy, Policy::kStandard) << other;
  }
}

TEST(BuiltinRules, WhatCountsAsABrowsersUseDependsOnItsFlags) {
  const std::tuple<const char*, CountedUse, Duration> cases[] = {
      {"chromium https://example.com/headless", CountedUse::kAll, 2min},
      {"chromium --remote-debugging-port=9222", CountedUse::kAll, 2min},
      {"chromium --headless --print-to-pdf a.html", CountedUse::kAll, 2min},
      {"chromium --headless=new --remote-debugging-port=0", CountedUse::kClients, 0s},
      {"firefox --remote-debugging-port 0 -headless", CountedUse::kClients, 0s},
      {"/c/headless_shell --remote-debugging-port=0", CountedUse::kClients, 0s},
      {"chromium --headless a.html", CountedUse::kAllButFiles, 0s},
  };
  for (const auto& [browser, use, horizon] : cases) {
    const Ruling ruling = RootAndOrphan{.orphan = browser}.under(defaults());
    EXPECT_EQ(ruling.counted_use, use) << browser;
    EXPECT_EQ(ruling.treatment.horizon, horizon) << browser;
  }
  const RootAndOrphan automated{.orphan = "chromium --enable-automation"};
  EXPECT_EQ(automated.under(defaults()).operators_policy, Policy::kStandard);
  EXPECT_EQ(automated.under(loaded(parse_config("policy = 'everything'"))).operators_policy,
            Policy::kEverything);
}

TEST(BuiltinRules, SharedDaemonsStayUnderRunAndTheirClientsDoNot) {
  for (const auto& [rule, root, orphan, execed] : std::vector<Pair>{
           {"shared-agents", "job", "ssh-agent -s", false},
           {"shared-agents", "job", "gpg-agent --homedir /h/.gnupg --daemon"},
           {"shared-tool-servers", "job",
            "java org.gradle.launcher.daemon.bootstrap.GradleDaemon 8"},
           {"shared-tool-servers", "job", "/usr/bin/sccache"},
           {"shared-tool-servers", "job", "watchman --foreground --logfile=/l"},
           {"shared-tool-servers", "job", "watchman get-pid", false},
           {"tmux-servers", "job", "tmux new -d", false},
           {"", "job", "java -jar app.jar"},
           {"", "job", "sccache rustc a.rs"},
           {"", "job", "tmux attach"},
       }) {
    RootAndOrphan pair{.root = root, .orphan = orphan, .execed = execed};
    EXPECT_EQ(pair.under(defaults()).action, Action::kReap) << orphan;
    pair.under_run = true;
    const Ruling ruling = pair.under(defaults());
    EXPECT_EQ(ruling.action == Action::kKeep ? ruling.rule->name : "", rule) << orphan;
  }
}

TEST(BuiltinRules, OnlyAnInterruptedCrossplaneRenderLosesItsContainers) {
  const auto removes = [](const char* root, const Ending& ending) {
    return RootAndOrphan{root, "", ending}.under(defaults()).containers == ContainerAction::kRemove;
  };
  for (const char* render : {
           "crossplane render xr.yaml composition.yaml functions.yaml",
           "/usr/local/bin/crossplane composition render xr.yaml c.yaml f.yaml",
           "./crossplane --verbose render xr.yaml c.yaml f.yaml",
           "crossplane --verbose operation render o.yaml f.yaml",
           "crossplane composition --verbose render xr.yaml c.yaml f.yaml",
           "crossplane operation render o.yaml f.yaml",
           "crossplane alpha render op o.yaml f.yaml",
       }) {
    EXPECT_TRUE(removes(render, exited(130))) << render;
    EXPECT_TRUE(removes(render, killed(SIGKILL))) << render;
    EXPECT_FALSE(removes(render, exited(1))) << render;
    EXPECT_FALSE(removes(render, exited(0))) << render;
  }
  for (const char* other :
       {"crossplane beta trace render x", "crossplane beta render x",
        "crossplane composition generate render x", "crossplane xpkg build -f render",
        "docker run -d crossplane render x"}) {
    EXPECT_FALSE(removes(other, killed(SIGINT))) << other;
  }
}

}  // namespace
}  // namespace orphan::test

// What each kind of instruction adds to the graph, the config and the history.

#include <gtest/gtest.h>

#include "support.hpp"

namespace slipway::plan {
namespace {

TEST(Metadata, FillsTheConfigAndTheHistory) {
  const image::Config config = FakeBuild().config(R"(FROM scratch
ENV A=env Z="a b"
ARG A=arg B
ENV A=2 OLD=$A
LABEL note two  words
WORKDIR /a/../b/
WORKDIR c
COPY --chmod=+x --chown=1:root f new/.
EXPOSE 80 53/UDP 7000-7001 127.0.0.1:8:9/tcp
VOLUME /x /$A
HEALTHCHECK --interval=90s --timeout=1500ms --start-period=5ms --retries=3 CMD a b
SHELL ["/bin/sh", "-ec"]
CMD ["é", "a\tb"]
ENTRYPOINT run $A
ONBUILD  run   echo  x
STOPSIGNAL term
USER u:$A
MAINTAINER $A
RUN ["env"]
)");
  // A "+" marks each entry that has a layer.
  Strings history;
  for (const image::HistoryEntry& entry : config.history) {
    history.push_back((entry.empty_layer ? "" : "+") + entry.created_by);
  }
  EXPECT_EQ(join(history, "\n"), R"(ENV A=env Z=a b
ARG A=arg B
ENV A=2 OLD=arg
LABEL note=two  words
+WORKDIR /a/../b/
+WORKDIR /b/c
+COPY --chown=1:root --chmod=+x f new/. # buildkit
EXPOSE [9/tcp 53/udp 7000/tcp 7001/tcp 80/tcp]
VOLUME [/x /2]
HEALTHCHECK &{["CMD-SHELL" "a b"] "1m30s" "1.5s" "5ms" "0s" '\x03'}
SHELL [/bin/sh -ec]
CMD ["é" "a\tb"]
ENTRYPOINT ["/bin/sh" "-ec" "run $A"]
STOPSIGNAL term
USER u:2
MAINTAINER $A
+RUN |2 A=2 B= env # buildkit)");
  EXPECT_EQ(config.env, (Strings{"PATH=" + std::string(image::kDefaultPath), "A=2", "Z=a b", "OLD=arg"}));
  EXPECT_EQ(config.cmd, (Strings{"é", "a\tb"}));
  EXPECT_EQ(config.on_build, Strings{"run   echo  x"});
  EXPECT_EQ(config.exposed_ports.size(), 5U);
  EXPECT_EQ(config.working_dir, "/b/c");
  EXPECT_EQ(config.user, "u:2");
}

TEST(Metadata, EntrypointDropsOnlyAnInheritedCmd) {
  EXPECT_EQ(FakeBuild().config("FROM a\nENTRYPOINT x").cmd, Strings{});
  EXPECT_EQ(FakeBuild().config("FROM a AS b\nCMD [\"c\"]\nFROM b\nENTRYPOINT x").cmd, Strings{});
  EXPECT_EQ(FakeBuild().config("FROM a\nCMD [\"c\"]\nENTRYPOINT x").cmd, Strings{"c"});
}

TEST(Metadata, KeepsBuildKitsQuirks) {
  EXPECT_EQ(FakeBuild().config("FROM a\nWORKDIR /a/\nWORKDIR $NONE").working_dir, "/a/");
  EXPECT_EQ(FakeBuild().config("FROM --platform=linux/s390x scratch").platform, image::Platform::host());
}

TEST(Metadata, LabelsOfTheCommandLineWin) {
  FakeBuild build;
  build.options.labels = {{"a", "$2"}};
  EXPECT_EQ(build.config("FROM a\nLABEL a=1 b=1").labels,
            (std::map<std::string, std::string>{{"a", "$2"}, {"b", "1"}}));
}

TEST(Runs, GetBuildKitsEnvironment) {
  FakeBuild build;
  build.options.build_args = {
      {"G", "given"}, {"http_proxy", "p"}, {"NO_PROXY", "n"}, {"BUILDKIT_SANDBOX_HOSTNAME", "h"}};
  const std::string text =
      "ARG G=g H=$G-h I=i\nFROM a\nENV A=env Z=1\nARG A=arg B H\nENV Z=2\nARG TARGETSTAGE http_proxy\nRUN x";
  const auto run = build.last_action<plan::Run>(text);
  EXPECT_EQ(run.env,
            (Strings{"PATH=/bin", "A=arg", "H=given-h", "Z=2", "TARGETSTAGE=default", "http_proxy=p"}));
  EXPECT_EQ(run.proxy_env, (Strings{"HTTP_PROXY=p", "NO_PROXY=n", "no_proxy=n"}));
  EXPECT_EQ(run.hostname, "h");
  EXPECT_EQ(build.last_action<plan::Run>("FROM a AS p\nENV A=env\nARG A=arg B=b\nFROM p\nRUN x").env,
            (Strings{"B=b", "PATH=/bin", "A=env"}));
}

TEST(Runs, TakeEveryHeredocForm) {
  FakeBuild build;
  EXPECT_EQ(build.last_action<plan::Run>("FROM a\nRUN <<-E\n\ta $B\n\tE").args,
            (Strings{"/bin/sh", "-c", "a $B\n"}));
  EXPECT_EQ(build.last_action<plan::Run>("FROM a\nRUN cat <<A <<-B\na\nA\n\tb\n\tB").args.back(),
            "cat <<A <<-B\na\nA\n\tb\nB");
  const auto run = build.last_action<plan::Run>("FROM a\nRUN <<PY\n#!/bin/python\nx\nPY");
  EXPECT_EQ(run.args.back(), "/dev/pipes/PY");
  EXPECT_EQ(run.mounts.at(0).target.str(), "/dev/pipes/PY");
  EXPECT_EQ(std::get<ScriptMount>(run.mounts.at(0).what).content, "#!/bin/python\nx\n");
}

TEST(Runs, TakeEveryMount) {
  const std::string text = R"(FROM a AS b
FROM a
WORKDIR /w
ARG T=cache
RUN --mount=src=s,rw,from=b --mount=type=$T,dst=/c/,sharing=LOCKED,uid=1,mode=750 \
    --mount=type=tmpfs,target=t,size=64MB --mount=type=secret,id=x/y,required --mount=type=secret,id=k,env=K \
    --mount=type=secret,target=/n/rc --mount=type=ssh --mount=type=ssh,id=o x)";
  const std::vector<Mount> mounts = FakeBuild().last_action<plan::Run>(text).mounts;
  Strings targets;
  for (const Mount& mount : mounts) targets.push_back(mount.target.str());
  ASSERT_EQ(
      join(targets, " "),
      "/w /c /w/t /run/secrets/y /run/secrets/k /n/rc /run/buildkit/ssh_agent.0 /run/buildkit/ssh_agent.1");
  const auto& bind = std::get<BindMount>(mounts[0].what);
  EXPECT_TRUE(bind.writable && bind.source.str() == "/s" && bind.from.kind == Source::Kind::Stage);
  const auto& cache = std::get<CacheMount>(mounts[1].what);
  EXPECT_TRUE(cache.id == "/c" && cache.sharing == Sharing::Locked && cache.uid == 1U && !cache.gid &&
              cache.mode == 0750);
  EXPECT_EQ(std::get<TmpfsMount>(mounts[2].what).size, 64U << 20);
  EXPECT_TRUE(std::get<SecretMount>(mounts[3].what).required);
  EXPECT_FALSE(std::get<SecretMount>(mounts[4].what).as_file);
  EXPECT_EQ(std::get<SecretMount>(mounts[5].what).id, "rc");
  EXPECT_EQ(std::get<SshMount>(mounts[6].what).id, "default");
}

TEST(Copies, ResolveTheirPaths) {
  FakeBuild build;
  const auto copy = build.last_action<Copy>(
      "FROM a\nWORKDIR /w\nARG V=v\nCOPY --chown=root:$V $V* <<A <<'B' d/\n\"$V\"\nA\n$V\nB");
  EXPECT_EQ(copy.destination.str(), "/w/d");
  EXPECT_TRUE(copy.into_directory);
  EXPECT_EQ(copy.chown, "0:v");
  EXPECT_EQ(copy.from, Source{Source::Kind::Context});
  EXPECT_EQ(std::get<PathInput>(copy.inputs.at(0)).pattern, "v*");
  EXPECT_EQ(std::get<InlineInput>(copy.inputs.at(1)).content, "\"v\"\n");
  EXPECT_EQ(std::get<InlineInput>(copy.inputs.at(2)).content, "$V\n");
  EXPECT_FALSE(build.last_action<Copy>("FROM a\nCOPY a b/..").into_directory);
  EXPECT_TRUE(std::get<PathInput>(build.last_action<Copy>("FROM a\nADD a.tar .").inputs.at(0)).unpack);
  EXPECT_FALSE(
      std::get<PathInput>(build.last_action<Copy>("FROM a\nADD --unpack=false a.tar .").inputs.at(0)).unpack);
}

TEST(Copies, TellGitFromUrlsAndPaths) {
  struct Case {
    std::string source;
    std::string expected;  // "url", "path", or "remote|ref|directory|commit" for git
  };
  const std::vector<Case> cases{
      {"https://h.test/r.git", "https://h.test/r.git|||"},
      {"--keep-git-dir --checksum=AB12 git@h.test:r#v1:doc/", "git@h.test:r|v1|doc|ab12 .git"},
      {"ssh://h.test/r?branch=a%2Fb&subdir=s&keep-git-dir", "ssh://h.test/r|refs/heads/a/b|s| .git"},
      {"git://h.test/r?commit=ab", "git://h.test/r|ab||ab"},
      {"https://h.test/r.git/x.tar", "url"},
      {"https://h.git", "url"},
      {"./a@b:c", "path"},
  };
  for (const Case& test : cases) {
    const Input input = FakeBuild().last_action<Copy>("FROM a\nADD " + test.source + " /").inputs.at(0);
    std::string description = std::holds_alternative<UrlInput>(input) ? "url" : "path";
    if (const auto* git = std::get_if<GitInput>(&input)) {
      description = join({git->remote, git->ref, git->directory, git->commit}, "|") +
                    (git->keep_git_dir ? " .git" : "");
    }
    EXPECT_EQ(description, test.expected);
  }
  EXPECT_EQ(FakeBuild().config("FROM a\nADD https://u:secret@h.test/f /").history.back().created_by,
            "ADD https://u:xxxxx@h.test/f / # buildkit");
}

TEST(Instructions, AreRefusedWithTheirLineAndCause) {
  struct Case {
    std::string instruction;
    std::string error_fragment;
  };
  const std::vector<Case> cases{
      {"RUN --security=insecure x", "--security=insecure"},
      {"RUN --device=vendor/gpu=all x", "--device"},
      {"RUN []", "needs a command"},
      {"RUN --mount=type=cahce,target=/c x", "did you mean \"cache\""},
      {"RUN --mount=traget=/c x", "did you mean \"target\""},
      {"RUN --mount=type=cache x", "no target"},
      {"RUN --mount=target=/c,uid=1 x", "takes no uid"},
      {"RUN --mount=type=cache,target=/c,mode=9 x", "octal"},
      {"RUN --mount=type=secret x", "id=NAME"},
      {"COPY --chmod=999 a b", "not a file mode"},
      {"COPY --link --chown=me a b", "by number"},
      {"COPY --exclude=[ a b", "malformed"},
      {"COPY a[ b", "malformed"},
      {"COPY https://h.test/f b", "use ADD"},
      {"ADD --checksum=md5:1 https://h.test/f b", "sha256:"},
      {"ADD --checksum=ab a b", "local source"},
      {"ADD https://h.test/r.git#--upload-pack=x b", "not a git address"},
      {"ADD https://h.test/r.git?tag=a&branch=b b", "two refs"},
      {"EXPOSE 70000", "not a port"},
      {"STOPSIGNAL SIGTREM", "did you mean \"SIGTERM\""},
      {"VOLUME $NONE", "nothing"},
      {"USER ${B:?name it}", "B is not set: name it"},
      {"ENV A=${B:0:1}", "modifier"},
  };
  for (const Case& test : cases) {
    const std::string error = FakeBuild().error_of("FROM a\n" + test.instruction);
    EXPECT_TRUE(error.starts_with("2: ") && error.find(test.error_fragment) != std::string::npos)
        << test.instruction << "\n"
        << error;
  }
}

}  // namespace
}  // namespace slipway::plan

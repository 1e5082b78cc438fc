// Where the rules draw the line between a warning and a sound Dockerfile, and how repeats are merged.

#include <gtest/gtest.h>

#include "check/repeats.hpp"
#include "support.hpp"

namespace slipway::check {
namespace {

// The rules of the warnings and errors that `slipway check` prints. Text without a FROM gets a FROM.
std::string alarms_in(std::string text) {
  if (text.find("FROM ") == std::string::npos) text = "FROM debian:12\n" + text;
  std::vector<std::string> rules;
  for (const Finding& finding : merge_repeats(findings_in(text + "\n"), RepeatSummary::Lines)) {
    if (finding.severity != Severity::Note) rules.push_back(finding.rule);
  }
  return join(rules, " ");
}

// Each mistake must give one alarm, of `rule`. Each sound twin must give no alarm.
void expect_alarms(const std::string& rule, const std::vector<std::string>& mistakes,
                   const std::vector<std::string>& sound_twins) {
  for (const std::string& text : mistakes) EXPECT_EQ(alarms_in(text), rule) << text;
  for (const std::string& text : sound_twins) EXPECT_EQ(alarms_in(text), "") << text;
}

TEST(Noise, ABaseMayBeAnArgument) {
  expect_alarms("UndefinedArgInFrom", {"FROM $BASE"}, {"ARG BASE\nFROM $BASE", "ARG TAG\nFROM a:$TAG"});
}

TEST(Noise, AComputedJobCountMayHaveBounds) {
  expect_alarms(
      "FixedJobCount",
      {"ARG MAX_JOBS\nRUN MAX_JOBS=64 make", "RUN if [ -f a ]; then make -j32; fi", "ENV MAX_JOBS=32"},
      {"RUN MAX_JOBS=$(nproc); if (( MAX_JOBS > 32 )); then MAX_JOBS=32; fi; make -j$MAX_JOBS",
       "ARG JOBS\nRUN [ $JOBS -ge 16 ] || JOBS=16; make -j$JOBS",
       "RUN if [ $(nproc) -gt 32 ]; then make -j32; else make -j$(nproc); fi", "RUN make -j4",
       "ARG CAP\nRUN if [ -n \"$CAP\" ]; then MAX_JOBS=32; else MAX_JOBS=$(nproc); fi; make -j$MAX_JOBS"});
}

TEST(Noise, APlainSourceNameIsProbablyAContext) {
  expect_alarms(
      "MovingTag",
      {"COPY --from=team/tool a /", "FROM a:1 AS builder\nFROM a:1\nCOPY --from=bulder a /",
       "ARG TAG=latest\nFROM a:$TAG"},
      {"COPY --from=assets a /", "RUN --mount=from=assets,target=/a make", "ARG BASE=a:latest\nFROM $BASE"});
}

TEST(Noise, TheBaseMaySetTheVariableOfAGlobalArgument) {
  expect_alarms(
      "UndeclaredGlobalArg",
      {"ARG CUDA_VERSION=12\nFROM debian:$CUDA_VERSION\nRUN echo $CUDA_VERSION",
       "ARG OS_VERSION=24\nFROM nvidia/cuda:12-$OS_VERSION\nRUN echo $OS_VERSION",
       "ARG BASE GPUS=90\nFROM $BASE\nRUN echo $GPUS"},
      {"ARG CUDA_VERSION=12\nFROM nvcr.io/nvidia/cuda:$CUDA_VERSION AS a\nFROM a\nRUN echo $CUDA_VERSION",
       "ARG PYTHON_VERSION=3\nFROM python:$PYTHON_VERSION\nENV A=$PYTHON_VERSION",
       "ARG APP_VERSION=1.2\nFROM team/app:$APP_VERSION\nRUN echo $APP_VERSION"});
}

TEST(Noise, UvPrefersTheExtraIndex) {
  const std::string install = "uv pip install torch --extra-index-url https://example.org/cu128";
  expect_alarms(
      "TorchFromAnyIndex",
      {"RUN " + install + " --index-strategy unsafe-best-match",
       "ENV UV_INDEX_STRATEGY=unsafe-best-match\nRUN " + install,
       "RUN uv pip install torch -i https://example.org/cu128 --extra-index-url https://example.org/all"},
      {"RUN " + install, "RUN pip install torch --extra-index-url https://example.org/cpu",
       "RUN pip install torch==2.6 --extra-index-url https://example.org/cu128",
       "ARG V=2.6+cu128\nRUN pip install torch==$V --extra-index-url https://example.org/all"});
}

TEST(Noise, MainIsNotAlwaysABranch) {
  const std::string fetch = "RUN wget https://example.org/";
  expect_alarms("MovingRef",
                {fetch + "a/raw/main/b.sh", fetch + "a/archive/master.tar.gz",
                 fetch + "a/refs/heads/next.zip", fetch + "tool-latest.sh", fetch + "a/raw/main/tool-1.2.sh",
                 "RUN pip install git+https://example.org/a.git#subdirectory=b"},
                {fetch + "pool/main/a/a_1.2_amd64.deb", fetch + "pkgs/main/v1/a.tar.gz", fetch + "v1/main.py",
                 "RUN pip install git+https://example.org/a.git@v1#subdirectory=b",
                 "ARG REPO=https://example.org/a.git REF=main\nRUN git clone -b $REF $REPO"});
}

TEST(Noise, AReleaseNeedsNoChecksum) {
  const std::string fetch = "RUN curl -fO https://example.org/";
  expect_alarms("UnverifiedDownload", {fetch + "install.sh", fetch + "tool_x86_64.tar.gz"},
                {fetch + "v1.2/tool.tar.gz", fetch + "$VERSION/tool.tar.gz", fetch + "signing.gpg",
                 "ADD https://example.org/tool-1.2.zip /", "RUN curl https://example.org/a 2>/dev/null",
                 "RUN curl -d @- https://example.org/a <<< text"});
  expect_alarms("PipedDownload",
                {"RUN curl -f https://example.org/a | sh", "RUN curl https://sh.rustup.rs | sh"},
                {"RUN curl -sSf https://sh.rustup.rs | sh",
                 "SHELL [\"bash\", \"-o\", \"pipefail\", \"-c\"]\nRUN curl https://example.org/a | sh"});
}

TEST(Noise, OnlyALargeRemovalWastesSpace) {
  expect_alarms("LateRemoval",
                {"COPY . /app\nRUN make -C /app && rm -rf /app",
                 "RUN git clone -b v1 https://example.org/a\nRUN rm -r a",
                 "RUN apt-get update\nRUN rm -rf /var/lib/apt/lists/*",
                 "RUN pip install a\nRUN pip cache purge", "COPY a.sh b.tar /\nRUN sh a.sh && rm a.sh b.tar"},
                {"COPY a.sh /\nRUN sh a.sh && rm a.sh", "COPY VERSION /\nRUN cat VERSION && rm VERSION",
                 "COPY scripts /tmp/s\nRUN /tmp/s/a && rm -r /tmp/s", "RUN rm /usr/bin/python",
                 "RUN pip uninstall -y opencv", "COPY . /app\nRUN make && rm -r /app/out"});
}

TEST(Noise, AStepMayRemoveItsOwnBuildTree) {
  EXPECT_EQ(rules_and_lines(findings_in("FROM a:1\nCOPY . /app\nRUN make && rm -r /app/build\n")), "");
}

TEST(Noise, TestsMayBeAllowedToFail) {
  expect_alarms("IgnoredFailure", {"RUN make test install || true"}, {"RUN make check-all || true"});
}

TEST(Noise, AStartCommandMayNeedItsShell) {
  expect_alarms("JSONArgsRecommended", {"ENTRYPOINT serve"}, {"ENTRYPOINT setup && serve", "CMD bash"});
}

TEST(Noise, AnUnusedArgumentMisleadsOnlyWithADefault) {
  expect_alarms("UnusedArg", {"ARG A=1\nFROM a:1"}, {"ARG A\nFROM a:1", "ARG TARGETOS"});
}

TEST(Noise, AnAssignmentMayBeMeantForTheScript) {
  expect_alarms(
      "LostAssignment",
      {"RUN A=1; make", "RUN cd a && A=1 && B=2 make", "RUN make && export A=$A:1",
       "RUN . venv/bin/activate && FORCE_CUDA=1 && pip install ."},
      {"RUN export A=1 && make", "RUN A=1 && make ${A}", "RUN A=1 && export A && make", "RUN a=1 && make",
       "RUN set -a; A=1; make", "RUN A=1 && . ./b", "ENV A=0\nRUN A=1 && make", "RUN PATH=/a && make",
       "RUN A=1; echo $((A + 1))", "FROM nvidia/cuda:12\nRUN LD_LIBRARY_PATH=/a && make"});
}

TEST(Noise, AHeredocMayHandleItsFailures) {
  const auto run = [](const std::string& script) { return "RUN <<EOF\n" + script + "\nEOF"; };
  const std::string strict_shell = "SHELL [\"bash\", \"-ec\"]\n";
  expect_alarms(
      "HeredocIgnoresFailure",
      {run("a && b\nc"), run("if a; then b; fi\nc"), "RUN bash <<EOF\na\nb\nEOF",
       strict_shell + run("#!/bin/sh\na\nb"), run("set -x\na\nb"), run("if a; then\nb\nc\nfi")},
      {run("echo a\nmake"), run("a &&\nb"), run("a || exit 1\nb"), run("if a; then b; else c; fi"),
       run("a\n[ $? = 0 ]"), run("f() {\necho a\n}\nf"), run("bash -c 'make a'"), run("#!/bin/sh -e\na\nb"),
       run("#!/usr/bin/python\na\nb"), strict_shell + run("a\nb"), "RUN <<EOF bash -ex\na\nb\nEOF",
       "RUN sh a.sh <<EOF\nA=1\na\nb\nEOF", "RUN cat <<EOF >c\na\nb\nEOF"});
}

TEST(Noise, NativeIsAMistakeOnlyAsATarget) {
  expect_alarms(
      "NativeTarget",
      {"ENV CFLAGS=\"-O2 -march=native\"", "RUN cmake -DCMAKE_CUDA_ARCHITECTURES=native .",
       "ARG GPUS=native\nRUN hipcc --offload-arch=$GPUS a.cpp", "RUN GPU_ARCHS=native make",
       "RUN cmake -DGGML_NATIVE=ON .", "RUN nvcc -arch native a.cu",
       "ARG CUDA_ARCH=native\nRUN nvcc -arch=$CUDA_ARCH a.cu"},
      {"ENV CFLAGS=-mtune=native", "RUN sed -i s/-march=native// a", "RUN cmake -DGGML_NATIVE=OFF ."});
}

TEST(Noise, APartOfTheContextMayPrecedeTorch) {
  expect_alarms("CopyBeforeTorch", {"FROM a:1 AS a\nADD ./ /app\nFROM a\nRUN uv pip install torch==2.6"},
                {"COPY a.txt /\nRUN pip install torch",
                 "FROM a:1 AS a\nFROM a:1\nCOPY --from=a . /a\nRUN pip install torch",
                 "RUN pip install torch\nCOPY . /app\nRUN pip install torch /app"});
}

TEST(Repeats, BecomeOneFindingThatListsTheLines) {
  std::string text = "FROM a:1\n";
  for (int count = 0; count < 3; ++count) text += "COPY build/lib.linux /usr/lib/site-packages\n";
  const std::vector<Finding> findings = merge_repeats(findings_in(text), RepeatSummary::Lines);
  ASSERT_EQ(rules_and_lines(findings), "MissingMetadata@2");
  EXPECT_TRUE(findings.front().message.ends_with("(also on lines 3, 4)"));
}

TEST(Repeats, ExcludeErrorsAndDifferentMistakes) {
  EXPECT_EQ(alarms_in("RUN pip install a>1\nRUN pip install a>1"), "VersionRedirect VersionRedirect");
  EXPECT_EQ(alarms_in("ADD https://example.org/a.git#main /\nADD https://example.org/b.git#main /"),
            "MovingRef MovingRef");
}

}  // namespace
}  // namespace slipway::check

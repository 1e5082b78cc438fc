// Each rule on a Dockerfile that has the mistake, and on a similar Dockerfile that is correct.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "support.hpp"

namespace slipway::check {
namespace {

namespace fs = std::filesystem;

constexpr Severity kError = Severity::Error;
constexpr Severity kWarning = Severity::Warning;
constexpr Severity kNote = Severity::Note;

// This line is put above the text of every case, so the text of a case starts on line 2.
const std::string kFirstLine = "FROM debian:12 AS first\n";
const std::string kZeroHash(64, '0');

struct RuleCase {
  std::string rule;
  Severity severity;
  int line;
  std::string mistake;    // must give exactly one finding, with the three values above
  std::string near_miss;  // must give no finding of any rule
};

std::vector<RuleCase> rule_cases() {
  return {
      {"VersionRedirect", kError, 2, "RUN pip install torch>2.6", R"(RUN pip install "torch>2.6" >log 2>&1)"},
      {"VersionRedirect", kError, 2, "RUN sudo python3 -m pip install a>=1,<2", "RUN echo a>1"},
      {"VersionRedirect", kError, 4, "RUN <<EOF\nset -e\nuv pip install numpy<2\nEOF",
       "RUN cat <<EOF\npip install a>2\nEOF"},
      {"VersionRedirect", kError, 2, R"(RUN ["bash", "-c", "conda install a >= 2"])",
       R"(RUN ["pip", "install", "a>2"])"},
      {"CommandSubstitution", kError, 2, R"(ENV A="$(pwd)/x")", "ENV A='$(pwd)' PS1=\"$(pwd)\""},
      {"EmptyPathEntry", kWarning, 2,
       "ENV LD_LIBRARY_PATH=/a:", "ENV LD_LIBRARY_PATH=/a${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"},
      {"EmptyPathEntry", kNote, 2, "ENV PYTHONPATH=$PYTHONPATH:/a", "ENV PATH=$PATH:/a"},
      {"TrailingComment", kWarning, 2, "ARG A=1 # why\nRUN echo $A", "ARG A=\"1 # why\"\nRUN echo $A # why"},
      {"UnusedArg", kWarning, 2, "ARG A=1", "ARG A=1\nFROM first\nRUN echo $A"},
      {"ArgOutOfScope", kWarning, 5, "ARG A=1\nRUN echo $A\nFROM debian:12\nRUN echo $A",
       "ARG GPUS=a;b\nFROM first\nRUN echo $GPUS"},
      {"RepeatedDefault", kWarning, 3, "ARG A=1\nARG A=2\nRUN echo $A", "ARG A=1\nARG A\nRUN echo $A"},
      {"EarlyVolatileArg", kWarning, 2, "ARG BUILD_DATE\nRUN make\nLABEL a=$BUILD_DATE",
       "RUN make\nARG BUILD_DATE\nLABEL a=$BUILD_DATE"},
      {"DuplicateKey", kWarning, 2, "ENV A=1 A=2", "ENV A=1\nENV A=2"},
      {"SameInstruction", kWarning, 2, "ENV A=1 B=$A", "ENV A=1\nENV B=$A"},
      {"LegacyKeyValueFormat", kWarning, 2, "ENV A 1 B=2", "ENV A 1"},
      {"ErasedVariable", kWarning, 2, R"(ENV XLA_FLAGS="")", R"(ENV XLA_FLAGS="$XLA_FLAGS -a")"},
      {"BuildSettingShips", kNote, 2, "ENV SCCACHE_BUCKET=a", "ENV SCCACHE_BUCKET=a\nFROM debian:12"},
      {"SecretsUsedInArgOrEnv", kWarning, 2, "ENV HF_TOKEN=abcdef",
       "ENV TOKEN_FILE=/a TOKENIZERS_PARALLELISM=false"},
      {"MovingTag", kWarning, 2, "FROM debian", "FROM debian:latest@sha256:" + kZeroHash},
      {"MovingRef", kWarning, 2, "RUN git clone https://example.org/a/b.git",
       "RUN git clone https://example.org/a/b.git\nRUN cd b && git checkout 0123abc"},
      {"MovingRef", kWarning, 3, "ARG REF=main\nRUN git clone https://example.org/a/b.git -b $REF",
       "ARG REF=v1.2\nRUN git clone https://example.org/a/b.git -b $REF"},
      {"MovingRef", kWarning, 2, "RUN pip install git+https://example.org/a@main",
       "RUN pip install git+https://example.org/a@v1"},
      {"MovingRef", kWarning, 2, "ADD https://example.org/a.git#main /a",
       "ADD https://example.org/a.git#v1.0 /a"},
      {"UnpinnedTool", kNote, 2, "RUN pip install cmake", R"(RUN pip install "cmake<4")"},
      {"PipedDownload", kWarning, 2, "RUN curl -sS https://example.org/a | sudo bash",
       "RUN curl https://example.org/a | grep b"},
      {"PipedDownload", kWarning, 2, "RUN sh -c \"$(wget -qO- https://example.org/a)\"",
       "RUN curl http://localhost/a | sh"},
      {"UnverifiedDownload", kWarning, 2, "RUN wget https://example.org/a",
       "RUN wget https://example.org/a && sha256sum -c b"},
      {"UnverifiedDownload", kWarning, 2, "ADD https://example.org/a /",
       "ADD --checksum=sha256:" + kZeroHash + " https://example.org/a /"},
      {"PlainHttp", kWarning, 2, "RUN echo baseurl=http://example.org >a",
       "RUN echo deb http://example.org a b >c"},
      {"DisabledVerification", kWarning, 2, "RUN echo gpgcheck=0 >a", "RUN echo gpgcheck=1 >a"},
      {"LookAlikeHost", kError, 2, "ENV A=https://github.com.example.org/a",
       "ENV A=https://gitlab.example.org/a"},
      {"LookAlikeHost", kWarning, 2, "ENV A=https://github.mirror.example/a", "ENV A=https://a.github.io/b"},
      {"FixedJobCount", kWarning, 2, "RUN MAX_JOBS=64 python3 setup.py build", "RUN make -j$(nproc)"},
      {"FixedJobCount", kWarning, 2, "RUN cmake --build . --parallel 32", "RUN make -j 1"},
      {"IgnoredFailure", kWarning, 2, "RUN cp a b || true", "RUN grep a b || true"},
      {"RetryLoopSucceeds", kWarning, 2, "RUN for i in 1 2; do a && break || sleep 1; done",
       "RUN for i in 1 2; do a && break; done"},
      {"RecursiveChange", kWarning, 3, "COPY a /a\nRUN chmod -R g+w /a",
       "RUN mkdir /a && tar xf b -C /a && chmod -R g+w /a"},
      {"LateRemoval", kWarning, 3, "COPY a.tar /\nRUN tar xf a.tar && rm a.tar",
       "RUN apt-get update && rm -rf /var/lib/apt/lists/*"},
      {"LateRemoval", kWarning, 3, "RUN dnf install gcc\nRUN make && dnf remove gcc",
       "RUN dnf install gcc && dnf remove gcc"},
      {"RecursiveChange", kWarning, 3, "RUN a\nRUN find /a -exec chmod g+w {} +",
       "WORKDIR /a\nRUN useradd u && chown -R u /home/u /a"},
      {"MovingRef", kWarning, 2,
       "RUN git clone https://example.org/a/b.git && git clone c && git checkout v1",
       "RUN git clone https://example.org/a/b.git && git checkout v1"},
      {"UnverifiedDownload", kNote, 2, "RUN sha256sum -c a && wget $B && sha256sum b",
       "RUN wget $B\nRUN sha256sum b | grep 12"},
      {"LookAlikeHost", kError, 2, "FROM nvrc.io/a:1",
       "FROM gcr.io/a:1\nRUN sed -i s/gpgcheck=0/gpgcheck=1/ a"},
      {"ShippedPackageFile", kWarning, 2, "COPY a.whl /", "COPY a.whl /\nFROM debian:12"},
      {"MissingMetadata", kWarning, 2, "COPY build/lib.linux /usr/lib/site-packages",
       "COPY build/lib /usr/lib"},
      {"TorchMismatch", kWarning, 3,
       "RUN pip install torch==2.6.0\nRUN pip wheel .\nFROM debian:12\nRUN --mount=from=0,target=/w pip "
       "install torch==2.7.0 /w/a.whl",
       "RUN pip install torch==2.6.0\nRUN pip wheel .\nFROM debian:12\nRUN --mount=from=0,target=/w pip "
       "install torch==2.6 /w/a.whl"},
      {"TorchInstalledTwice", kWarning, 3, "RUN pip install torch==2.6\nRUN pip install torch==2.7",
       "RUN pip install torch==2.6 torch"},
      {"TorchFromAnyIndex", kWarning, 2,
       "RUN pip install torch --extra-index-url https://example.org/rocm6.4",
       "RUN pip install torch --index-url https://example.org/rocm6.4"},
      {"JSONArgsRecommended", kError, 2, "CMD ['a', 'b']", R"(CMD ["a", "b"])"},
      {"MultipleInstructionsDisallowed", kWarning, 2, "CMD [\"a\"]\nCMD [\"b\"]",
       "CMD [\"a\"]\nFROM first\nCMD [\"b\"]"},
      {"WorkdirRelativePath", kWarning, 2, "WORKDIR a", "WORKDIR /a\nWORKDIR b"},
      {"FromPlatformFlagConstDisallowed", kNote, 2, "FROM --platform=linux/amd64 a:1",
       "FROM --platform=$BUILDPLATFORM a:1"},
      {"LostLabel", kNote, 2, "LABEL a=b\nFROM first\nFROM debian:12", "LABEL a=b\nFROM first"},
      {"CommandSubstitution", kWarning, 2, "ARG A=`pwd`\nRUN echo $A", "ENV A=\\$(pwd)"},
      {"SecretsUsedInArgOrEnv", kWarning, 2, "ENV A=https://me:abc@example.org",
       "ENV EOS_TOKEN=abc API_KEY="},
      {"RepeatedDefault", kNote, 3, "ARG A=1\nARG A=1\nRUN echo $A", "ARG A=1\nARG A=$A.2\nRUN echo $A"},
      {"UnusedArg", kNote, 2, "ARG A=1\nRUN make", "ARG CFLAGS=-O2\nRUN make"},
      {"FixedJobCount", kWarning, 2, "RUN make -j all", "RUN ninja -j $JOBS"},
      {"IgnoredFailure", kWarning, 2, "RUN if ls *.whl; then a; fi",
       "RUN if ls *.whl; then a; else exit 1; fi"},
      {"DisabledVerification", kWarning, 2, "RUN curl -fsSLk https://example.org",
       "RUN curl -k https://localhost"},
      {"JSONArgsRecommended", kWarning, 2, "ENTRYPOINT serve", "ENTRYPOINT exec serve"},
      {"LateRemoval", kNote, 3, "COPY a /a\nRUN rm -r /a\nFROM debian:12",
       "RUN --mount=type=cache,target=/a rm -r /a/b"},
      {"LostAssignment", kWarning, 2, "RUN FORCE_CUDA=1 && pip install .", "RUN FORCE_CUDA=1 pip install ."},
      {"HeredocIgnoresFailure", kWarning, 2, "RUN <<EOF\nmake\nrm a\nEOF",
       "RUN <<EOF\nset -e\nmake\nrm a\nEOF"},
      {"NativeTarget", kWarning, 2, "RUN nvcc -arch=native a.cu", "RUN nvcc -arch=sm_90 a.cu"},
      {"CopyBeforeTorch", kWarning, 2, "COPY . /app\nRUN pip install torch",
       "RUN pip install torch\nCOPY . /app"},
  };
}

std::string text_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Rules, ReportEachMistakeOnItsLine) {
  for (const RuleCase& test : rule_cases()) {
    SCOPED_TRACE(test.mistake);
    const std::vector<Finding> findings = findings_in(kFirstLine + test.mistake + "\n");
    EXPECT_EQ(rules_and_lines(findings), test.rule + "@" + std::to_string(test.line));
    if (findings.size() != 1) continue;
    EXPECT_STREQ(name_of(findings.front().severity), name_of(test.severity));
    EXPECT_FALSE(findings.front().remedy.empty());
  }
}

TEST(Rules, AcceptEachNearMiss) {
  for (const RuleCase& test : rule_cases()) {
    EXPECT_EQ(rules_and_lines(findings_in(kFirstLine + test.near_miss + "\n")), "") << test.near_miss;
  }
}

// The NAME of each `.rule = "NAME"` in the sources of the rules.
std::set<std::string> implemented_rules() {
  static constexpr std::string_view kMarker = ".rule = \"";
  std::set<std::string> rules;
  for (const auto& entry : fs::directory_iterator(fs::path(SLIPWAY_SOURCE_DIR) / "src/check/rules")) {
    for (const std::string& line : split(text_of(entry.path()), '\n')) {
      const size_t marker = line.find(kMarker);
      if (marker != std::string::npos) rules.insert(cut(line.substr(marker + kMarker.size()), '"').before);
    }
  }
  return rules;
}

TEST(Rules, AreAllTestedAndDocumented) {
  std::set<std::string> tested_rules;
  for (const RuleCase& test : rule_cases()) tested_rules.insert(test.rule);
  EXPECT_EQ(implemented_rules(), tested_rules);

  const std::string documentation = text_of(fs::path(SLIPWAY_SOURCE_DIR) / "docs/check.md");
  for (const std::string& rule : tested_rules) {
    EXPECT_TRUE(documentation.find("`" + rule + "`") != std::string::npos) << rule;
  }
}

TEST(Rules, PointAtAVersionBoundAndShowItQuoted) {
  const std::vector<Finding> findings = findings_in("FROM a:1\nRUN pip install \\\n  a \\\n  torch>2.6 b\n");
  ASSERT_EQ(rules_and_lines(findings), "VersionRedirect@4");
  EXPECT_EQ(findings.front().place->column, 3);
  EXPECT_EQ(findings.front().remedy, "quote it: \"torch>2.6\"");
}

TEST(Rules, DoNotTakeANamedContextForAnImage) {
  EXPECT_EQ(rules_and_lines(findings_in("FROM base\n")), "MovingTag@1");
  EXPECT_EQ(rules_and_lines(findings_in("FROM base\n", {}, {{"base", "directory"}})), "");
  EXPECT_EQ(rules_and_lines(findings_in("# slipway: context base=directory\nFROM base\n")), "");
}

TEST(Rules, TakeTheTargetForTheFinalImage) {
  const std::string text = "FROM a:1 AS wheels\nCOPY a.whl /\nFROM a:1\n";
  EXPECT_EQ(rules_and_lines(findings_in(text)), "");
  EXPECT_EQ(rules_and_lines(findings_in(text, {.targets = {"Wheels"}})), "ShippedPackageFile@2");
}

// These Dockerfiles of other projects lie beside the checkout, and are not part of the repository.
TEST(Rules, FindTheKnownMistakesInRealFiles) {
  const fs::path directory = fs::path(SLIPWAY_SOURCE_DIR) / "../shared/reference";
  if (!fs::exists(directory)) GTEST_SKIP() << directory << " is absent";

  struct RealFile {
    std::string name;
    std::string expected_rules;
  };
  const std::vector<RealFile> files{
      {"tgi-rocm", "MovingTag MovingRef UnpinnedTool RepeatedDefault IgnoredFailure MissingMetadata"},
      {"vllm-triton-ubi",
       "LookAlikeHost PlainHttp DisabledVerification VersionRedirect TorchMismatch CommandSubstitution "
       "FixedJobCount DuplicateKey UnusedArg ShippedPackageFile"},
      {"training-workbench-rocm", "LostLabel IgnoredFailure RecursiveChange LateRemoval MovingRef"},
      {"vllm-rocm-base", "EmptyPathEntry TrailingComment PipedDownload RetryLoopSucceeds BuildSettingShips"},
      {"jax-cuda", "MovingRef UnverifiedDownload EarlyVolatileArg ErasedVariable"},
  };
  for (const RealFile& file : files) {
    SCOPED_TRACE(file.name);
    std::set<std::string> reported_rules;
    for (const Finding& finding : findings_in(text_of(directory / (file.name + ".Dockerfile")))) {
      reported_rules.insert(finding.rule);
    }
    for (const std::string& rule : split(file.expected_rules, ' ')) {
      EXPECT_TRUE(reported_rules.contains(rule)) << rule;
    }

    // All five files use torch or a similar framework, so they also guard against a false TorchMismatch.
    const bool expects_mismatch = file.expected_rules.find("TorchMismatch") != std::string::npos;
    EXPECT_EQ(reported_rules.contains("TorchMismatch"), expects_mismatch);
  }
}

}  // namespace
}  // namespace slipway::check

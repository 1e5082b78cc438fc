// The meaning of the options in requirements files. Neither Python nor uv is run.

#include "stack/python/pip_options.hpp"

#include <gtest/gtest.h>

namespace slipway::stack {
namespace {

TEST(PipOptions, BecomeOptionsOfUvAndLaterOnesWin) {
  const struct {
    std::vector<PipOption> options;
    const char* expected;
  } cases[] = {
      {{{"--pre"}, {"--no-index"}}, "--prerelease=allow --no-index"},
      {{{"--no-binary", "A_b,c"}}, "--no-binary=a-b --no-binary=c"},
      {{{"--no-binary", "a"}, {"--only-binary", "a"}}, "--only-binary=a"},
      {{{"--no-binary", "a"}, {"--only-binary", ":all:"}, {"--no-binary", "b"}},
       "--only-binary=:all: --no-binary=b"},
      {{{"--only-binary", ":all:"}, {"--pre"}, {"--only-binary", ":none:"}}, "--prerelease=allow"},
      {{{"--pre"}, {"--only-final", "a"}}, "--prerelease=allow --prerelease-package=a=disallow"},
      {{{"--all-releases", "a"}, {"--only-final", ":all:"}}, "--prerelease=disallow"},
  };
  for (const auto& [options, expected] : cases) {
    Requirements requirements;
    for (const PipOption& option : options) {
      EXPECT_TRUE(apply_pip_options({.options = {option}}, requirements).empty()) << option.name;
    }
    EXPECT_EQ(join(requirements.uv_options, " "), expected);
  }
}

TEST(PipOptions, WithoutEffectAreWarnedOfByName) {
  const RequirementsLine lines[] = {
      {"", {{"--prefer-binary"}}},
      {"", {{"--require-hashes"}}},
      {"", {{"--trusted-host", "index.test"}}},
      {"", {{"--use-feature", "fast-deps"}}},
      {"", {{"--option-of-a-later-pip"}}},
      {"", {{"--hash", "sha256:aa"}}},
      {"", {{"--index-url", "https://second.test"}}},
      {"a", {{"--config-settings", "b=c"}}},
      {"a", {{"--global-option", "b"}}},
      {"a", {{"--pre"}}},
      {"a", {{"--requirement", "b.txt"}}},
      {"a", {{"--hash", "sha512:aa"}, {"--hash", "sha256:bb"}}},
      {"a @ git+https://git.test/a", {{"--editable", "git+https://git.test/a#egg=a"}}},
  };
  for (const RequirementsLine& line : lines) {
    Requirements requirements{.indexes = {"https://first.test"}};
    const std::vector<Warning> warnings = apply_pip_options(line, requirements);
    ASSERT_EQ(warnings.size(), 1U) << line.options[0].name;
    EXPECT_TRUE(warnings[0].message.starts_with(line.options[0].name + " ")) << warnings[0].message;
    EXPECT_TRUE(requirements.uv_options.empty());
  }
}

TEST(PipOptions, ThatWouldMakeTheLockWrongAreRefused) {
  const RequirementsLine lines[] = {
      {"", {{"--find-links", "wheels"}}},
      {"", {{"--index-url", "file:///wheels"}}},
      {"", {{"--extra-index-url", "${UNSET}"}}},
      {"a==1", {{"--hash", "sha512:aa"}}},
      {"a @ git+https://git.test/a", {{"--hash", "sha256:aa"}}},
  };
  for (const RequirementsLine& line : lines) {
    Requirements requirements;
    EXPECT_THROW(apply_pip_options(line, requirements), Error) << line.options[0].name;
  }
}

}  // namespace
}  // namespace slipway::stack

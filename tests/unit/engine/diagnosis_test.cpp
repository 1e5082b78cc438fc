#include "engine/run/diagnosis.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "engine/run/oom_retry.hpp"

namespace slipway::engine {
namespace {

// Feeds the output byte by byte, since a pipe may cut a line anywhere.
Error diagnose(const std::string& output, const CommandFailure& failure) {
  Diagnosis diagnosis;
  for (const char& byte : output) diagnosis.feed({&byte, 1});
  return diagnosis.explain(failure);
}

TEST(Diagnosis, QuotesTheFirstError) {
  struct Case {
    std::string output;
    std::string quoted;
  };
  const std::vector<Case> cases{
      {"cc -Werror a.c\n0 errors\n", ""},
      {"a.c:1:2: error: one\nb.c:3:4: error: two\n", "a.c:1:2: error: one"},
      {"a.c:1: error: x\n  1 | f()\n    | ^\n  more\n", "a.c:1: error: x\n  1 | f()\n    | ^"},
      {"a.c:1: error: x\nmake: stop\n  indented\n", "a.c:1: error: x"},
      {"fatal: not a git repository (or any parent)\nValueError: x\n", "ValueError: x"},
      {"fatal: not a git repository (or any parent)\ncc1plus: error: x\n", "cc1plus: error: x"},
      {"fatal: not a git repository (or any parent)\n", ""},
      {"ERROR: no wheel\nk.cu(12): error: no type", "k.cu(12): error: no type"},
      {"\x1b[1ma.c:1:2: \x1b[31merror: \x1b[0mx\n", "a.c:1:2: error: x"},
      {"50%\rE: no package\r\nValueError: later\n", "E: no package"},
      {"fatal: " + std::string(5000, 'x') + "\n", "fatal: " + std::string(393, 'x')},
  };
  for (const Case& test : cases) {
    const Cut message = cut(diagnose(test.output, {.exit_status = 1}).what(), '\n');
    EXPECT_EQ(message.after.value_or(""), test.quoted) << test.output;
  }
}

TEST(Diagnosis, AdvisesOnTheLikeliestCause) {
  struct Case {
    std::string output;
    CommandFailure failure;
    std::string advice;  // a part of the only advice before the general line; empty if there is no advice
  };
  const std::vector<Case> cases{
      {"", {.exit_status = 1}, ""},
      {"", {.exit_status = 126}, "executable"},
      {"", {.exit_status = 127}, "PATH"},
      {"", {.exit_status = 137}, "--memory"},
      {"", {.exit_status = 1, .unset_variables = {"A", "B"}}, "reads A, B,"},
      {"Could not resolve host: a\n", {.exit_status = 1}, "proxy"},
      {"certificate verify failed\nConnection reset\n", {.exit_status = 1}, "ca_certificates"},
      {"Connection refused\nstd::bad_alloc\n", {.exit_status = 127}, "--memory"},
      {"No space left on device\n", {.exit_status = 137}, "slipway gc"},
      {"out of memory\n", {.exit_status = 1, .is_disk_full = true}, "slipway gc"},
      {"a.c:2:10: fatal error: mpi.h: No such file or directory\n", {.exit_status = 1}, "if mpi.h belongs"},
      {"a.c:2:10: fatal error: 'a/b.hpp' file not found\n", {.exit_status = 1}, "if a/b.hpp belongs"},
      {"a.h:1:1: error: inlining failed: target specific option mismatch\n", {.exit_status = 1}, "key cpu"},
      {"Connection refused\na.c:1: error: x\n", {.exit_status = 127}, ""},
      {"  File \"a.py\", line 1, in _get_cuda_arch_flags\nIndexError: list index out of range\n",
       {.exit_status = 1},
       "TORCH_CUDA_ARCH_LIST"},
      {"  File \"a.py\", line 1, in _get_cuda_arch_flags\nValueError: Unknown CUDA arch\n",
       {.exit_status = 1},
       ""},
      {"IndexError: list index out of range\n", {.exit_status = 1}, ""},
      {"  File \"/tmp/pip-build-env-a/b.py\"\n  ModuleNotFoundError: No module named 'torch'\n",
       {.exit_status = 1},
       "--no-build-isolation"},
      {"  File \"/c/uv/builds-v0/.tmp/b.py\"\n  ModuleNotFoundError: No module named 'torch'\n",
       {.exit_status = 1},
       "--no-build-isolation"},
      {"  File \"/tmp/pip-build-env-a/b.py\"\n  ModuleNotFoundError: No module named 'numpy'\n",
       {.exit_status = 1},
       ""},
      {"ModuleNotFoundError: No module named 'torch'\n", {.exit_status = 1}, ""},
  };
  for (const Case& test : cases) {
    const std::string remedy = diagnose(test.output, test.failure).remedy();
    const std::vector<std::string> lines = split(remedy, '\n');
    EXPECT_EQ(lines.size(), test.advice.empty() ? 1U : 2U) << remedy;
    EXPECT_NE(lines.front().find(test.advice), std::string::npos) << remedy;
  }
}

TEST(OomRetry, HalvesTheProcessesThenRunsAloneThenGivesUp) {
  sandbox::Usage usage{.peaks = {{"cc1plus", 900}}, .max_running = 9, .oom = sandbox::Usage::OutOfMemory()};
  const sandbox::OomRetryPolicy second = policy_for_retry({}, usage).value();
  EXPECT_EQ(second.max_running, 4U);
  EXPECT_FALSE(second.alone);
  EXPECT_EQ(second.peaks.at("cc1plus"), 900U);

  const sandbox::OomRetryPolicy third = policy_for_retry(second, usage).value();
  EXPECT_EQ(third.max_running, 1U);
  EXPECT_TRUE(third.alone);
  EXPECT_FALSE(policy_for_retry(third, usage));

  usage.oom->was_alone = true;
  EXPECT_FALSE(policy_for_retry({}, usage));
  usage.oom.reset();
  EXPECT_FALSE(policy_for_retry({}, usage));
}

}  // namespace
}  // namespace slipway::engine

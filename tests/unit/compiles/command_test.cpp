#include "compiles/command.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.hpp"
#include "compiles/variables.hpp"

namespace slipway::compiles {
namespace {

using testing::ElementsAre;

Command call(Tool tool, const std::string& line) {
  return {.tool = tool, .args = split(line, ' '), .words = split(line, ' '), .directory = "/src"};
}

TEST(Tool, IsKnownByItsFileNameWithAnyTripletAndVersion) {
  EXPECT_EQ(tool_at("/usr/bin/x86_64-linux-gnu-g++-12"), Tool::Gcc);
  EXPECT_EQ(tool_at("/opt/conda/bin/x86_64-conda-linux-gnu-cc"), Tool::Gcc);
  EXPECT_EQ(tool_at("/opt/rocm/llvm/bin/clang-19"), Tool::Clang);
  EXPECT_EQ(tool_at("/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"), Tool::Cc1);
  EXPECT_EQ(tool_at("/usr/bin/x86_64-linux-gnu-ld.bfd"), Tool::Helper);
  for (const char* other :
       {"/usr/bin/ccache", "/usr/bin/hipcc", "/usr/bin/clang-tidy", "/usr/bin/gcc-ar-12", "/gcc/make"}) {
    EXPECT_EQ(tool_at(other), Tool::Unknown) << other;
  }
}

TEST(Command, OnlyCompilesHaveARole) {
  EXPECT_EQ(role_of(call(Tool::Gcc, "gcc -c a.c")), Role::Whole);
  EXPECT_EQ(role_of(call(Tool::Gcc, "gcc a.o -o a")), Role::None);
  EXPECT_EQ(role_of(call(Tool::Gcc, "gcc -c -E a.c")), Role::None);
  EXPECT_EQ(role_of(call(Tool::Nvcc, "nvcc -dlink a.o")), Role::None);
  EXPECT_EQ(role_of(call(Tool::Rustc, "rustc -vV")), Role::None);
  EXPECT_EQ(role_of(call(Tool::Clang, "clang -cc1 -emit-obj -fcuda-is-device a.hip")), Role::Target);
  EXPECT_EQ(role_of(call(Tool::Clang, "clang -cc1 -emit-obj -fcuda-include-gpubinary a.hipfb a.hip")),
            Role::None);
}

TEST(Command, SourcesAreNotTheValuesOfOptions) {
  EXPECT_THAT(source_files(call(Tool::Gcc, "gcc -S ./a.c -o a.s -DNAME=b.c ../c.cpp")),
              ElementsAre("/src/a.c", "/src/../c.cpp"));
}

TEST(Command, SomeCallsMustNotBeCached) {
  EXPECT_EQ(objection_to(call(Tool::Gcc, "gcc -c a.c")), "");
  EXPECT_NE(objection_to(call(Tool::Gcc, "gcc -xc -c -")), "");
  EXPECT_NE(objection_to(call(Tool::Rustc, "rustc a.rs -C incremental=/t")), "");
  EXPECT_NE(objection_to(call(Tool::Clang, "clang -c a.h -o a.pch")), "");
}

TEST(Variables, OnlyThoseThatTheToolReadsCount) {
  Command command = call(Tool::Gcc, "gcc -c a.c");
  command.env = {"PATH=/bin", "GIT_SHA=1",    "CPLUS_INCLUDE_PATH=/i", "NVCC_APPEND_FLAGS=-G",
                 "LC_ALL=C",  "MAKEFLAGS=-j2"};
  EXPECT_THAT(variables_of_tool(command), ElementsAre("CPLUS_INCLUDE_PATH=/i", "LC_ALL=C"));
  EXPECT_THAT(all_lasting_variables(command), testing::Contains("GIT_SHA=1"));
  EXPECT_THAT(all_lasting_variables(command), testing::Not(testing::Contains("MAKEFLAGS=-j2")));

  command.tool = Tool::Nvcc;
  EXPECT_THAT(variables_of_tool(command), testing::Contains("NVCC_APPEND_FLAGS=-G"));
  // The list of GPUs may be in that variable, and must not reach the key of one GPU's code.
  command.tool = Tool::Cicc;
  EXPECT_THAT(variables_of_tool(command), ElementsAre("LC_ALL=C"));
}

}  // namespace
}  // namespace slipway::compiles

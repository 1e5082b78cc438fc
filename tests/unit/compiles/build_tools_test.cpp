#include "compiles/build_tools.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::compiles {
namespace {

constexpr Widening kWithSerialMake{.jobs = 50, .includes_serial_make = true};

// The command line after widening. The directory /cmake has a Makefile from CMake.
std::string widened(const std::string& line, const std::vector<std::string>& env = {},
                    const Widening& widening = {.jobs = 50}) {
  const TempDir root;
  fs::create_directory(root.path() / "cmake");
  write_file(root.path() / "cmake/Makefile", "# CMAKE generated file: DO NOT EDIT!\n");
  const FileView files(Fd::open(root.path(), O_PATH | O_DIRECTORY));

  Command command{.args = split(line, ' '), .env = env, .directory = "/"};
  command.program = "/usr/bin/" + command.args.front();
  if (const auto added = widening_arguments(command, files, widening)) {
    const auto position = command.args.begin() + static_cast<ptrdiff_t>(added->position);
    command.args.insert(position, added->words.begin(), added->words.end());
  }
  return join(command.args, " ");
}

TEST(BuildTools, AParallelToolIsWidened) {
  for (const std::string line : {"make -j4", "gmake -j 4 all", "make -skj4", "make --jobs=4", "make --jobs 4",
                                 "make -j99 -j2", "ninja", "ninja -C out -j 1 all"}) {
    EXPECT_EQ(widened(line), line + " -j50");
  }
  EXPECT_EQ(widened("make", {"MAKEFLAGS=-k -j4"}), "make -j50");
  EXPECT_EQ(widened("make -j2 -- -j1"), "make -j2 -j50 -- -j1");
  EXPECT_EQ(widened("bazel-7.4.1-linux-x86_64 build -- //..."),
            "bazel-7.4.1-linux-x86_64 build --jobs=50 --local_cpu_resources=50 -- //...");
}

TEST(BuildTools, OtherCommandsStayAsTheyAre) {
  for (const std::string line : {"make -j", "make -j all", "make -j64", "ninja -j0", "ninja -t restat",
                                 "bazel info", "cmake -j2", "make -Cjobs", "make", "make -j1"}) {
    EXPECT_EQ(widened(line), line);
  }
  EXPECT_EQ(widened("make", {"MAKEFLAGS= -j4 --jobserver-auth=3,4"}, kWithSerialMake), "make");
}

TEST(BuildTools, AMakeWithOneJobIsWidenedIfItsMakefileIsMeantForMore) {
  EXPECT_EQ(widened("make -C cmake install"), "make -C cmake install -j50");
  EXPECT_EQ(widened("gmake -f cmake/Makefile -j1"), "gmake -f cmake/Makefile -j1 -j50");
  EXPECT_EQ(widened("make -C cmake -f other"), "make -C cmake -f other");
}

TEST(BuildTools, ASerialMakeIsWidenedOnlyOnRequest) {
  EXPECT_EQ(widened("make", {}, kWithSerialMake), "make -j50");
  EXPECT_EQ(widened("make -j1", {"MAKEFLAGS=-j4"}, kWithSerialMake), "make -j1 -j50");
  EXPECT_EQ(widened("make cmTC_1a2b3/fast", {}, kWithSerialMake), "make cmTC_1a2b3/fast");
}

}  // namespace
}  // namespace slipway::compiles

#include "engine/run/tmpfs_use.hpp"

#include <gtest/gtest.h>

#include <string>

namespace slipway::engine {
namespace {

plan::Run shell_step(const std::string& command) { return {.args = {"/bin/sh", "-c", command}}; }

TEST(TmpfsUse, APlainCommandKeepsItsKey) {
  for (const char* command :
       {"apt-get update && apt-get install -y libc6-dev >/dev/null 2>/dev/stderr", "/usr/bin/cat /a/b >/c",
        "pip install -r /src/requirements.txt", "head -c9 /dev/urandom | sha256sum", "sh -e -c true",
        "mkdir /devel && chown -R app /devel", "./configure && make"}) {
    EXPECT_FALSE(may_use_tmpfs(shell_step(command))) << command;
  }
  EXPECT_FALSE(may_use_tmpfs({.args = {"cat", "/file"}}));
  EXPECT_FALSE(may_use_tmpfs({.args = {"/fill", "/large"}}));
}

TEST(TmpfsUse, APathOnATmpfsCounts) {
  for (const char* command : {"tar -xf a -C /dev/shm", "cd /dev && mknod a c 1 3", "mv /run/shm/a /",
                              "cp -a /dev/nullable /", "echo \xff >/dev/null; touch /dev/a"}) {
    EXPECT_TRUE(may_use_tmpfs(shell_step(command))) << command;
  }
  EXPECT_TRUE(may_use_tmpfs({.args = {"true"}, .env = {"TMPDIR=/dev/shm"}}));
  EXPECT_TRUE(may_use_tmpfs({.args = {"true"}, .directory = RootPath("/dev/shm")}));
}

TEST(TmpfsUse, OnlyMountsOnATmpfsCount) {
  const auto counts = [](const auto& mount) {
    return may_use_tmpfs({.args = {"true"}, .mounts = {{.what = mount}}});
  };
  EXPECT_TRUE(counts(plan::TmpfsMount{}));
  EXPECT_TRUE(counts(plan::SecretMount{}));
  EXPECT_TRUE(counts(plan::ScriptMount{"#!/bin/sh\ncd /dev/shm"}));
  EXPECT_FALSE(counts(plan::ScriptMount{"#!/bin/sh\ntrue"}));
  EXPECT_FALSE(counts(plan::SecretMount{.as_file = false}));
  EXPECT_FALSE(counts(plan::CacheMount{}));
}

}  // namespace
}  // namespace slipway::engine

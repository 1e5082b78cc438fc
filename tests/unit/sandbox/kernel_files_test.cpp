// Tests the code that reads /proc and /sys, on hand-made files.

#include "sandbox/kernel_files.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/budget.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/memory/limit_guard.hpp"
#include "sandbox/memory/oom_detector.hpp"
#include "sandbox/memory/process_table.hpp"

namespace slipway::sandbox {
namespace {

class KernelFiles : public testing::Test {
 protected:
  fs::path write(const std::string& name, const std::string& content) const {
    fs::path file = root_ / name;
    fs::create_directories(file.parent_path());
    write_file(file, content);
    return file;
  }

  // Lists the directories whose limits apply, for the given content of /proc/self/cgroup.
  std::string cgroup_directories(const std::string& membership) const {
    std::vector<std::string> names;
    for (const fs::path& path : directories_with_ancestors(find_cgroups(root_, write("self", membership)))) {
      names.push_back(path.lexically_relative(root_));
    }
    return join(names, " ");
  }

  TempDir directory_;
  fs::path root_ = directory_.path();
};

TEST_F(KernelFiles, ReadsNumbers) {
  const fs::path limits = write("limits", "max 100000 -1\n");
  EXPECT_EQ(number_in(limits, 1), 100000U);
  for (const size_t index : {0, 2, 3}) EXPECT_FALSE(number_in(limits, index)) << index;
  EXPECT_FALSE(number_in(root_ / "absent"));

  const fs::path table = write("table", "MemTotal:    16 kB\noom_kill_disable 1\noom_kill 7\n");
  EXPECT_EQ(number_for_key(table, "MemTotal:"), 16U);
  EXPECT_EQ(number_for_key(table, "oom_kill"), 7U);
  EXPECT_FALSE(number_for_key(table, "kill"));
}

TEST_F(KernelFiles, ReadsAFileOfAnyLength) {
  const fs::path status = write("status", "Groups:\t" + std::string(100'000, '1') + "\nVmSwap:\t  12 kB\n");
  EXPECT_EQ(bytes_after_key(read_kernel_file(status), "VmSwap:"), 12 * kKiB);
  EXPECT_TRUE(file_starts_with(status, "Groups"));
  EXPECT_FALSE(file_starts_with(status, "#!") || file_starts_with(root_ / "absent", "#!"));

  // The kernel hands out this file in short pieces. The stack is among the last mappings.
  EXPECT_NE(read_kernel_file("/proc/self/smaps").find("[stack]"), std::string::npos);
}

TEST_F(KernelFiles, GuardsOnlyTheLimitsAtWhichTheKernelSparesNoBuild) {
  const auto mib = [](uint64_t count) { return std::to_string(count * kMiB) + "\n"; };
  const fs::path meminfo =
      write("meminfo", "MemTotal: 8000000 kB\nMemAvailable: 4000000 kB\nSwapFree: 0 kB\n");
  const auto guard = [&] { return LimitGuard({root_ / "pod/container", root_ / "pod"}, meminfo); };
  const auto headroom_mib = [&] { return guard().headroom().value() / static_cast<int64_t>(kMiB); };
  write("pod/memory.max", mib(1600));
  write("pod/memory.stat", "anon " + mib(900) + "file " + mib(700) + "shmem " + mib(100));
  EXPECT_FALSE(guard().headroom() || guard().lowest_limit());

  write("pod/container/memory.oom.group", "1\n");
  EXPECT_EQ(guard().lowest_limit(), 1600 * kMiB);
  EXPECT_EQ(headroom_mib(), 500);

  write("pod/container/memory.oom.group", "0\n");
  write("pod/memory.high", mib(1024));
  EXPECT_EQ(guard().lowest_limit(), 1024 * kMiB);
  EXPECT_EQ(headroom_mib(), -40);

  write("meminfo", "MemTotal: 8000000 kB\nMemAvailable: 4000000 kB\nSwapFree: 1024000 kB\n");
  EXPECT_EQ(headroom_mib(), 960);
  write("pod/container/memory.swap.max", "0\n");
  EXPECT_EQ(headroom_mib(), -40);
}

TEST_F(KernelFiles, ReadsCgroupV1) {
  write("memory/job/memory.limit_in_bytes", "4096\n");
  write("memory/job/memory.stat", "rss 1\ntotal_cache 9000\ntotal_rss 100\ntotal_shmem 20\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_directories("5:pids:/job\n4:memory:/job\n3:cpu,cpuacct:/hidden\n2:cpuset:/\n0::/\n"),
            "memory/job memory cpu,cpuacct");
  EXPECT_EQ(cgroup_memory_limit(root_ / "memory/job"), 4096U);
  EXPECT_EQ(cgroup_unreclaimable_memory(root_ / "memory/job"), 120U);
  EXPECT_EQ(cgroup_cpu_limit(root_ / "cpu,cpuacct"), 2U);
}

TEST_F(KernelFiles, ReadsCgroupV2) {
  write("cgroup.controllers", "cpu memory\n");
  write("a/b/memory.max", "max\n");
  write("a/b/cpu.max", "max 100000\n");
  write("a/memory.max", "8192\n");
  write("a/memory.high", "4096\n");
  write("a/memory.stat", "anon 100\nfile 9000\npagetables 3\nshmem 20\n");
  write("a/cpu.max", "300000 100000\n");
  EXPECT_EQ(cgroup_directories("0::/a/b\n"), "a/b a .");
  EXPECT_EQ(cgroup_directories("0::/../outside\n"), ".");
  EXPECT_EQ(cgroup_memory_limit(root_ / "a/b"), UINT64_MAX);
  EXPECT_EQ(cgroup_memory_limit(root_ / "a"), 4096U);
  EXPECT_EQ(cgroup_unreclaimable_memory(root_ / "a"), 123U);
  EXPECT_FALSE(cgroup_cpu_limit(root_ / "a/b"));
  EXPECT_EQ(cgroup_cpu_limit(root_ / "a"), 3U);
}

TEST_F(KernelFiles, BlamesAnOomKillOnTheStepThatLostALargeProcess) {
  OomDetector detector({.file = write("events", "oom_kill 3\n"), .is_for_own_cgroup = true}, 1000);
  detector.ignore_earlier_kills();
  GovernedSteps steps;
  const auto add_step = [&](uint64_t exited_memory, double exited_at) -> const Usage& {
    GovernedStep& step = steps.emplace_back();
    step.recent_exit = {.program = "cc1plus", .memory = exited_memory};
    step.recent_exit_at = exited_at;
    return step.usage;
  };
  const Usage& victim = add_step(900, 10.0);
  const Usage& small_exit = add_step(50, 10.0);
  const Usage& old_exit = add_step(900, 5.0);
  detector.check(steps, /*total_memory=*/1000, /*now=*/9.9);
  EXPECT_FALSE(detector.has_pending_kill());

  write("events", "oom_kill 4\n");
  detector.check(steps, /*total_memory=*/100, /*now=*/10.0);
  EXPECT_TRUE(detector.has_pending_kill() && !victim.oom);

  detector.check(steps, /*total_memory=*/100, /*now=*/10.3);
  EXPECT_FALSE(detector.has_pending_kill() || small_exit.oom || old_exit.oom);
  ASSERT_TRUE(victim.oom);
  EXPECT_EQ(victim.oom->memory, 900U);
  EXPECT_TRUE(victim.oom->was_alone);
}

TEST(ProcessStatus, ParsesStatAndStatm) {
  const char* stat = "42 (a) b (c) T 7 42 42 0 -1 4194368 10 0 0 0 30 12 5 5 20 0 1 0\n";
  const std::optional<ProcessStatus> status = ProcessStatus::parse(stat, "900 100 40 1 0 50 0\n");
  ASSERT_TRUE(status);
  EXPECT_EQ(status->program, "a) b (c");
  EXPECT_TRUE(status->state == 'T' && status->parent == 7 && status->is_fork_without_exec);
  EXPECT_EQ(status->cpu_ticks, 42U);
  EXPECT_EQ(status->children_cpu_ticks, 10U);
  EXPECT_EQ(status->page_faults, 10U);
  EXPECT_EQ(status->memory, 60 * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE)));

  EXPECT_FALSE(ProcessStatus::parse(stat, ""));
  EXPECT_FALSE(ProcessStatus::parse("42 (sh) S 7", "900 100 40"));
  EXPECT_FALSE(ProcessStatus::parse("", ""));
}

TEST(Budget, LimitsJobsByMemoryAndByCores) {
  const Budget budget{.memory = 10 * kGiB, .cpus = 8};
  EXPECT_EQ(budget.jobs(3 * kGiB), 3U);
  EXPECT_EQ(budget.jobs(1 * kGiB), 8U);
  EXPECT_EQ(budget.jobs(64 * kGiB), 1U);
}

}  // namespace
}  // namespace slipway::sandbox

// Tests how forked pages, shared memory and work are counted, on hand-made readings.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/units.hpp"
#include "sandbox/memory/fork_families.hpp"
#include "sandbox/memory/shared_memory.hpp"
#include "sandbox/memory/victim.hpp"
#include "sandbox/memory/work_meter.hpp"

namespace slipway::sandbox {
namespace {

TEST(ForkFamilies, ChargeEachPageOnce) {
  struct Case {
    const char* name;
    std::vector<uint64_t> sizes;  // in MiB; the head comes first
    std::vector<uint64_t> proportional_sizes;
    std::vector<uint64_t> charges;
  };
  const std::vector<Case> cases{
      {"all is shared", {120, 120, 120}, {40, 40, 40}, {120, 0, 0}},
      {"all is copied", {120, 120, 120}, {120, 120, 120}, {120, 120, 120}},
      {"one fork has copied", {120, 120, 120}, {60, 120, 60}, {120, 96, 24}},
      {"the head has copied", {120, 120, 120}, {120, 60, 60}, {120, 60, 60}},
      {"a fork has grown", {120, 220}, {60, 160}, {120, 100}},
      {"only the forks share", {2, 100, 100}, {2, 50, 50}, {2, 50, 50}},
  };
  for (const Case& test : cases) {
    std::vector<PageShare> members;
    for (size_t i = 0; i < test.sizes.size(); ++i) {
      members.push_back({.is_head = i == 0,
                         .size = test.sizes[i] * kMiB,
                         .proportional_size = test.proportional_sizes[i] * kMiB});
    }
    std::vector<uint64_t> charges = divide_family_memory(members);
    for (uint64_t& charge : charges) charge = (charge + kMiB / 2) / kMiB;
    EXPECT_EQ(charges, test.charges) << test.name;
  }
}

std::string smaps_entry(const char* permissions, int inode, const char* name, int pss_kib, int swap_kib = 0) {
  return fmt::format(
      "7f00-7f80 {} 00000000 00:01 {}     {}\nSize:  100 kB\nPss:  {} kB\nPss_Dirty:  1 kB\nSwap:  {} kB\n"
      "VmFlags: rd wr \n",
      permissions, inode, name, pss_kib, swap_kib);
}

TEST(UnnamedObjects, CountOnceHoweverManyProcessesMapThem) {
  UnnamedObjects objects;
  EXPECT_FALSE(objects.add_mappings(smaps_entry("rw-p", 0, "[heap]", 90) + smaps_entry("rw-p", 0, "", 90) +
                                    smaps_entry("rw-s", 3, "/dev/shm/counted-by-its-mount", 90) +
                                    smaps_entry("rw-p", 4, "/memfd:private (deleted)", 90)));
  EXPECT_EQ(objects.total(), 0U);

  const std::string shared = smaps_entry("rw-s", 5, "/dev/zero (deleted)", 30, /*swap_kib=*/10);
  EXPECT_TRUE(objects.add_mappings(shared) && objects.add_mappings(shared));
  EXPECT_EQ(objects.total(), 70 * kKiB);

  objects.add_mappings(smaps_entry("rw-s", 6, "/memfd:heap (deleted)", 50));
  for (int i = 0; i < 2; ++i) objects.add_open_file("/memfd:heap (deleted)", 6, 200 * kKiB);
  EXPECT_EQ(objects.total(), 270 * kKiB);
}

TEST(WorkMeter, TellsWorkFromPolling) {
  struct Case {
    const char* name;
    int runnable_samples;  // of ten, in one second
    double cpu_share;
    uint64_t growth;  // in each sample, from a size of 1000
    bool works;
  };
  const std::vector<Case> cases{{"sleeps", 0, 0, 0, false},     {"polls", 2, 0.2, 0, false},
                                {"leaks", 0, 0, 1, false},      {"waits for a core", 10, 0.03, 0, true},
                                {"has threads", 0, 2, 0, true}, {"grows quickly", 0, 0, 100, true}};
  for (const Case& test : cases) {
    WorkMeter meter;
    meter.start({}, 0);
    bool has_worked = false;
    for (int sample = 1; sample <= 20; ++sample) {
      const double now = sample / 10.0;
      const double ticks = now * test.cpu_share * static_cast<double>(::sysconf(_SC_CLK_TCK));
      const ProcessStatus status{.state = sample % 10 < test.runnable_samples ? 'R' : 'S',
                                 .cpu_ticks = static_cast<uint64_t>(ticks)};
      // Every process grows from nothing in its first period.
      has_worked |= meter.add_sample(status, 1000 + sample * test.growth, now) && now > 1;
    }
    EXPECT_EQ(has_worked, test.works) << test.name;
  }
}

TEST(Victim, IsALargeRunningStepWithLittleToLose) {
  GovernedSteps steps;
  const auto add_step = [&](uint64_t memory, uint64_t cpu_ticks) {
    GovernedStep& step = steps.emplace_back();
    step.supervisor = 1;
    step.memory = memory;
    step.cpu_ticks = cpu_ticks;
    return &step;
  };
  GovernedStep* const old_step = add_step(500, 9000);
  GovernedStep* const young_step = add_step(500, 10);
  GovernedStep* const small_step = add_step(10, 1);
  for (GovernedStep* victim : {young_step, old_step, small_step}) {
    EXPECT_EQ(choose_victim(steps, /*memory_budget=*/1000), victim);
    victim->usage.oom = Usage::OutOfMemory{};
  }
  EXPECT_EQ(choose_victim(steps, /*memory_budget=*/1000), nullptr);
}

}  // namespace
}  // namespace slipway::sandbox

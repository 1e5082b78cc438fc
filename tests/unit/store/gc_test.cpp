#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "store/gc/collector.hpp"
#include "store/gc/eviction_order.hpp"
#include "store/gc/tuning.hpp"
#include "store/snapshot.hpp"

namespace slipway::store {
namespace {

struct StepSpec {
  std::string name;
  double seconds = 0;
  uint64_t size = 1000;
  int64_t days_unused = 0;
  std::string built_on;  // the name of another step, or empty
};

// Returns the one-letter names of the steps, in the order of their eviction.
std::string order_of_steps(const std::vector<StepSpec>& steps) {
  GcScan scan;
  for (const StepSpec& step : steps) {
    SharedData& content = scan.contents[Digest::of(step.name)];
    content.size = step.size;
    GcItem item{.category = GcCategory::Steps,
                .id = ItemId{RecordKind::Step, step.name},
                .data = {&content},
                .rebuild_seconds = step.seconds,
                .last_used = now() - step.days_unused * kNanosecondsPerDay};
    if (!step.built_on.empty()) item.dependencies.push_back({RecordKind::Step, step.built_on});
    scan.position_by_id[*item.id] = scan.items.size();
    scan.items.push_back(std::move(item));
  }

  std::string order;
  for (const size_t position : eviction_order(scan)) order += steps[position].name;
  return order;
}

TEST(EvictionOrder, StartsWithTheStepThatSavesTheLeastTime) {
  // A quicker step, a larger step and an older step each go first.
  EXPECT_EQ(order_of_steps({{"a", 20}, {"b", 10}, {"c", 30}}), "bac");
  EXPECT_EQ(order_of_steps({{"a", 10}, {.name = "b", .seconds = 20, .size = 5000}}), "ba");
  EXPECT_EQ(order_of_steps({{"a", 10}, {.name = "b", .seconds = 90, .days_unused = 9}}), "ba");
  EXPECT_EQ(order_of_steps({{"a", 10}, {.name = "b", .seconds = 110, .days_unused = 9}}), "ab");

  // Quick steps outlast the costly step that was built on them, even through a quick step in between.
  EXPECT_EQ(order_of_steps({{"a", 0.1},
                            {.name = "b", .seconds = 0.1, .built_on = "a"},
                            {.name = "c", .seconds = 600, .built_on = "b"},
                            {"d", 60}}),
            "dcba");
  // A tiny, quick step has a high worth, but is no reason to keep the step that it was built on.
  EXPECT_EQ(order_of_steps({{"a", 2}, {.name = "b", .seconds = 0.5, .size = 1, .built_on = "a"}, {"c", 60}}),
            "acb");
}

// Records a step that made a single file of 100 KiB.
void add_step(Store& store, char name, double seconds) {
  const std::string bytes(100 * kKiB, name);
  image::TreeEditor tree;
  tree.put(RootPath("/file"), image::make_node({.type = image::FileType::Regular,
                                                .size = bytes.size(),
                                                .content = store.contents().add(bytes)}));
  const StepResult result{.diff = store.diffs().save(tree.finish()), .created = now(), .seconds = seconds};
  store.index().put(RecordKind::Step, std::string(1, name), result.encode());
}

// The names of the recorded steps. Unlike Index::has(), for_each() pins nothing.
std::string recorded_steps(Store& store) {
  std::string names;
  store.index().for_each(RecordKind::Step, 0, [&](auto key, auto /*value*/, auto /*size*/) { names += key; });
  std::ranges::sort(names);
  return names;
}

TEST(CollectGarbage, EvictsUntilTheStoreFitsButSparesPinnedSteps) {
  const TempDir directory;
  {
    Store earlier_process(directory.path());
    add_step(earlier_process, 'a', 30);
    add_step(earlier_process, 'b', 10);
    add_step(earlier_process, 'c', 20);
  }
  Store store(directory.path());

  const GcResult usage = collect_garbage(store, {.budget = 0, .dry_run = true});
  EXPECT_EQ(usage.shares.at(0).kind, GcCategory::Steps);
  EXPECT_EQ(usage.shares.at(0).category, "steps");
  EXPECT_EQ(usage.shares.at(0).removed, 3U);
  EXPECT_EQ(recorded_steps(store), "abc");

  collect_garbage(store, {.budget = usage.before - 50 * kKiB});
  EXPECT_EQ(recorded_steps(store), "ac");
  const std::string evicted_file(100 * kKiB, 'b');
  EXPECT_FALSE(store.contents().has(Digest::of(evicted_file), evicted_file.size()));

  store.lease().pin(RecordKind::Step, "c");
  collect_garbage(store, {.budget = 0});
  EXPECT_EQ(recorded_steps(store), "c");
}

}  // namespace
}  // namespace slipway::store

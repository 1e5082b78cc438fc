#include "cluster/node_count.hpp"

#include <gtest/gtest.h>

#include <optional>

namespace slipway::cluster {
namespace {

using engine::CompileTimes;
using plan::SpreadHint;

const plan::Run kHinted{.spread_hint = SpreadHint::Spread};

unsigned nodes_for(const plan::Run& run, std::optional<CompileTimes> times,
                   std::optional<unsigned> flag = {}) {
  const engine::StepHistory history{.compiles = times, .is_of_same_instruction = true};
  const engine::Options options{.nodes = flag, .spreads_unhinted_steps = flag.has_value()};
  return count_nodes({{.run = run, .history = history}}, /*cpus=*/10, options,
                     {.most_nodes = 8, .seconds_per_node = 300});
}

TEST(NodeCount, ByDefaultComesFromTheRecordedCompileTimeOfAHintedStep) {
  EXPECT_EQ(nodes_for(kHinted, std::nullopt), 1U);
  EXPECT_EQ(nodes_for(kHinted, CompileTimes{.compiling = 1000, .longest = 10}), 3U);
  EXPECT_EQ(nodes_for(kHinted, CompileTimes{.saved = 10'000}), 3U);
  EXPECT_EQ(nodes_for(kHinted, CompileTimes{.compiling = 20'000, .longest = 10}), 8U);
  EXPECT_EQ(nodes_for({}, CompileTimes{.compiling = 20'000, .longest = 10}), 1U);
}

TEST(NodeCount, TheFlagAppliesWhereMoreNodesMayHelp) {
  EXPECT_EQ(nodes_for({}, std::nullopt, 16), 16U);
  EXPECT_EQ(nodes_for({}, CompileTimes{.compiling = 100, .longest = 40}, 16), 3U);
  EXPECT_EQ(nodes_for({}, CompileTimes{.compiling = 40, .longest = 40, .saved = 9000}, 16), 16U);
  EXPECT_EQ(nodes_for({}, CompileTimes{.serial = 100}, 16), 1U);
  EXPECT_EQ(nodes_for({.mounts = {{.what = plan::SshMount()}}}, std::nullopt, 16), 1U);
  EXPECT_EQ(nodes_for({.spread_hint = SpreadHint::NoSpread}, std::nullopt, 16), 1U);
}

}  // namespace
}  // namespace slipway::cluster

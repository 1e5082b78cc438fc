// Adds up the compile cache's statistics, formats them for the progress displays and for a build's summary,
// and converts them to and from JSON.

#include "events/compile_report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "base/terminal_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::events {
namespace {

using ReasonCounts = std::map<std::string, unsigned>;

// How many reasons of each kind a summary lists. More reasons would push the stages' table off the screen.
constexpr size_t kMaxListedReasons = 3;
// In terminal columns. A smaller limit would cut off the words that follow a long path.
constexpr size_t kMaxReasonWidth = 300;

struct CountedReason {
  std::string text;
  unsigned count = 0;
};

std::string count_with_noun(uint64_t count, std::string_view singular, std::string_view plural) {
  return fmt::format("{} {}", count, count == 1 ? singular : plural);
}

// Hits and misses are always given. Any other figure is left out if it is zero.
std::string all_compile_counts(const CompileStatistics& compiles) {
  std::vector<std::string> parts;
  parts.push_back(count_with_noun(compiles.hits, "hit", "hits"));
  parts.push_back(count_with_noun(compiles.misses, "miss", "misses"));
  if (compiles.uncached > 0) parts.push_back(fmt::format("{} not cached", compiles.uncached));

  const unsigned targets = compiles.target_hits + compiles.target_misses;
  if (targets > 0) {
    const std::string all_targets = count_with_noun(targets, "GPU target", "GPU targets");
    parts.push_back(fmt::format("{} of {} reused", compiles.target_hits, all_targets));
  }

  if (compiles.verified > 0) parts.push_back(count_with_noun(compiles.verified, "hit", "hits") + " verified");
  if (compiles.seconds_saved > 0) {
    parts.push_back(format_duration(compiles.seconds_saved) + " of compile time saved");
  }
  return join(parts, ", ");
}

// Reasons with equal counts stay in alphabetical order.
std::vector<CountedReason> commonest_first(const ReasonCounts& counts) {
  std::vector<CountedReason> reasons;
  reasons.reserve(counts.size());
  for (const auto& [text, count] : counts) reasons.push_back({.text = text, .count = count});
  std::ranges::stable_sort(reasons, std::greater(), &CountedReason::count);
  return reasons;
}

// A reason may hold a path that a step has chosen, with any bytes in it.
std::string reason_row(uint64_t count, const std::string& reason) {
  return fmt::format("{:>7}  {}\n", count, truncate_to_width(clean_text(printable(reason)), kMaxReasonWidth));
}

std::string reason_list(const std::string& heading, const ReasonCounts& counts) {
  if (counts.empty()) return "";

  const std::vector<CountedReason> reasons = commonest_first(counts);
  const size_t listed = std::min(reasons.size(), kMaxListedReasons);
  std::string text = heading + "\n";
  for (size_t i = 0; i < listed; ++i) text += reason_row(reasons[i].count, reasons[i].text);
  if (listed == reasons.size()) return text;

  uint64_t other_compiles = 0;
  for (size_t i = listed; i < reasons.size(); ++i) other_compiles += reasons[i].count;
  const std::string others = count_with_noun(reasons.size() - listed, "other reason", "other reasons");
  return text + reason_row(other_compiles, "(" + others + ")");
}

// Every time in the JSON progress is rounded in this way.
double to_whole_milliseconds(double seconds) {
  return std::round(seconds * kMillisecondsPerSecond) / kMillisecondsPerSecond;
}

std::map<std::string, NodeShare> node_shares_in(const Json& object) {
  std::map<std::string, NodeShare> shares;
  for (const auto& [node, share] : object_at(object, "nodes").items())
    shares[node] = {.compiles = share.value("compiles", 0U), .seconds = share.value("seconds", 0.0)};
  return shares;
}

}  // namespace

uint64_t compile_count(const CompileStatistics& compiles) {
  return uint64_t{compiles.hits} + compiles.misses + compiles.uncached;
}

void add_compiles(CompileStatistics& total, const CompileStatistics& part) {
  total.hits += part.hits;
  total.misses += part.misses;
  total.uncached += part.uncached;
  total.target_hits += part.target_hits;
  total.target_misses += part.target_misses;
  total.verified += part.verified;
  total.seconds_saved += part.seconds_saved;
  total.seconds_compiling += part.seconds_compiling;
  total.longest_compile = std::max(total.longest_compile, part.longest_compile);
  for (const auto& [node, share] : part.nodes) {
    total.nodes[node].compiles += share.compiles;
    total.nodes[node].seconds += share.seconds;
  }
  for (const auto& [reason, count] : part.miss_reasons) total.miss_reasons[reason] += count;
  for (const auto& [reason, count] : part.uncached_reasons) total.uncached_reasons[reason] += count;
}

std::string brief_compile_counts(const CompileStatistics& compiles) {
  const uint64_t count = compile_count(compiles);
  if (count == 0) return "";
  return fmt::format("{}, {} cached", count_with_noun(count, "compile", "compiles"), compiles.hits);
}

std::string step_compile_line(const CompileStatistics& compiles) {
  if (compile_count(compiles) == 0) return "";
  return "compile cache: " + all_compile_counts(compiles);
}

std::string compiles_by_node(const CompileStatistics& compiles) {
  std::vector<std::string> parts;
  for (const auto& [node, share] : compiles.nodes)
    parts.push_back(fmt::format("{} {}", clean_text(printable(node)), share.compiles));
  return parts.empty() ? "" : "compiled by node: " + join(parts, ", ");
}

std::string compile_summary(const CompileStatistics& compiles) {
  if (compile_count(compiles) == 0) return "";

  std::string text = "Compile cache: " + all_compile_counts(compiles) + "\n";
  text += reason_list("  Reasons for a miss:", compiles.miss_reasons);
  text += reason_list("  Reasons for not caching:", compiles.uncached_reasons);
  return text;
}

Json compiles_to_json(const CompileStatistics& compiles) {
  Json object{{"hits", compiles.hits},
              {"misses", compiles.misses},
              {"uncached", compiles.uncached},
              {"target_hits", compiles.target_hits},
              {"target_misses", compiles.target_misses},
              {"verified", compiles.verified},
              {"seconds_saved", to_whole_milliseconds(compiles.seconds_saved)},
              {"seconds_compiling", to_whole_milliseconds(compiles.seconds_compiling)},
              {"longest_compile", to_whole_milliseconds(compiles.longest_compile)},
              {"miss_reasons", compiles.miss_reasons},
              {"uncached_reasons", compiles.uncached_reasons}};
  for (const auto& [node, share] : compiles.nodes)
    object["nodes"][node] = {{"compiles", share.compiles}, {"seconds", to_whole_milliseconds(share.seconds)}};
  return object;
}

CompileStatistics compiles_of_event(const Json& event) {
  const Json& object = object_at(event, "compiles");
  if (object.is_null()) return {};

  return {.hits = object.value("hits", 0U),
          .misses = object.value("misses", 0U),
          .uncached = object.value("uncached", 0U),
          .target_hits = object.value("target_hits", 0U),
          .target_misses = object.value("target_misses", 0U),
          .verified = object.value("verified", 0U),
          .seconds_saved = object.value("seconds_saved", 0.0),
          .seconds_compiling = object.value("seconds_compiling", 0.0),
          .longest_compile = object.value("longest_compile", 0.0),
          .nodes = node_shares_in(object),
          .miss_reasons = object.value("miss_reasons", ReasonCounts()),
          .uncached_reasons = object.value("uncached_reasons", ReasonCounts())};
}

}  // namespace slipway::events

// Saves and loads a step's "history": the time and memory that a RUN used when it last ran.
//
// A history is saved under two keys. The key with the step's id, which does not depend on the step's
// position, still matches after the step has moved.
// The key with the step's number still matches after the step has been edited.
//
// The compile times are a separate record beside each of the two. A history ends with a list that has no
// length, so an earlier release would misread any field after that list.

#include "engine/schedule/step_history.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "base/encoding.hpp"

namespace slipway::engine {
namespace {

// A record holds times as whole milliseconds.
constexpr double kHistoryTicksPerSecond = 1000;

Digest history_key(const StepPlace& place, std::string_view step) {
  return KeyHasher("history")
      .add("project", place.project)
      .add("stage", place.stage)
      .add("step", step)
      .finish();
}

Digest history_key_by_id(const StepPlace& place) { return history_key(place, place.id); }

Digest history_key_by_number(const StepPlace& place) {
  return history_key(place, std::to_string(place.number));
}

Digest compile_times_key(const Digest& history) {
  return KeyHasher("compile times").add("history", history).finish();
}

std::string encode_compile_times(const std::optional<CompileTimes>& times) {
  Encoder out;
  out.boolean(times.has_value());
  if (!times) return out.bytes();
  for (const double seconds : {times->compiling, times->serial, times->longest, times->saved})
    out.number(std::llround(seconds * kHistoryTicksPerSecond));
  return out.bytes();
}

std::optional<CompileTimes> decode_compile_times(std::string_view record) {
  Decoder in(record);
  if (!in.boolean()) return std::nullopt;
  const auto read_seconds = [&] { return static_cast<double>(in.number()) / kHistoryTicksPerSecond; };
  return CompileTimes{.compiling = read_seconds(),
                      .serial = read_seconds(),
                      .longest = read_seconds(),
                      .saved = read_seconds()};
}

std::string encode_history(const StepHistory& history) {
  Encoder out;
  out.number(std::llround(history.seconds * kHistoryTicksPerSecond));
  out.number(std::llround(history.cpu_seconds * kHistoryTicksPerSecond));
  out.number(history.peak_memory);
  for (const auto& [program, peak] : history.peaks) out.text(program).number(peak);
  return out.bytes();
}

StepHistory decode_history(std::string_view record) {
  Decoder in(record);
  StepHistory history;
  history.seconds = static_cast<double>(in.number()) / kHistoryTicksPerSecond;
  history.cpu_seconds = static_cast<double>(in.number()) / kHistoryTicksPerSecond;
  history.peak_memory = in.number();
  while (!in.is_done()) {
    const std::string program(in.text());
    history.peaks[program] = in.number();
  }
  return history;
}

std::optional<StepHistory> load_history(store::Index& index, const Digest& key) {
  const std::optional<std::string> record = index.get(store::RecordKind::Usage, key.bytes());
  if (!record) return std::nullopt;
  StepHistory history = decode_history(*record);
  if (const auto times = index.get(store::RecordKind::Usage, compile_times_key(key).bytes()))
    history.compiles = decode_compile_times(*times);
  return history;
}

}  // namespace

CompileTimes CompileTimes::of(const events::CompileStatistics& figures, double seconds) {
  CompileTimes times{.longest = figures.longest_compile, .saved = figures.seconds_saved};
  // The nodes have compiled side by side.
  double busiest_node = figures.seconds_compiling;
  for (const auto& [node, share] : figures.nodes) {
    times.compiling += share.seconds;
    busiest_node = std::max(busiest_node, share.seconds);
  }
  times.compiling = std::max(times.compiling, busiest_node);
  times.serial = std::max(seconds - busiest_node, 0.0);
  return times;
}

StepHistory StepHistory::load(store::Store& store, const StepPlace& place) {
  if (std::optional<StepHistory> history = load_history(store.index(), history_key_by_id(place))) {
    history->is_of_same_instruction = true;
    return *history;
  }
  return load_history(store.index(), history_key_by_number(place)).value_or(StepHistory());
}

void StepHistory::add_run(const sandbox::Usage& usage, double run_seconds, Extent extent) {
  if (extent == Extent::Whole) {
    seconds = run_seconds;
    cpu_seconds = usage.ending.cpu_seconds;
    peak_memory = usage.peak;
    peaks = usage.peaks;
    return;
  }

  // A part of the work can show that the step needs more memory than was known, but never that it needs less.
  peak_memory = std::max(peak_memory, usage.peak);
  for (const auto& [program, peak] : usage.peaks) peaks[program] = std::max(peaks[program], peak);
}

void StepHistory::save(store::Store& store, const StepPlace& place) const {
  std::vector<store::Index::Record> records;
  for (const Digest& key : {history_key_by_id(place), history_key_by_number(place)}) {
    records.push_back({.key = std::string(key.bytes()), .value = encode_history(*this)});
    records.push_back(
        {.key = std::string(compile_times_key(key).bytes()), .value = encode_compile_times(compiles)});
  }
  store.index().put_all(store::RecordKind::Usage, records);
}

}  // namespace slipway::engine

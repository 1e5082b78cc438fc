// Saves and loads a step's "history": the time and memory that a RUN used when it last ran.
//
// A history is saved under two keys. The key with the step's id, which does not depend on the step's
// position, still matches after the step has moved.
// The key with the step's number still matches after the step has been edited.

#include "engine/schedule/step_history.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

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

}  // namespace

StepHistory StepHistory::load(store::Store& store, const StepPlace& place) {
  store::Index& index = store.index();
  if (const auto record = index.get(store::RecordKind::Usage, history_key_by_id(place).bytes())) {
    StepHistory history = decode_history(*record);
    history.is_of_same_instruction = true;
    return history;
  }
  if (const auto record = index.get(store::RecordKind::Usage, history_key_by_number(place).bytes())) {
    return decode_history(*record);
  }
  return {};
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
  const std::string value = encode_history(*this);
  const store::Index::Record by_id{.key = std::string(history_key_by_id(place).bytes()), .value = value};
  const store::Index::Record by_number{.key = std::string(history_key_by_number(place).bytes()),
                                       .value = value};
  store.index().put_all(store::RecordKind::Usage, {by_id, by_number});
}

}  // namespace slipway::engine

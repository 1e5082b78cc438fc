#include "engine/schedule/step_history.hpp"

#include <array>
#include <cmath>

namespace slipway::engine {
namespace {

std::array<Digest, 2> history_keys(const StepPlace& place) {
  const auto key = [&](const auto& what) {
    return KeyHasher("history")
        .add("project", place.project)
        .add("stage", place.stage)
        .add("step", what)
        .finish();
  };
  return {key(place.id), key(uint64_t{place.number})};
}

}  // namespace

StepHistory StepHistory::of(store::Store& store, const StepPlace& place) {
  for (const Digest& key : history_keys(place)) {
    const auto record = store.index().get(store::RecordKind::Usage, key.bytes());
    if (!record) continue;
    store::Decoder in(*record);
    StepHistory history{static_cast<double>(in.number()) / 1000, static_cast<double>(in.number()) / 1000,
                        in.number()};
    history.is_of_this_text = key == history_keys(place)[0];
    while (!in.is_done()) {
      const std::string name(in.text());
      history.peaks[name] = in.number();
    }
    return history;
  }
  return {};
}

void StepHistory::save(store::Store& store, const StepPlace& place) const {
  store::Encoder out;
  out.number(std::llround(seconds * 1000)).number(std::llround(cpu_seconds * 1000)).number(peak_memory);
  for (const auto& [name, peak] : peaks) out.text(name).number(peak);
  std::vector<store::Index::Record> records;
  for (const Digest& key : history_keys(place)) records.push_back({std::string(key.bytes()), out.bytes()});
  store.index().put_all(store::RecordKind::Usage, records);
}

StepPlace place_of(const std::string& project, const plan::Stage& stage, size_t number) {
  return {project, stage.name, number, stage.steps.size(), stage.steps[number].title, stage.steps[number].id};
}

}  // namespace slipway::engine

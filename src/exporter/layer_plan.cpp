#include "exporter/layer_plan.hpp"

#include <algorithm>
#include <map>

#include "base/units.hpp"

namespace slipway::exporter {
namespace {

constexpr size_t kSharedLayers = 16;

// Some tools write no history, or one that does not match their layers.
void match_layers(std::vector<image::HistoryEntry>& history, size_t layers, const std::string& created) {
  for (image::HistoryEntry& entry : history) {
    if (layers == 0) entry.empty_layer = true;
    if (!entry.empty_layer) --layers;
  }
  history.insert(history.end(), layers, {.created = created});
}

}  // namespace

std::vector<StepRange> plan_layers(const std::vector<store::SnapshotPtr>& chain) {
  std::vector<size_t> steps;
  for (size_t i = 1; i < chain.size(); ++i) {
    if (!chain[i]->step().diff.empty) steps.push_back(i);
  }
  const size_t in_base = chain[0]->image() ? chain[0]->image()->layers.size() : 0;
  const size_t room = kMostLayers - std::min(in_base, kMostLayers - 1);
  const size_t shared = steps.size() <= room ? 0 : std::min(room, kSharedLayers);
  const size_t alone = std::min(steps.size(), room) - shared;

  std::vector<StepRange> layers;
  layers.reserve(alone + shared);
  for (size_t i = 0; i < alone; ++i) layers.push_back({steps[i], steps[i]});
  const auto boundary = [&](size_t layer) { return alone + (steps.size() - alone) * layer / shared; };
  for (size_t i = 0; i < shared; ++i) layers.push_back({steps[boundary(i)], steps[boundary(i + 1) - 1]});
  return layers;
}

void complete_history(image::Config& config, const std::vector<store::SnapshotPtr>& chain,
                      const std::vector<size_t>& history_of_step, const std::vector<LayerOrigin>& layers,
                      std::optional<int64_t> fixed_time) {
  const image::Config base = chain[0]->image() ? chain[0]->image()->config : image::Config();
  const size_t inherited = std::min(base.history.size(), config.history.size());
  std::vector<image::HistoryEntry> history(config.history.begin(),
                                           config.history.begin() + static_cast<ptrdiff_t>(inherited));
  match_layers(history, base.diff_ids.size(), base.created);

  std::map<size_t, size_t> layers_of_entry;
  for (const LayerOrigin& layer : layers) {
    if (layer.step > 0) ++layers_of_entry[history_of_step.at(layer.step - 1)];
  }
  std::map<size_t, int64_t> time_of_entry;
  int64_t latest = 0;
  for (size_t i = 1; i < chain.size(); ++i) {
    latest = std::max(latest, chain[i]->step().created);
    time_of_entry[history_of_step.at(i - 1)] = latest;
  }

  // An instruction that runs nothing takes the time of the one before.
  std::string time = base.created.empty() || fixed_time ? format_time(fixed_time.value_or(0)) : base.created;
  for (size_t i = inherited; i < config.history.size(); ++i) {
    if (!fixed_time && time_of_entry.contains(i)) time = format_time(time_of_entry[i]);
    image::HistoryEntry entry = config.history[i];
    entry.created = time;
    entry.empty_layer = layers_of_entry[i] == 0;
    history.insert(history.end(), std::max<size_t>(layers_of_entry[i], 1), entry);
  }
  for (const LayerOrigin& layer : layers) {
    if (layer.step == 0) history.push_back({.created = time, .created_by = "slipway: " + layer.name});
  }
  config.history = std::move(history);
  config.created = time;
}

}  // namespace slipway::exporter

// Rewrites the history in an image's config (what `docker history` shows), so that its entries match the
// image's layers and have reproducible times. Throughout, `chain` holds the base image and then the result of
// each build step, and history_of_step[i] is the position in the history of the step chain[i + 1].

#include "exporter/history.hpp"

#include <algorithm>
#include <map>

#include "base/units.hpp"

namespace slipway::exporter {
namespace {

using History = std::vector<image::HistoryEntry>;

// Maps a position in the history to the number of layers that the instruction there produced.
std::map<size_t, size_t> count_layers_by_entry(const std::vector<LayerOrigin>& new_layers,
                                               const std::vector<size_t>& history_of_step) {
  std::map<size_t, size_t> layer_counts;
  for (const LayerOrigin& layer : new_layers) {
    if (!layer.step) continue;
    // The chain starts with the base, but history_of_step starts with the first step.
    const size_t position = history_of_step.at(*layer.step - 1);
    ++layer_counts[position];
  }
  return layer_counts;
}

// Maps a position in the history to the time at which the instruction there ran.
// A cached step can be older than the step before it, but the times in the history never go backwards.
std::map<size_t, int64_t> step_times_by_entry(const std::vector<store::SnapshotPtr>& chain,
                                              const std::vector<size_t>& history_of_step) {
  std::map<size_t, int64_t> times;
  int64_t latest_time = 0;
  for (size_t step = 1; step < chain.size(); ++step) {
    latest_time = std::max(latest_time, chain[step]->step().created);
    // The step that slimming adds has no time of its own.
    if (latest_time > 0) times[history_of_step.at(step - 1)] = latest_time;
  }
  return times;
}

bool has_package_layers(const std::vector<LayerOrigin>& layers) {
  return std::ranges::any_of(layers, [](const LayerOrigin& layer) { return !layer.step; });
}

// The time for the instructions that come before the first step.
std::string initial_time(const image::Config& base_config, std::optional<int64_t> source_date) {
  if (source_date) return format_time(*source_date);
  if (!base_config.created.empty()) return base_config.created;
  return format_time(0);
}

}  // namespace

void repair_base_history(History& history, const image::Config& base_config) {
  size_t unmatched_layers = base_config.diff_ids.size();
  for (image::HistoryEntry& entry : history) {
    if (unmatched_layers == 0) entry.empty_layer = true;
    if (!entry.empty_layer) --unmatched_layers;
  }

  const image::HistoryEntry placeholder{.created = base_config.created};
  history.insert(history.end(), unmatched_layers, placeholder);
}

void complete_history(image::Config& config, const std::vector<store::SnapshotPtr>& chain,
                      const std::vector<size_t>& history_of_step, const std::vector<LayerOrigin>& new_layers,
                      std::optional<int64_t> source_date) {
  image::Config base_config;
  if (chain.front()->image()) base_config = chain.front()->image()->config;

  // The base image's entries keep their times.
  const size_t inherited_count = std::min(base_config.history.size(), config.history.size());
  History history(config.history.begin(), config.history.begin() + static_cast<ptrdiff_t>(inherited_count));
  repair_base_history(history, base_config);

  // An instruction that ran no step, such as ENV, takes the time of the previous instruction.
  std::map<size_t, size_t> layer_counts = count_layers_by_entry(new_layers, history_of_step);
  std::map<size_t, int64_t> step_times;
  if (!source_date && !has_package_layers(new_layers))
    step_times = step_times_by_entry(chain, history_of_step);
  std::string current_time = initial_time(base_config, source_date);
  for (size_t position = inherited_count; position < config.history.size(); ++position) {
    if (step_times.contains(position)) current_time = format_time(step_times.at(position));
    const size_t layer_count = layer_counts[position];

    image::HistoryEntry entry = config.history[position];
    entry.created = current_time;
    entry.empty_layer = layer_count == 0;

    // If a step was split into several layers, its entry is repeated for each layer.
    const size_t copies = std::max<size_t>(layer_count, 1);
    history.insert(history.end(), copies, entry);
  }

  // With `--layers packages`, a layer holds packages and belongs to no instruction, so it
  // gets an extra entry.
  for (const LayerOrigin& layer : new_layers) {
    if (layer.step) continue;
    history.push_back({.created = current_time, .created_by = "slipway: " + layer.description});
  }

  config.history = std::move(history);
  config.created = current_time;
}

}  // namespace slipway::exporter

// Assigns build steps to image layers. Each step that changed files gets its own layer, unless the image
// would have too many layers, in which case the last steps share layers. `chain` holds the snapshots (states
// of the file system) of a build: the base image, then the result of each step.

#include "exporter/layer_plan.hpp"

#include <algorithm>

namespace slipway::exporter {
namespace {

// The number of layers that the late steps share when there are too many steps.
// A higher number makes the shared layers smaller, but leaves fewer steps with a layer of their own.
constexpr size_t kSharedStepLayers = 16;

// Returns positions in `chain`.
std::vector<size_t> steps_that_changed_files(const std::vector<store::SnapshotPtr>& chain) {
  std::vector<size_t> steps;
  for (size_t step = 1; step < chain.size(); ++step) {
    if (!chain[step]->step().diff.empty) steps.push_back(step);
  }
  return steps;
}

}  // namespace

size_t base_layer_count(const store::Snapshot& snapshot) {
  if (!snapshot.image()) return 0;
  return snapshot.image()->layers.size();
}

size_t available_layer_count(const store::Snapshot& snapshot, size_t max_total) {
  const size_t base_layers = base_layer_count(snapshot);
  if (base_layers >= max_total) return 1;
  return max_total - base_layers;
}

std::vector<StepRange> plan_step_layers(const std::vector<store::SnapshotPtr>& chain) {
  const std::vector<size_t> steps = steps_that_changed_files(chain);
  const size_t available_layers = available_layer_count(*chain.front(), kMaxLayersByStep);
  const size_t total_layers = std::min(steps.size(), available_layers);

  size_t shared_layers = 0;
  if (steps.size() > available_layers) shared_layers = std::min(available_layers, kSharedStepLayers);
  const size_t single_step_layers = total_layers - shared_layers;

  std::vector<StepRange> plan;
  plan.reserve(total_layers);
  for (size_t i = 0; i < single_step_layers; ++i) plan.push_back({.first = steps[i], .last = steps[i]});

  // Spread the remaining steps evenly over the shared layers.
  const size_t remaining_steps = steps.size() - single_step_layers;
  for (size_t layer = 0; layer < shared_layers; ++layer) {
    const size_t begin = single_step_layers + remaining_steps * layer / shared_layers;
    const size_t end = single_step_layers + remaining_steps * (layer + 1) / shared_layers;
    plan.push_back({.first = steps[begin], .last = steps[end - 1]});
  }
  return plan;
}

}  // namespace slipway::exporter

// Gathers the build context files and the downloads of ADD that a build's steps read.
// These files are then sent to workers, the Slipway processes that build stages on other machines.

#include "cluster/spec_inputs.hpp"

#include <variant>

#include "base/error.hpp"
#include "engine/inputs/context_reading.hpp"

namespace slipway::cluster {
namespace {

// StepInput::load is lazy. This function loads the files at once, so that any error is thrown here.
engine::StepInput preloaded(engine::StepInput input) {
  input.load = [selection = input.load()] { return selection; };
  return input;
}

// A worker gets the files of stages and images from the build cache that all machines share.
void add_context_files(const engine::BuildSources& sources, const plan::Graph& graph,
                       InputsByRequest& inputs) {
  for (const engine::ContextRequest& request : engine::context_requests(graph)) {
    try {
      engine::StepInput& input = inputs[engine::digest_of(request.context.name, request.files)];
      input.load = [selection = sources.select(request.context, request.files)] { return selection; };
    } catch (Error& error) {
      error.locate(request.place);
      throw;
    }
  }
}

// Fetches from the addresses of `step`, and files each result under the address that a worker will ask for.
void add_downloads(const engine::BuildSources& sources, const plan::Step& step,
                   const plan::Step& workers_step, InputsByRequest& inputs) {
  const auto* copy = std::get_if<plan::Copy>(&step.action);
  if (copy == nullptr) return;
  try {
    for (size_t i = 0; i < copy->inputs.size(); ++i) {
      const plan::Input& workers_input = std::get<plan::Copy>(workers_step.action).inputs.at(i);
      if (const auto* url = std::get_if<plan::UrlInput>(&copy->inputs[i])) {
        inputs[engine::digest_of(std::get<plan::UrlInput>(workers_input))] = preloaded(sources.fetch(*url));
      } else if (const auto* git = std::get_if<plan::GitInput>(&copy->inputs[i])) {
        inputs[engine::digest_of(std::get<plan::GitInput>(workers_input))] = preloaded(sources.fetch(*git));
      }
    }
  } catch (Error& error) {
    error.locate(step.place);
    throw;
  }
}

}  // namespace

InputsByRequest collect_inputs(const engine::BuildSources& sources, const plan::Graph& graph,
                               const plan::Graph& worker_graph) {
  // Local files come first, so that a missing file is reported before any download starts.
  InputsByRequest inputs;
  add_context_files(sources, graph, inputs);

  for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
    const std::vector<plan::Step>& steps = graph.stages[stage].steps;
    for (size_t step = 0; step < steps.size(); ++step) {
      add_downloads(sources, steps[step], worker_graph.stages.at(stage).steps.at(step), inputs);
    }
  }
  return inputs;
}

}  // namespace slipway::cluster

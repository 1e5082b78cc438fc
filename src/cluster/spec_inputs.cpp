// Walks a build's steps, and gathers the build context files and the downloads of ADD that the steps read.
// These files are then sent to workers, the Slipway processes that build stages on other machines.

#include "cluster/spec_inputs.hpp"

#include <utility>
#include <variant>

#include "base/error.hpp"
#include "base/root_path.hpp"
#include "engine/inputs/selection.hpp"

namespace slipway::cluster {
namespace {

// StepInput::load is lazy. This function loads the files at once, so that any error is thrown here.
engine::StepInput preloaded(engine::StepInput input) {
  input.load = [selection = input.load()] { return selection; };
  return input;
}

class InputCollector {
 public:
  explicit InputCollector(const engine::BuildSources& sources) : sources_(sources) {}

  void add_stage(const plan::Stage& stage) {
    // FROM may name a context, and then the stage starts with all of the context's files.
    add_context_files(stage.base, engine::request_of(RootPath()));

    for (const plan::Step& step : stage.steps) {
      try {
        if (const auto* copy = std::get_if<plan::Copy>(&step.action)) add_copy(*copy);
        if (const auto* run = std::get_if<plan::Run>(&step.action)) add_mounts(*run);
      } catch (Error& error) {
        error.locate(step.place);
        throw;
      }
    }
  }

  InputsByRequest take_inputs() { return std::move(inputs_); }

 private:
  void add_copy(const plan::Copy& copy) {
    // Local files come first, so that a missing file is reported before any download starts.
    for (const plan::Input& input : copy.inputs) {
      if (const auto* path = std::get_if<plan::PathInput>(&input)) {
        add_context_files(copy.from, engine::request_of(copy, *path));
      }
    }
    for (const plan::Input& input : copy.inputs) {
      if (const auto* url = std::get_if<plan::UrlInput>(&input)) {
        inputs_[engine::digest_of(*url)] = preloaded(sources_.fetch(*url));
      } else if (const auto* git = std::get_if<plan::GitInput>(&input)) {
        inputs_[engine::digest_of(*git)] = preloaded(sources_.fetch(*git));
      }
    }
  }

  void add_mounts(const plan::Run& run) {
    for (const plan::Mount& mount : run.mounts) {
      if (const auto* bind = std::get_if<plan::BindMount>(&mount.what)) {
        add_context_files(bind->from, engine::request_of(bind->source));
      } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount.what)) {
        add_context_files(cache->from, engine::request_of(cache->source));
      }
    }
  }

  // Other kinds of source are skipped. A worker gets the files of stages and images from the build cache that
  // all machines share.
  void add_context_files(const plan::Source& source, const engine::FileRequest& request) {
    if (source.kind != plan::Source::Kind::Context) return;
    engine::StepInput& input = inputs_[engine::digest_of(source.name, request)];
    input.load = [selection = sources_.select(source, request)] { return selection; };
  }

  const engine::BuildSources& sources_;
  InputsByRequest inputs_;
};

}  // namespace

InputsByRequest collect_inputs(const engine::BuildSources& sources, const plan::Graph& graph) {
  InputCollector collector(sources);
  for (const plan::Stage& stage : graph.stages) collector.add_stage(stage);
  return collector.take_inputs();
}

}  // namespace slipway::cluster

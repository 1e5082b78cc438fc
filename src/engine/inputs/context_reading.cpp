// Lists what a build reads from its contexts, and reads those files as one consistent version.
//
// Reading many files takes time, and a file may change meanwhile. So the files are read in "passes". A pass
// is valid if no file that the pass saw is newer than the start of the pass, which is the usual case.
// Otherwise, two passes in a row must agree: each file then had that state at the moment between the two
// passes.

#include "engine/inputs/context_reading.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::engine {
namespace {

// More passes outlast a longer burst of edits, but delay the error for a file that never stops changing.
constexpr int kMostPasses = 4;

void add_step_requests(const plan::Step& step, std::vector<ContextRequest>& requests) {
  if (const auto* copy = std::get_if<plan::Copy>(&step.action)) {
    for (const plan::Input& input : copy->inputs) {
      const auto* path = std::get_if<plan::PathInput>(&input);
      if (path != nullptr) requests.push_back({copy->from, request_of(*copy, *path), step.place});
    }
  } else if (const auto* run = std::get_if<plan::Run>(&step.action)) {
    for (const plan::Mount& mount : run->mounts) {
      if (const auto* bind = std::get_if<plan::BindMount>(&mount.what)) {
        requests.push_back({bind->from, request_of(bind->source), step.place});
      } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount.what)) {
        requests.push_back({cache->from, request_of(cache->source), step.place});
      }
    }
  }
}

Digest key_of_request(const ContextRequest& request) {
  return digest_of(request.context.name, request.files);
}

ContextResults read_pass(const std::vector<ContextRequest>& requests, const ContextLookup& context_of) {
  ContextResults results;
  for (const ContextRequest& request : requests) {
    ContextResult& result = results[key_of_request(request)];
    try {
      result.selection = select(context_of(request.context), request.files);
    } catch (const std::exception& exception) {
      result.failure = to_error(exception);
      if (result.failure->fault() == Fault::Interrupted) throw;
    }
  }
  return results;
}

// The first path at which two trees differ. A directory's own time is ignored, because an ignored file
// changes that time too.
std::optional<std::string> first_changed_path(const image::NodePtr& before, const image::NodePtr& after,
                                              const std::string& path) {
  if (!before || !after) return path;
  image::FileInfo old_info = before->info;
  if (before->is_directory()) old_info.mtime = after->info.mtime;
  if (old_info != after->info) return path;

  std::optional<std::string> changed;
  const auto compare = [&](const std::string& name, const auto& old_child, const auto& new_child) {
    if (!changed) changed = first_changed_path(old_child, new_child, (fs::path(path) / name).string());
  };
  before->children.for_each_change(after->children, compare);
  return changed;
}

// Names a file in which two results of a request differ.
std::optional<std::string> first_changed_file(const ContextResult& before, const ContextResult& after,
                                              const std::string& pattern) {
  if (before.failure && after.failure) return std::nullopt;
  if (before.failure || after.failure) return pattern;

  const size_t common_count = std::min(before.selection.size(), after.selection.size());
  for (size_t i = 0; i < common_count; ++i) {
    const SelectedFile& old_file = before.selection[i];
    const SelectedFile& new_file = after.selection[i];
    if (old_file.name != new_file.name) return std::min(old_file.name, new_file.name);
    if (auto path = first_changed_path(old_file.node, new_file.node, new_file.name)) return path;
  }
  if (before.selection.size() > common_count) return before.selection[common_count].name;
  if (after.selection.size() > common_count) return after.selection[common_count].name;
  return std::nullopt;
}

// The error to report if the two passes disagree.
std::optional<Error> find_disagreement(const std::vector<ContextRequest>& requests,
                                       const ContextResults& before, const ContextResults& after) {
  for (const ContextRequest& request : requests) {
    const Digest key = key_of_request(request);
    const auto file = first_changed_file(before.at(key), after.at(key), request.files.pattern);
    if (file) return changing_file_error(*file).at(request.place);
  }
  return std::nullopt;
}

bool has_failed_request(const ContextResults& results) {
  return std::ranges::any_of(results, [](const auto& entry) { return entry.second.failure.has_value(); });
}

}  // namespace

std::vector<ContextRequest> context_requests(const plan::Graph& graph) {
  std::vector<ContextRequest> candidates;
  for (const plan::Stage& stage : graph.stages) {
    // FROM may name a context, and then the stage starts with all of the context's files.
    candidates.push_back({stage.base, request_of(RootPath()), stage.place});
    for (const plan::Step& step : stage.steps) add_step_requests(step, candidates);
  }

  std::vector<ContextRequest> requests;
  std::set<Digest> keys;
  for (ContextRequest& request : candidates) {
    if (request.context.kind != plan::Source::Kind::Context) continue;
    if (keys.insert(key_of_request(request)).second) requests.push_back(std::move(request));
  }
  return requests;
}

ContextResults read_one_version(const std::vector<ContextRequest>& requests,
                                const ContextLookup& context_of) {
  std::set<FileSource*> contexts;
  for (const ContextRequest& request : requests) contexts.insert(&context_of(request.context));

  std::optional<ContextResults> previous;
  for (int pass = 1;; ++pass) {
    for (FileSource* context : contexts) context->start_pass();
    ContextResults results = read_pass(requests, context_of);

    // A file that vanishes during a pass makes a request fail, so a failure must be confirmed too.
    const bool is_in_doubt =
        has_failed_request(results) || std::ranges::any_of(contexts, &FileSource::may_have_changed_in_pass);
    if (!is_in_doubt) return results;

    if (previous) {
      const std::optional<Error> disagreement = find_disagreement(requests, *previous, results);
      if (!disagreement) return results;
      if (pass == kMostPasses) throw Error(*disagreement);
    }
    previous = std::move(results);
  }
}

}  // namespace slipway::engine

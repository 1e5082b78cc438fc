// Computes the "signature" of each step, a hash of the instructions up to and including the step, and decides
// which step of the present build a RUN of an earlier build has become.

#include "engine/schedule/step_finder.hpp"

#include <algorithm>
#include <compare>
#include <string_view>
#include <variant>

#include "base/text.hpp"

namespace slipway::engine {

// How much a step resembles a RUN of an earlier build. An earlier field outweighs all later fields.
struct Resemblance {
  bool has_same_signature = false;
  bool is_unedited = false;
  size_t common_words = 0;
  bool has_same_base = false;
  bool follows_same_step = false;
  bool has_same_stage_name = false;

  auto operator<=>(const Resemblance&) const = default;
};

namespace {

// The planner calls an unnamed stage "stage-N".
bool is_unnamed_stage(std::string_view name) {
  return consume_prefix(name, "stage-") && parse_number<size_t>(name).has_value();
}

void add_copy_to_signature(const plan::Copy& copy, KeyHasher& hash) {
  hash.add("destination", copy.destination.str());
  for (const plan::Input& input : copy.inputs) {
    if (const auto* path = std::get_if<plan::PathInput>(&input)) {
      hash.add("path", path->pattern);
    } else if (const auto* heredoc = std::get_if<plan::InlineInput>(&input)) {
      hash.add("heredoc", heredoc->content);
    } else if (const auto* url = std::get_if<plan::UrlInput>(&input)) {
      hash.add("url", url->url);
    } else {
      const auto& git = std::get<plan::GitInput>(input);
      hash.add("remote", git.remote).add("ref", git.ref);
    }
  }
}

void add_run_to_signature(const plan::Run& run, KeyHasher& hash) {
  hash.add_all("args", run.args).add_all("env", run.env);
  hash.add("directory", run.directory.str()).add("user", run.user);
  for (const plan::Mount& mount : run.mounts) {
    hash.add("mount", mount.target.str());
    if (const auto* bind = std::get_if<plan::BindMount>(&mount.what)) hash.add("bind", bind->source.str());
    if (const auto* script = std::get_if<plan::ScriptMount>(&mount.what)) hash.add("script", script->content);
  }
}

// The title is the instruction as written. The other fields add what variables and heredocs have put into it.
Digest signature_after(const Digest& before, const plan::Step& step, const plan::Graph& graph) {
  KeyHasher hash("signature");
  hash.add("before", before).add("title", step.title);
  for (const plan::Source& source : plan::sources_of(step)) {
    hash.add("source", source.name);
    if (source.kind == plan::Source::Kind::Stage) hash.add("stage", graph.stages[source.stage].name);
  }
  if (const auto* run = std::get_if<plan::Run>(&step.action)) add_run_to_signature(*run, hash);
  if (const auto* copy = std::get_if<plan::Copy>(&step.action)) add_copy_to_signature(*copy, hash);
  return hash.finish();
}

std::string title_before(const plan::Stage& stage, size_t number) {
  if (number == 0) return "";
  return stage.steps[number - 1].title;
}

// Whether a step may be the RUN at `old`, given that the RUN's stage cannot be found by its name.
bool is_plausible(const Resemblance& resemblance, const StepPlace& old, const plan::Stage& stage) {
  if (resemblance.has_same_signature) return true;

  if (is_unnamed_stage(old.stage) && is_unnamed_stage(stage.name)) {
    const bool shares_most_words = resemblance.common_words * 2 > split(old.id, ' ').size();
    return resemblance.is_unedited || resemblance.has_same_stage_name || shares_most_words;
  }
  // The stage may have gained, lost or changed its name. A name that was in use already is another stage's.
  const bool was_name_in_use = old.surroundings && old.surroundings->stage_names.contains(stage.name);
  return resemblance.is_unedited && !was_name_in_use;
}

}  // namespace

struct StepFinder::Match {
  Digest signature;  // of the step in the present build
  Resemblance resemblance;
};

StepFinder::StepFinder(const plan::Graph& graph, const Options& options)
    : graph_(graph), project_(options.project), stage_names_(options.stage_names) {
  for (const plan::Stage& stage : graph.stages) {
    if (!is_unnamed_stage(stage.name)) stage_names_.insert(stage.name);
    facts_.push_back(facts_for(stage));
  }
}

// The facts of the earlier stages must be known.
StepFinder::StageFacts StepFinder::facts_for(const plan::Stage& stage) const {
  StageFacts facts{.root = stage.base.name, .base = stage.base.name, .end = Digest::of(stage.base.name)};
  if (stage.base.kind == plan::Source::Kind::Stage) {
    const StageFacts& parent = facts_[stage.base.stage];
    facts = {.root = parent.root, .base = parent.root, .end = parent.end};
    const std::string& parent_name = graph_.stages[stage.base.stage].name;
    if (!is_unnamed_stage(parent_name)) facts.base += "\n" + parent_name;
  }
  for (const plan::Step& step : stage.steps) {
    facts.end = signature_after(facts.end, step, graph_);
    facts.signatures.push_back(facts.end);
  }
  return facts;
}

const StepFinder::StageFacts& StepFinder::facts_of(const plan::Stage& stage) const {
  return facts_[&stage - graph_.stages.data()];
}

StepPlace StepFinder::place_of(const plan::Stage& stage, size_t number) const {
  StepPlace place = engine::place_of(project_, stage, number);
  const StageFacts& facts = facts_of(stage);
  place.surroundings = StepSurroundings{.signature = facts.signatures[number],
                                        .base = facts.base,
                                        .previous_title = title_before(stage, number),
                                        .stage_names = stage_names_};
  return place;
}

bool StepFinder::is_same_step(const StepPlace& old, const plan::Stage& stage, size_t number) const {
  if (old.project != project_) return false;
  const Digest& signature = facts_of(stage).signatures[number];
  if (old.surroundings && old.surroundings->signature == signature) return true;

  // Comparing signatures, and not positions, lets every twin of the matching step find the RUN.
  const std::optional<Match> match = match_in_graph(old);
  return match && match->signature == signature;
}

// The RUN of `stage` that is most like the RUN at `old`.
std::optional<StepFinder::Match> StepFinder::match_in_stage(const StepPlace& old,
                                                            const plan::Stage& stage) const {
  const StageFacts& facts = facts_of(stage);
  if (old.surroundings && std::ranges::count(facts.signatures, old.surroundings->signature) > 0) {
    return Match{.signature = old.surroundings->signature, .resemblance = {.has_same_signature = true}};
  }

  const size_t number = match_step(old, stage);
  if (number >= stage.steps.size()) return std::nullopt;
  const plan::Step& step = stage.steps[number];
  if (!std::holds_alternative<plan::Run>(step.action)) return std::nullopt;

  Resemblance resemblance{.is_unedited = step.title == old.title,
                          .common_words = count_common_words(old.id, step.id),
                          .has_same_stage_name = stage.name == old.stage};
  if (old.surroundings) {
    resemblance.has_same_base = facts.base == old.surroundings->base;
    resemblance.follows_same_step = title_before(stage, number) == old.surroundings->previous_title;
  }
  return Match{.signature = facts.signatures[number], .resemblance = resemblance};
}

std::optional<StepFinder::Match> StepFinder::match_in_graph(const StepPlace& old) const {
  if (stage_names_.contains(old.stage)) {
    // The graph lacks the stages that this build's target does not need.
    const auto stage = std::ranges::find(graph_.stages, old.stage, &plan::Stage::name);
    if (stage == graph_.stages.end()) return std::nullopt;
    return match_in_stage(old, *stage);
  }

  std::optional<Match> best;
  for (const plan::Stage& stage : graph_.stages) {
    const std::optional<Match> match = match_in_stage(old, stage);
    if (!match || !is_plausible(match->resemblance, old, stage)) continue;
    if (!best || match->resemblance > best->resemblance) best = match;
  }
  return best;
}

}  // namespace slipway::engine

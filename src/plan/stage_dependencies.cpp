// Works out which stages of a Dockerfile the build's targets need, by following FROM, COPY --from and mounts
// from the last stage to the first. Resolves each name to a stage, an image or a named context (a source
// given with --build-context), and explains cycles and uses of a later stage.

#include "plan/stage_dependencies.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"

namespace slipway::plan {
namespace {

// If a mount repeats the "from" option, the last value wins.
std::string source_name_of(const dockerfile::MountFields& mount) {
  std::string name;
  for (const dockerfile::MountField& field : mount) {
    if (field.key == "from") name = field.value.value_or("");
  }
  return name;
}

// The names in the --from flag of a COPY, or in the mounts of a RUN.
std::vector<std::string> source_names_of(const dockerfile::Instruction& instruction) {
  std::vector<std::string> names;
  if (const auto* copy = std::get_if<dockerfile::Copy>(&instruction.action)) names.push_back(copy->from);
  if (const auto* run = std::get_if<dockerfile::Run>(&instruction.action)) {
    for (const dockerfile::MountFields& mount : run->mounts) names.push_back(source_name_of(mount));
  }
  std::erase(names, "");
  return names;
}

// The result points into `resolved`.
SourceWithConfig to_source(const ResolvedSource& resolved) {
  if (!resolved.config) return {.source = {.kind = Source::Kind::Context, .name = resolved.id}};
  return {.source = {.kind = Source::Kind::Image, .name = resolved.id}, .config = &*resolved.config};
}

std::string resolver_cache_key(const std::string& name, const image::Platform& platform) {
  return platform.str() + ' ' + name;
}

// A name that is no stage is taken for an image, so a misspelt stage name shows up as a missing image.
// Returns a remedy for that case, or empty text if no stage has a similar name.
std::string stage_name_hint(const std::string& image_name, const StageNames& names) {
  const std::string suggestion = suggest(image_name, names.sorted_names(), "");
  if (suggestion.empty()) return "";
  if (names.contains(image_name)) return "a stage of that name must be defined above the FROM that uses it";
  return "no stage has that name either: " + suggestion;
}

}  // namespace

StageDependencies::StageDependencies(Scope& globals, Resolver* resolver)
    : globals_(globals),
      state_(globals.state()),
      parsed_stages_(state_.file.stages),
      resolver_(resolver),
      names_(state_.file),
      stages_(parsed_stages_.size()) {
  for (StageInfo& info : stages_) info.is_needed = resolver == nullptr;
  mark_targets();

  for (size_t remaining = stages_.size(); remaining > 0; --remaining) {
    const size_t stage = remaining - 1;
    if (stages_[stage].is_needed) analyze_stage(stage);
  }
  inherit_platforms();
}

void StageDependencies::mark_targets() {
  for (const std::string& name : state_.options.targets) targets_.push_back(names_.find_target(name));
  if (targets_.empty()) targets_.push_back(stages_.size() - 1);
  for (const size_t target : targets_) stages_[target].is_needed = true;
}

void StageDependencies::analyze_stage(size_t stage) {
  resolve_base(stage);
  if (stages_[stage].is_replaced) return;

  parse_triggers(stage);
  for (const dockerfile::Instruction& trigger : stages_[stage].triggers) mark_sources_needed(stage, trigger);
  for (const dockerfile::Instruction& instruction : parsed_stages_[stage].instructions) {
    mark_sources_needed(stage, instruction);
  }
}

void StageDependencies::resolve_base(size_t stage) {
  StageInfo& info = stages_[stage];
  const dockerfile::Stage& parsed = parsed_stages_[stage];
  info.platform = requested_platform(stage);

  // If `slipway check` turns an error below into a warning, the stage continues from an unknown image.
  info.base = {.source = {.kind = Source::Kind::Image}};
  globals_.evaluate(parsed.written, [&] {
    if (const std::optional<SourceWithConfig> context = find_named_context(parsed.from.name, info.platform)) {
      info.is_replaced = true;
      info.base = *context;
      return;
    }

    const std::string base_name = expand_base_name(stage);
    if (const std::optional<size_t> parent = names_.find_parent(base_name, stage)) {
      info.base = stage_or_its_replacement(*parent);
    } else {
      info.base = find_image_or_context(base_name, info.platform);
    }
  });

  if (info.base.source.kind == Source::Kind::Stage) stages_[info.base.source.stage].is_needed = true;
}

std::string StageDependencies::expand_base_name(size_t stage) {
  const dockerfile::Stage& parsed = parsed_stages_[stage];
  std::string name = globals_.expand_word(parsed.from.base);

  // An empty variable leaves a gap in "debian:$TAG", "debian@$DIGEST" or "$REGISTRY/debian".
  const bool has_gap = name.ends_with(':') || name.ends_with('@') || name.starts_with('/');
  if (name.empty() || (has_gap && globals_.is_uncertain())) {
    throw Error(Fault::Input,
                fmt::format("the base image {} expands to {}, which is not the name of an image",
                            quote(parsed.from.base), quote(name)))
        .at(parsed.written.place_of(parsed.from.base))
        .remedy("give the argument a default in an ARG above the first FROM, or a value with --build-arg");
  }
  return name;
}

std::vector<std::string_view> StageDependencies::triggers_of(const SourceWithConfig& base) const {
  std::vector<std::string_view> triggers;
  if (base.config != nullptr) triggers.assign(base.config->on_build.begin(), base.config->on_build.end());
  if (base.source.kind != Source::Kind::Stage) return triggers;

  // A parent stage has no config yet, so its triggers come straight from its instructions.
  for (const dockerfile::Instruction& instruction : parsed_stages_[base.source.stage].instructions) {
    const auto* onbuild = std::get_if<dockerfile::Onbuild>(&instruction.action);
    if (onbuild != nullptr) triggers.emplace_back(onbuild->trigger);
  }
  return triggers;
}

void StageDependencies::parse_triggers(size_t stage) {
  // The bytes of memory that each byte of a trigger counts for, towards the limit on a Dockerfile's expanded
  // size. At worst, every short word becomes a string object.
  constexpr size_t kParsedSizeFactor = 32;

  StageInfo& info = stages_[stage];
  const std::vector<std::string_view> triggers = triggers_of(info.base);
  const dockerfile::InstructionSource& from = parsed_stages_[stage].written;
  globals_.evaluate(from, [&] {
    if (triggers.size() > dockerfile::kMaxTriggers) {
      throw dockerfile::limit_error("the base", dockerfile::kMaxTriggers, "ONBUILD triggers",
                                    "move sequences of commands into scripts");
    }
    for (const std::string_view trigger : triggers) {
      state_.budget.spend(sizeof(dockerfile::Instruction) + from.place.text.size() +
                          trigger.size() * kParsedSizeFactor);
      info.triggers.push_back(dockerfile::parse_trigger(trigger, from.place));
    }
  });
}

void StageDependencies::mark_sources_needed(size_t stage, const dockerfile::Instruction& instruction) {
  for (const std::string& name : source_names_of(instruction)) {
    try {
      const Source source = find_source(name).source;
      if (source.kind != Source::Kind::Stage) continue;
      if (source.stage >= stage) throw forward_reference_error(stage, source.stage);
      stages_[source.stage].is_needed = true;
    } catch (Error& error) {
      error.locate(instruction.written.place_of("from=" + name));
      throw;
    }
  }
}

// As in BuildKit, FROM --platform has no effect if the base is scratch or another stage.
void StageDependencies::inherit_platforms() {
  for (StageInfo& info : stages_) {
    const Source& base = info.base.source;
    if (base.kind == Source::Kind::Scratch) info.platform = state_.options.platform;
    if (base.kind == Source::Kind::Stage) info.platform = stages_[base.stage].platform;
  }
}

SourceWithConfig StageDependencies::find_source(const std::string& name) {
  if (const std::optional<size_t> stage = names_.find_source(name)) return stage_or_its_replacement(*stage);
  return find_image_or_context(name, state_.options.platform);
}

// The platform in the stage's FROM --platform, or else the platform of the build.
image::Platform StageDependencies::requested_platform(size_t stage) {
  const dockerfile::Stage& parsed = parsed_stages_[stage];
  image::Platform platform = state_.options.platform;
  if (parsed.from.platform.empty()) return platform;

  globals_.evaluate(parsed.written,
                    [&] { platform = image::Platform::parse(globals_.expand_word(parsed.from.platform)); });
  return platform;
}

SourceWithConfig StageDependencies::stage_or_its_replacement(size_t stage) {
  if (resolver_ != nullptr) {
    const std::string& name = parsed_stages_[stage].from.name;
    const std::optional<SourceWithConfig> context = find_named_context(name, requested_platform(stage));
    if (context) return *context;
  }
  return {.source = {.kind = Source::Kind::Stage, .stage = stage}};
}

std::optional<SourceWithConfig> StageDependencies::find_named_context(const std::string& name,
                                                                      const image::Platform& platform) {
  const bool is_reserved = lower(name) == "scratch" || lower(name) == "context";
  if (resolver_ == nullptr || name.empty() || is_reserved) return std::nullopt;

  const std::string key = resolver_cache_key(name, platform);
  if (!context_cache_.contains(key)) context_cache_.emplace(key, resolver_->named_context(name, platform));
  const std::optional<ResolvedSource>& context = context_cache_.at(key);
  if (!context) return std::nullopt;
  return to_source(*context);
}

SourceWithConfig StageDependencies::find_image_or_context(const std::string& name,
                                                          const image::Platform& platform) {
  if (name == "scratch") return {.source = {.kind = Source::Kind::Scratch}};
  if (resolver_ == nullptr) return {.source = {.kind = Source::Kind::Image, .name = name}};
  if (const std::optional<SourceWithConfig> context = find_named_context(name, platform)) return *context;

  const std::string key = resolver_cache_key(name, platform);
  try {
    if (!image_cache_.contains(key)) image_cache_.emplace(key, resolver_->image(name, platform));
  } catch (Error& error) {
    std::string remedy = stage_name_hint(name, names_);
    if (remedy.empty() || error.fault() == Fault::Interrupted) throw;
    if (!error.remedy().empty()) remedy += " (otherwise " + error.remedy() + ")";
    throw std::move(error).remedy(remedy);
  }
  return to_source(image_cache_.at(key));
}

// Whether `stage` needs `dependency`, directly or indirectly. The answer only selects an error message,
// so this search ignores variables in FROM, named contexts and triggers.
bool StageDependencies::depends_on(size_t stage, size_t dependency) const {
  std::vector<bool> visited(parsed_stages_.size());
  std::vector<size_t> pending{stage};
  while (!pending.empty()) {
    const size_t current = pending.back();
    pending.pop_back();
    if (current == dependency) return true;
    if (visited[current]) continue;
    visited[current] = true;

    const dockerfile::Stage& parsed = parsed_stages_[current];
    if (const std::optional<size_t> parent = names_.find_parent(parsed.from.base, current)) {
      pending.push_back(*parent);
    }
    for (const dockerfile::Instruction& instruction : parsed.instructions) {
      for (const std::string& name : source_names_of(instruction)) {
        if (const std::optional<size_t> source = names_.find_source(name)) pending.push_back(*source);
      }
    }
  }
  return false;
}

// The error for a stage that reads from itself, or from a stage below it.
Error StageDependencies::forward_reference_error(size_t stage, size_t source) const {
  const std::string stage_name = quote(names_.display_name(stage));
  const std::string source_name = quote(names_.display_name(source));
  if (stage == source) {
    return Error(Fault::Input, "circular dependency: the stage " + stage_name + " takes files from itself")
        .remedy("name an earlier stage, or use RUN cp within this stage");
  }
  if (depends_on(source, stage)) {
    return Error(Fault::Input,
                 "circular dependency: the stages " + stage_name + " and " + source_name + " need each other")
        .remedy("break the cycle: move what both stages need into a stage above them");
  }
  return Error(Fault::Input, fmt::format("the stage {} is used before it is defined, on line {}", source_name,
                                         parsed_stages_[source].written.place.line))
      .remedy("move that stage above the stage " + stage_name);
}

}  // namespace slipway::plan

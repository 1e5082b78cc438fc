#include "plan/outline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace slipway::plan {
namespace {

// The names in an instruction's --from and mounts.
std::vector<std::string> sources_named_by(const dockerfile::Instruction& instruction) {
  std::vector<std::string> names;
  if (const auto* copy = std::get_if<dockerfile::Copy>(&instruction.action)) names.push_back(copy->from);
  if (const auto* run = std::get_if<dockerfile::Run>(&instruction.action)) {
    for (const auto& mount : run->mounts) {
      std::string& name = names.emplace_back();
      for (const auto& field : mount) {
        if (field.key == "from") name = field.value.value_or("");
      }
    }
  }
  std::erase(names, "");
  return names;
}

Start start_at(const ResolvedSource& origin) {
  if (!origin.config) return {{.kind = Source::Kind::Context, .name = origin.id}};
  return {{.kind = Source::Kind::Image, .name = origin.id}, &*origin.config};
}

std::vector<std::string> keys_of(const std::map<std::string, std::vector<size_t>>& by_name) {
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& entry : by_name) names.push_back(entry.first);
  return names;
}

}  // namespace

Outline::Outline(Scope& globals, Resolver* resolver)
    : globals_(globals),
      planning_(globals.planning()),
      stages_(planning_.file.stages),
      resolver_(resolver),
      nodes_(stages_.size()) {
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    if (!stages_[stage].from.name.empty()) by_name_[stages_[stage].from.name].push_back(stage);
    nodes_[stage].needed = resolver == nullptr;
  }
  for (const std::string& name : planning_.options.targets) targets_.push_back(find_target(name));
  if (targets_.empty()) targets_.push_back(stages_.size() - 1);
  for (const size_t target : targets_) nodes_[target].needed = true;
  for (size_t stage = stages_.size(); stage-- > 0;) {
    Node& node = nodes_[stage];
    if (!node.needed) continue;
    find_start(stage);
    if (node.replaced) continue;
    read_triggers(stage);
    for (const auto& instruction : node.triggers) need_sources(stage, instruction);
    for (const auto& instruction : stages_[stage].instructions) need_sources(stage, instruction);
  }
  for (Node& node : nodes_) {
    // As in BuildKit, FROM --platform means nothing for a parent stage or for scratch.
    if (node.start.source.kind == Source::Kind::Scratch) node.platform = planning_.options.platform;
    if (node.start.source.kind == Source::Kind::Stage)
      node.platform = nodes_[node.start.source.stage].platform;
  }
}

std::string Outline::name_of(size_t stage) const {
  const std::string& name = stages_[stage].from.name;
  return name.empty() ? fmt::format("stage-{}", stage) : name;
}

size_t Outline::find_target(const std::string& target) const {
  if (const auto found = by_name_.find(lower(target)); found != by_name_.end()) return found->second.back();
  const std::vector<std::string> names = keys_of(by_name_);
  const std::string all =
      names.empty() ? "name one with FROM IMAGE AS NAME" : "the stages are " + join(names, ", ");
  throw Error(Fault::Input, "the target " + quote(target) + " is not the name of a stage")
      .at({.file = planning_.file.file_name})
      .remedy(suggest(target, names, all));
}

std::optional<size_t> Outline::find_stage(const std::string& name) const {
  if (const auto found = by_name_.find(lower(name)); found != by_name_.end()) return found->second.back();
  const auto number = parse_number<int64_t>(name);
  if (!number) return std::nullopt;
  if (*number < 0 || static_cast<size_t>(*number) >= stages_.size()) {
    throw Error(Fault::Input, "no stage has the number " + name)
        .remedy(fmt::format("stages are numbered from 0 to {}; a name, given with AS, is safer",
                            stages_.size() - 1));
  }
  return static_cast<size_t>(*number);
}

std::optional<size_t> Outline::find_parent(const std::string& name, size_t child) const {
  const auto found = by_name_.find(lower(name));
  if (found == by_name_.end() || found->second.front() >= child) return std::nullopt;
  return *std::prev(std::ranges::lower_bound(found->second, child));
}

image::Platform Outline::platform_of(size_t stage) {
  image::Platform platform = planning_.options.platform;
  const std::string& text = stages_[stage].from.platform;
  if (!text.empty())
    globals_.within(stages_[stage].written, [&] { platform = image::Platform::parse(globals_.word(text)); });
  return platform;
}

std::optional<Start> Outline::named_context(const std::string& name, const image::Platform& platform) {
  if (resolver_ == nullptr || name.empty() || lower(name) == "scratch" || lower(name) == "context")
    return std::nullopt;
  const std::string key = platform.str() + ' ' + name;
  if (!contexts_.contains(key)) contexts_.emplace(key, resolver_->named_context(name, platform));
  const std::optional<ResolvedSource>& origin = contexts_.at(key);
  if (!origin) return std::nullopt;
  return start_at(*origin);
}

std::optional<Start> Outline::replacement_of(size_t stage) {
  if (resolver_ == nullptr) return std::nullopt;
  return named_context(stages_[stage].from.name, platform_of(stage));
}

Start Outline::find_outside(const std::string& name, const image::Platform& platform) {
  if (name == "scratch") return {};
  if (resolver_ == nullptr) return {{.kind = Source::Kind::Image, .name = name}};
  if (const std::optional<Start> context = named_context(name, platform)) return *context;
  const std::string key = platform.str() + ' ' + name;
  try {
    if (!images_.contains(key)) images_.emplace(key, resolver_->image(name, platform));
  } catch (Error& error) {
    const std::string near = suggest(name, keys_of(by_name_), "");
    if (near.empty() || error.fault() == Fault::Interrupted) throw;
    const std::string hint = by_name_.contains(lower(name))
                                 ? "a stage of that name must be defined above the FROM that uses it"
                                 : "no stage has that name either: " + near;
    const std::string remedy = error.remedy().empty() ? hint : hint + " (otherwise " + error.remedy() + ")";
    throw std::move(error).remedy(remedy);
  }
  return start_at(images_.at(key));
}

Start Outline::find_source(const std::string& name) {
  const std::optional<size_t> stage = find_stage(name);
  if (!stage) return find_outside(name, planning_.options.platform);
  return replacement_of(*stage).value_or(Start{{Source::Kind::Stage, *stage}});
}

void Outline::find_start(size_t stage) {
  Node& node = nodes_[stage];
  const dockerfile::From& from = stages_[stage].from;
  node.platform = platform_of(stage);
  node.start = {{Source::Kind::Image}};  // an unknown one, if a check cannot tell
  globals_.within(stages_[stage].written, [&] {
    if (const std::optional<Start> context = named_context(from.name, node.platform)) {
      node.replaced = true;
      node.start = *context;
      return;
    }
    const std::string name = globals_.word(from.base);
    if (name.empty() ||
        (globals_.guessed() && (name.ends_with(':') || name.ends_with('@') || name.starts_with('/')))) {
      throw Error(Fault::Input, fmt::format("the base image {} expands to {}, which names none",
                                            quote(from.base), quote(name)))
          .at(stages_[stage].written.place_of(from.base))
          .remedy("give its argument a default in an ARG above the first FROM, or a value with --build-arg");
    }
    const std::optional<size_t> parent = find_parent(name, stage);
    node.start = parent ? replacement_of(*parent).value_or(Start{{Source::Kind::Stage, *parent}})
                        : find_outside(name, node.platform);
  });
  if (node.start.source.kind == Source::Kind::Stage) nodes_[node.start.source.stage].needed = true;
}

void Outline::read_triggers(size_t stage) {
  Node& node = nodes_[stage];
  std::vector<std::string_view> triggers;
  if (node.start.config != nullptr)
    triggers.assign(node.start.config->on_build.begin(), node.start.config->on_build.end());
  if (node.start.source.kind == Source::Kind::Stage) {
    for (const auto& instruction : stages_[node.start.source.stage].instructions) {
      if (const auto* onbuild = std::get_if<dockerfile::Onbuild>(&instruction.action))
        triggers.emplace_back(onbuild->trigger);
    }
  }
  const dockerfile::Written& written = stages_[stage].written;
  globals_.within(written, [&] {
    if (triggers.size() > dockerfile::kMostTriggers) {
      throw dockerfile::over_limit("the base", dockerfile::kMostTriggers, "ONBUILD triggers",
                                   "put runs of commands in scripts");
    }
    for (const std::string_view trigger : triggers) {
      constexpr size_t kBytesPerParsedByte = 32;  // at worst, a string for each short word
      planning_.budget.spend(sizeof(dockerfile::Instruction) + written.place.text.size() +
                             trigger.size() * kBytesPerParsedByte);
      node.triggers.push_back(dockerfile::parse_trigger(trigger, written.place));
    }
  });
}

void Outline::need_sources(size_t stage, const dockerfile::Instruction& instruction) {
  for (const std::string& name : sources_named_by(instruction)) {
    try {
      const Source source = find_source(name).source;
      if (source.kind != Source::Kind::Stage) continue;
      if (source.stage >= stage) throw used_too_early(stage, source.stage);
      nodes_[source.stage].needed = true;
    } catch (Error& error) {
      error.locate(instruction.written.place_of("from=" + name));
      throw;
    }
  }
}

// Whether `stage` needs `other`, as far as the names that are written out in the file tell.
bool Outline::uses(size_t stage, size_t other) const {
  std::vector<bool> seen(stages_.size());
  for (std::vector<size_t> pending{stage}; !pending.empty();) {
    const size_t next = pending.back();
    pending.pop_back();
    if (next == other) return true;
    if (seen[next]) continue;
    seen[next] = true;
    if (const auto parent = find_parent(stages_[next].from.base, next)) pending.push_back(*parent);
    for (const auto& instruction : stages_[next].instructions) {
      for (const std::string& name : sources_named_by(instruction)) {
        if (const auto source = find_stage(name)) pending.push_back(*source);
      }
    }
  }
  return false;
}

Error Outline::used_too_early(size_t stage, size_t source) const {
  const std::string user = quote(name_of(stage));
  const std::string used = quote(name_of(source));
  if (stage == source) {
    return Error(Fault::Input, "circular dependency: the stage " + user + " takes files from itself")
        .remedy("name an earlier stage, or use RUN cp within this one");
  }
  if (uses(source, stage)) {
    return Error(Fault::Input,
                 "circular dependency: the stages " + user + " and " + used + " need each other")
        .remedy("break the cycle: move what both need into a stage above them");
  }
  return Error(Fault::Input, fmt::format("the stage {} is used before it is defined, on line {}", used,
                                         stages_[source].written.place.line))
      .remedy("move it above the stage " + user);
}

}  // namespace slipway::plan

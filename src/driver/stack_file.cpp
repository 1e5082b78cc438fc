// Takes a stack (a TOML description of an image) to a Dockerfile: reads the stack, records exact versions in
// its lock file, and renders (generates) the Dockerfile.
// Also maps locations in that Dockerfile back to the stack, for messages.

#include "driver/stack_file.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/arm_products.hpp"
#include "stack/render/family.hpp"

namespace slipway::driver {
namespace {

// The file name in the source locations of the rendered Dockerfile, which exists only in memory.
constexpr const char* kRenderedFileName = "<rendered>";

// Returns an empty lock if there is no lock file. A stack that is itself named NAME.lock has no lock file.
stack::LockFile read_lock_file(const fs::path& lock_path, const fs::path& stack_file) {
  if (!fs::exists(lock_path) || lock_path == stack_file) return {};
  return stack::LockFile::read(lock_path);
}

size_t count_common_values(const StackPart& part, const std::string& other_combination) {
  const std::string other = "-" + other_combination + "-";
  return std::ranges::count_if(part.values(), [&](const std::string& value) {
    return other.find("-" + value + "-") != std::string::npos;
  });
}

// A stack that is locked for Arm too may name GPUs for both platforms.
bool should_warn_of_arm_only_gpus(const StackPart& part, const stack::LockFile& lock_file) {
  const stack::Stack& stack = part.written();
  if (stack.arm_only_gpus.empty() || stack.platform.architecture != "amd64") return false;
  return !lock_file.parts.contains({.platform = "linux/arm64", .combination = part.name().combination});
}

}  // namespace

bool is_stack_file(const fs::path& file) { return lower(file.extension().string()) == ".toml"; }

fs::path stack_path(const std::string& directory, const std::string& file) {
  if (!file.empty()) return file;
  if (is_stack_file(directory) && !fs::is_directory(directory)) return directory;
  return (fs::path(directory) / "stack.toml").lexically_normal();
}

StackFile::StackFile(const fs::path& file, RecipeVersion recipes)
    : path_(file),
      lock_path_(fs::path(file).replace_extension(".lock")),
      recipes_(recipes),
      saved_(read_lock_file(lock_path_, file)),
      lock_file_(saved_),
      combinations_(stack::read_combinations(file)),
      parts_(parts_for(image::Platform::host())) {}

std::vector<StackPart> StackFile::parts_for(const image::Platform& platform) const {
  std::vector<StackPart> parts;
  parts.reserve(combinations_.size());
  for (const stack::Combination& combination : combinations_)
    parts.emplace_back(path_, combination, platform, saved_, recipes_);
  return parts;
}

std::vector<const StackPart*> StackFile::all_parts() const {
  std::vector<const StackPart*> parts;
  parts.reserve(parts_.size());
  for (const StackPart& part : parts_) parts.push_back(&part);
  return parts;
}

void StackFile::borrow_entries(StackPart& part, const stack::LockFile& known, const site::Settings& settings,
                               const stack::LockOptions& options) {
  stack::RelatedLocks related;
  std::multimap<size_t, const stack::Lock*, std::greater<>> by_similarity;
  for (const auto& [name, lock] : known.parts) {
    if (name == part.name()) continue;
    if (name.platform == part.name().platform) {
      by_similarity.emplace(count_common_values(part, name.combination), &lock);
    } else if (name.combination == part.name().combination) {
      related.other_platforms.push_back(lock);
    }
  }
  for (const auto& [similarity, lock] : by_similarity) related.same_platform.push_back(*lock);
  part.start_from(stack::borrow_entries(part.written(), part.next_start(), related, settings, options));
}

bool StackFile::reread_lock() {
  const stack::LockFile on_disk = read_lock_file(lock_path_, path_);
  if (on_disk.parts.empty() || on_disk.text() == saved_.text() || on_disk.text() == lock_file_.text())
    return false;
  saved_ = on_disk;
  lock_file_ = on_disk;
  return true;
}

void StackFile::keep(const StackPart& part) {
  lock_file_.parts[part.name()] = part.result().lock_to_save();
  lock_file_.kit = part.current().kit;
}

void StackFile::forget_platform(const std::string& platform) {
  std::erase_if(lock_file_.parts, [&](const auto& part) { return part.first.platform == platform; });
}

// A combination that the stack has lost may have been renamed. So its pins stay until every combination is
// locked.
void StackFile::forget_old_combinations() {
  std::set<stack::LockPartName> obsolete;
  for (const auto& [name, lock] : lock_file_.parts) {
    const auto is_locked = [&, &platform = name.platform](const stack::Combination& combination) {
      return lock_file_.parts.contains({.platform = platform, .combination = combination.name()});
    };
    const bool is_current = stack::contains(combinations_, name.combination, &stack::Combination::name);
    if (!is_current && std::ranges::all_of(combinations_, is_locked)) obsolete.insert(name);
  }
  for (const stack::LockPartName& name : obsolete) lock_file_.parts.erase(name);
}

bool StackFile::save() {
  forget_old_combinations();
  const std::string text = lock_file_.text();
  if (lock_file_.parts.empty() || (has_lock() && text == saved_.text())) return false;
  write_file_atomically(lock_path_, text);
  return true;
}

void StackFile::lock_offline() {
  for (StackPart& part : parts_) part.lock(site::Settings(), {.offline = true});
}

std::vector<Warning> StackFile::warnings(const std::vector<const StackPart*>& parts) const {
  // LockResult::warn() drops repeated warnings.
  stack::LockResult all;
  for (const StackPart* part : parts) {
    all.warn(part->warnings());
    if (!should_warn_of_arm_only_gpus(*part, lock_file_)) continue;
    Warning warning = gpu::arm_only_warning(part->written().arm_only_gpus);
    warning.place = part->written().gpus_place;
    all.warn({warning});
  }

  std::vector<Warning>& warnings = all.warnings;
  if (has_lock() && lock_file_.kit != stack::kit_digest()) {
    warnings.push_back({.message =
                            "this Slipway builds with other scripts than the release that made the lock, "
                            "so the steps that use a changed script run again, and may give other files",
                        .place = SourceLocation{.file = lock_path_},
                        .remedy = "slipway plan shows those steps; use that release, or accept this release "
                                  "with slipway lock --update recipes",
                        .rule = "OtherKit"});
  }
  return warnings;
}

const stack::Rendered& StackFile::render(const std::vector<const StackPart*>& parts,
                                         stack::Preflight preflight, stack::KitScripts kit) {
  std::vector<stack::RenderedCombination> combinations;
  for (const StackPart* part : parts) {
    rendered_ = part->render(preflight, kit);
    if (!has_matrix()) return rendered_;

    // A stack may contain Dockerfile lines that the user wrote. Parsing reports their syntax errors.
    parse();
    combinations.push_back({.values = part->values(), .rendered = std::move(rendered_)});
  }
  rendered_ = stack::join_family(combinations);
  return rendered_;
}

dockerfile::Dockerfile StackFile::parse() const {
  try {
    return dockerfile::parse(rendered_.dockerfile, kRenderedFileName);
  } catch (const Error& error) {
    throw translated(error);
  }
}

std::map<std::string, std::string> StackFile::contexts() const {
  std::map<std::string, std::string> contexts;
  for (const auto& [name, source] : rendered_.contexts)
    contexts[name] = resolve_source(parts_.front().written(), source);
  return contexts;
}

// The part of the stack that caused a line of the rendered Dockerfile, or null.
// An InstructionOrigin applies from its line up to the line of the next origin.
const stack::InstructionOrigin* StackFile::cause_of(const SourceLocation& place) const {
  if (place.file != kRenderedFileName) return nullptr;

  const auto next_origin = rendered_.origins.upper_bound(place.line);
  if (next_origin == rendered_.origins.begin()) return nullptr;
  return &std::prev(next_origin)->second;
}

SourceLocation StackFile::place_in_stack(const SourceLocation& place) const {
  if (place.file != kRenderedFileName) return place;
  if (const stack::InstructionOrigin* origin = cause_of(place)) return origin->place;
  return SourceLocation{.file = path_};
}

Error StackFile::translated(const Error& error) const {
  Error translation = Error(error.fault(), error.what()).remedy(error.remedy()).kind(error.kind());
  if (error.place()) translation.locate(place_in_stack(*error.place()));
  return translation;
}

void StackFile::translate(plan::Graph& graph) const {
  for (plan::Stage& stage : graph.stages) {
    if (const stack::InstructionOrigin* origin = cause_of(stage.place))
      stage.is_internal = origin->is_internal;
    stage.place = place_in_stack(stage.place);
    for (plan::Step& step : stage.steps) {
      // A Dockerfile line that the user wrote in the stack has no title, and keeps its own text.
      const stack::InstructionOrigin* origin = cause_of(step.place);
      if (origin != nullptr && !origin->title.empty()) {
        step.title = origin->title;
        step.id = origin->id.empty() ? origin->title : origin->id;
      }
      step.place = place_in_stack(step.place);
    }
  }

  for (Warning& warning : graph.warnings) {
    if (warning.place) warning.place = place_in_stack(*warning.place);
  }
}

}  // namespace slipway::driver

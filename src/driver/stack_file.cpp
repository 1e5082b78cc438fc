// Takes a stack (a TOML description of an image) to a Dockerfile: reads the stack, records exact versions in
// its lock file, and renders (generates) the Dockerfile.
// Also maps locations in that Dockerfile back to the stack, for messages.

#include "driver/stack_file.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/transport.hpp"
#include "stack/lock/complete.hpp"
#include "stack/lock/ignored_files.hpp"
#include "stack/lock/source_files.hpp"
#include "stack/python/late_requirements.hpp"
#include "stack/read/read_stack.hpp"
#include "store/remote_blobs.hpp"
#include "store/tree_files.hpp"
#include "store/unpack.hpp"

namespace slipway::driver {
namespace {

// The file name in the source locations of the rendered Dockerfile, which exists only in memory.
constexpr const char* kRenderedFileName = "<rendered>";

// Returns an empty lock if there is no lock file. A stack that is itself named NAME.lock has no lock file.
stack::Lock read_lock_file(const fs::path& lock_path, const fs::path& stack_file) {
  if (!fs::exists(lock_path) || lock_path == stack_file) return {};
  return stack::Lock::read(lock_path);
}

// A lock has a prebuilt component only as a Python package. Such a package can have lacked a built-in recipe
// only in another release.
stack::Strings components_known_to(const stack::Lock& lock) {
  stack::Strings names;
  for (const auto& [name, component] : lock.components) names.push_back(name);

  if (lock.kit == stack::kit_digest()) return names;
  for (const auto& [name, environment] : lock.python) {
    for (const stack::PinnedPackage& pin : environment.pins)
      names.push_back(stack::kPrebuiltPrefix + pin.name);
  }
  return names;
}

stack::Stack read_stack_file(const fs::path& file, const stack::Lock& lock, RecipeVersion recipes) {
  if (recipes == RecipeVersion::Latest) return stack::read_stack(file, {});
  return stack::read_stack(file, lock.recipes, components_known_to(lock));
}

// The length of a prefix such as "oci:" or "oci-layout://", or 0 for a plain path.
size_t transport_prefix_size(const std::string& source) {
  constexpr std::string_view kLayoutPrefix = "oci-layout://";
  if (source.starts_with(kLayoutPrefix)) return kLayoutPrefix.size();
  if (image::has_transport(source)) return source.find(':') + 1;
  return 0;
}

// Unpacks a base image, so that the code that resolves versions can see which Python and which packages
// the image has.
stack::BaseFiles open_base_files(store::Store& store, const image::Image& base) {
  const image::NodePtr tree = store::unpack(store, base);
  const auto read = [&store, tree](const RootPath& path) {
    return store::read_tree_file(tree, path, store.contents());
  };
  const std::string search_path =
      get_variable(base.config.env, "PATH").value_or(std::string(image::kDefaultPath));
  return stack::BaseFiles{tree, read, search_path};
}

// False for an image that was only built or imported on this host.
bool is_in_a_registry(store::Store& store, const image::Image& image) {
  if (image.layers.empty()) return false;
  return !store::repositories_with(store, image.layers.back().digest).empty();
}

Warning missing_file_warning(const Error& error) {
  return {.message = error.what(), .place = error.place(), .remedy = error.remedy(), .rule = "AbsentFile"};
}

}  // namespace

bool is_stack_file(const fs::path& file) { return lower(file.extension().string()) == ".toml"; }

fs::path stack_path(const std::string& directory, const std::string& file) {
  if (!file.empty()) return file;
  if (is_stack_file(directory) && !fs::is_directory(directory)) return directory;
  return (fs::path(directory) / "stack.toml").lexically_normal();
}

StackFile::StackFile(const fs::path& file, RecipeVersion recipes)
    : lock_path_(fs::path(file).replace_extension(".lock")),
      saved_lock_(read_lock_file(lock_path_, file)),
      stack_(read_stack_file(file, saved_lock_, recipes)) {}

void StackFile::check_target(const std::string& target) const {
  // The renderer's internal stages, such as "build.pytorch" and "test-image", are left to the planner.
  const bool is_internal_stage = target.find('.') != std::string::npos || target.starts_with("test-");
  if (is_internal_stage) return;

  std::vector<std::string> main_targets{"wheels"};
  for (const stack::Image& image : stack_.images) main_targets.push_back(image.name);

  std::vector<std::string> targets = main_targets;
  for (const stack::Component& component : stack_.components) targets.push_back("out-" + component.name);
  if (std::ranges::count(targets, target) > 0) return;

  const std::string overview = "its targets are " + join(main_targets, ", ") + " and out-COMPONENT";
  throw Error(Fault::Input, "the stack has no target " + quote(target))
      .at({.file = stack_.file})
      .remedy(suggest(target, targets, overview));
}

// Makes the path in the source of a context or of a base image relative to the stack's directory.
// For example, "oci:base" becomes "oci:DIR/base".
std::string StackFile::resolve_source(const std::string& source) const {
  if (source.starts_with("bootstrap://")) return source;

  const size_t path_start = transport_prefix_size(source);
  const fs::path path = stack_.directory() / source.substr(path_start);
  return source.substr(0, path_start) + path.string();
}

void StackFile::set_base_image_callbacks(stack::LockOptions& options, store::Store& store,
                                         registry::Registries& registries,
                                         std::map<std::string, std::string> named_contexts) const {
  options.open_base = [&store](const image::Image& base) { return open_base_files(store, base); };

  options.find_base = [this, &store, &registries, named_contexts = std::move(named_contexts)](
                          const std::string& name, bool wants_latest) -> std::optional<image::Image> {
    if (named_contexts.contains(name)) return std::nullopt;

    importer::ImageFinder finder(store, registries);
    const image::Platform platform = image::Platform::host();
    if (image::has_transport(name)) return finder.find(resolve_source(name), platform);

    if (std::optional<image::Image> local_image = finder.find_local(name, platform)) {
      const bool should_pull = wants_latest && is_in_a_registry(store, *local_image);
      if (!should_pull) return local_image;
    }
    return finder.find(name, platform, importer::PullPolicy::Always);
  };
}

const stack::LockResult& StackFile::lock(const site::Settings& settings, const stack::LockOptions& options) {
  starting_lock_ = lock_result_.lock_to_save();
  return relock(settings, options);
}

const stack::LockResult& StackFile::relock(const site::Settings& settings,
                                           const stack::LockOptions& options) {
  lock_result_ = stack::lock_stack(stack_, starting_lock_, settings, options);
  return lock_result_;
}

bool StackFile::add_late_requirements(const std::string& lines) {
  return stack::add_late_requirements(lock_result_.lock, lines);
}

bool StackFile::add_back_end_requirements(const std::string& lines) {
  return stack::add_back_end_requirements(lock_result_.lock, lines);
}

bool StackFile::is_saved() const { return lock_result_.lock_to_save().text() == saved_lock_.text(); }

void StackFile::save() const {
  if (!is_saved()) write_file_atomically(lock_path_, lock_result_.lock_to_save().text());
}

std::vector<Warning> StackFile::warnings() const {
  std::vector<Warning> warnings = lock_result_.warnings;
  for (const gpu::Target& target : stack_.gpus) {
    if (target.is_known()) continue;
    warnings.push_back(gpu::unknown_target_warning(target, "so the compiler gets the name unchecked"));
    warnings.back().place = stack_.gpus_place;
  }

  for (const auto& [component, place] : stack_.left_out) {
    warnings.push_back({.message = component + " supports none of the stack's GPUs, and is left out",
                        .place = place,
                        .remedy = "remove the component, or change gpus",
                        .rule = "LeftOut"});
  }

  if (current().kit != stack::kit_digest()) {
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

std::vector<Warning> StackFile::missing_file_warnings() const {
  std::vector<Warning> warnings;
  for (const auto& [component, error] : lock_result_.missing_sources) {
    warnings.push_back(missing_file_warning(error));
  }

  for (const stack::Component& component : stack_.components) {
    for (const stack::Patch& patch : component.patches) {
      const bool is_local_file = !patch.is_commit && !patch.text;
      if (is_local_file && !is_file(stack_.directory() / patch.name)) {
        warnings.push_back(missing_file_warning(stack::no_such_patch(patch)));
      }
    }
  }
  return warnings;
}

const stack::Rendered& StackFile::render(stack::Preflight preflight, stack::KitScripts kit) {
  stack::Stack completed = stack::with_lock_applied(stack_, current());
  stack::note_ignored_files(completed);
  rendered_ = stack::render(completed, current(), preflight, kit);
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
  for (const auto& [name, source] : rendered_.contexts) contexts[name] = resolve_source(source);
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
  return SourceLocation{.file = stack_.file};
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

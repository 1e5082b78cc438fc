// Reads, locks and renders one combination of a stack (a TOML description of images), for one platform.

#include "driver/stack_part.hpp"

#include <optional>
#include <string_view>
#include <utility>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/transport.hpp"
#include "stack/lock/complete.hpp"
#include "stack/lock/ignored_files.hpp"
#include "stack/lock/lock_entries.hpp"
#include "stack/lock/source_files.hpp"
#include "stack/python/late_requirements.hpp"
#include "stack/read/read_stack.hpp"
#include "store/remote_blobs.hpp"
#include "store/tree_files.hpp"
#include "store/unpack.hpp"

namespace slipway::driver {
namespace {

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

// A part that is new takes the copies of the recipes that the other parts have.
stack::Stack read_with_recipes(const fs::path& file, const stack::Combination& combination,
                               const stack::Lock& own, const stack::LockFile& lock_file,
                               RecipeVersion version) {
  if (version == RecipeVersion::Latest) return stack::read_stack(file, combination.document, {});

  std::map<std::string, stack::Files> recipes = own.recipes;
  for (const auto& [name, part] : lock_file.parts) recipes.insert(part.recipes.begin(), part.recipes.end());
  return stack::read_stack(file, combination.document, recipes, components_known_to(own));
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

// A registry or a layout may answer with the only image that it has.
void require_platform(const image::Image& base, const std::string& name, const image::Platform& platform) {
  if (platform == image::Platform::host() || platform.accepts(base.config.platform)) return;
  throw Error(Fault::Input, quote(name) + " has no image for " + platform.str())
      .remedy("choose a base that exists for every platform of the lock");
}

}  // namespace

StackPart::StackPart(const fs::path& file, const stack::Combination& combination,
                     const image::Platform& platform, const stack::LockFile& lock_file, RecipeVersion recipes)
    : name_{.platform = platform.str(), .combination = combination.name()},
      values_(combination.values),
      has_lock_(lock_file.parts.contains(name_)),
      saved_lock_(has_lock_ ? lock_file.parts.at(name_) : stack::Lock{.kit = lock_file.kit}),
      next_start_(saved_lock_),
      result_{saved_lock_} {
  try {
    stack_ = read_with_recipes(file, combination, saved_lock_, lock_file, recipes);
  } catch (Error& error) {
    if (!name_.combination.empty()) error.prefix("in " + name_.combination);
    throw;
  }
  stack_.platform = platform;
}

std::string resolve_source(const stack::Stack& stack, const std::string& source) {
  if (source.starts_with("bootstrap://")) return source;

  const size_t path_start = transport_prefix_size(source);
  const fs::path path = stack.directory() / source.substr(path_start);
  return source.substr(0, path_start) + path.string();
}

void StackPart::set_base_image_callbacks(stack::LockOptions& options, store::Store& store,
                                         registry::Registries& registries,
                                         std::map<std::string, std::string> named_contexts) const {
  options.open_base = [&store](const image::Image& base) { return open_base_files(store, base); };

  options.find_base = [this, &store, &registries, named_contexts = std::move(named_contexts)](
                          const std::string& name, bool wants_latest) -> std::optional<image::Image> {
    if (named_contexts.contains(name)) return std::nullopt;

    importer::ImageFinder finder(store, registries);
    const image::Platform& platform = stack_.platform;
    std::optional<image::Image> base;
    if (image::has_transport(name)) {
      base = finder.find(resolve_source(stack_, name), platform);
    } else {
      base = finder.find_local(name, platform);
      const bool should_pull = !base || (wants_latest && is_in_a_registry(store, *base));
      if (should_pull) base = finder.find(name, platform, importer::PullPolicy::Always);
    }
    require_platform(*base, name, platform);
    return base;
  };
}

const stack::LockResult& StackPart::lock(const site::Settings& settings, const stack::LockOptions& options) {
  latest_start_ = next_start_;
  return relock(settings, options);
}

const stack::LockResult& StackPart::relock(const site::Settings& settings,
                                           const stack::LockOptions& options) {
  // After a failure, no pin may be lost.
  next_start_ = latest_start_;
  result_ = stack::lock_stack(stack_, latest_start_, settings, options);
  next_start_ = result_.lock_to_save();
  return result_;
}

void StackPart::keep_saved_pins_of_unlocked_variants() {
  if (result_.variant_errors.empty() && result_.missing_sources.empty()) return;
  result_.fallback.add_missing_entries(saved_lock_);
}

bool StackPart::add_late_requirements(const std::string& lines) {
  return stack::add_late_requirements(next_start_, lines);
}

bool StackPart::add_back_end_requirements(const std::string& lines) {
  return stack::add_back_end_requirements(next_start_, lines);
}

bool StackPart::is_saved() const {
  const stack::Lock lock = result_.lock_to_save();
  return has_lock_ && lock.kit == saved_lock_.kit &&
         stack::format_lock_entries(lock) == stack::format_lock_entries(saved_lock_);
}

std::vector<Warning> StackPart::warnings() const {
  std::vector<Warning> warnings = result_.warnings;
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

  return warnings;
}

std::vector<Warning> StackPart::missing_file_warnings() const {
  std::vector<Warning> warnings;
  for (const auto& [component, error] : result_.missing_sources) {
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

stack::Rendered StackPart::render(stack::Preflight preflight, stack::KitScripts kit) const {
  stack::Stack completed = stack::with_lock_applied(stack_, current());
  stack::note_ignored_files(completed);
  return stack::render(completed, current(), preflight, kit);
}

}  // namespace slipway::driver

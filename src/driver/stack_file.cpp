#include "driver/stack_file.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"
#include "image/transport.hpp"
#include "stack/lock/complete.hpp"
#include "stack/lock/source_files.hpp"
#include "stack/python/late_requirements.hpp"
#include "stack/read/read_stack.hpp"
#include "store/remote_blobs.hpp"
#include "store/tree_files.hpp"
#include "store/unpack.hpp"

namespace slipway::driver {
namespace {

constexpr const char* kRenderedName = "<rendered>";

}  // namespace

bool is_stack_file(const fs::path& file) { return lower(file.extension().string()) == ".toml"; }

fs::path stack_path(const std::string& directory, const std::string& file) {
  if (!file.empty()) return file;
  return is_stack_file(directory) && !fs::is_directory(directory)
             ? fs::path(directory)
             : (fs::path(directory) / "stack.toml").lexically_normal();
}

StackFile::StackFile(const fs::path& file, bool update_recipes)
    : lock_path_(fs::path(file).replace_extension(".lock")),
      saved_(fs::exists(lock_path_) && lock_path_ != file ? stack::Lock::read(lock_path_) : stack::Lock()),
      stack_(stack::read_stack(file, update_recipes ? decltype(saved_.recipes)() : saved_.recipes)) {}

// A path in a context's source starts at the stack's directory.
std::string StackFile::located(const std::string& source) const {
  if (source.starts_with("bootstrap://")) return source;
  const size_t start = !image::has_transport(source)         ? 0
                       : source.starts_with("oci-layout://") ? source.find("//") + 2
                                                             : source.find(':') + 1;
  return source.substr(0, start) + (stack_.directory() / source.substr(start)).string();
}

void StackFile::give_access_to_bases(stack::LockOptions& options, store::Store& store,
                                     registry::Registries& registries,
                                     std::map<std::string, std::string> contexts) const {
  options.open_base = [&store](const image::Image& image) {
    const image::NodePtr tree = store::unpack(store, image);
    const auto read = [&store, tree](const RootPath& path) {
      return store::read_tree_file(tree, path, store.contents());
    };
    return stack::BaseFiles{
        tree, read, get_variable(image.config.env, "PATH").value_or(std::string(image::kDefaultPath))};
  };
  options.find_base = [this, &store, &registries, contexts = std::move(contexts)](
                          const std::string& name, bool afresh) -> std::optional<image::Image> {
    if (contexts.contains(name)) return std::nullopt;
    importer::ImageFinder finder(store, registries);
    const image::Platform platform = image::Platform::host();
    if (image::has_transport(name)) return finder.find(located(name), platform);
    std::optional<image::Image> image = finder.find_local(name, platform);
    // An image that was built or imported here has no registry to ask.
    if (image && (!afresh || image->layers.empty() ||
                  store::repositories_with(store, image->layers.back().digest).empty()))
      return image;
    return finder.find(name, platform, importer::Pull::Always);
  };
}

const stack::Locked& StackFile::lock(const site::Settings& settings, const stack::LockOptions& options) {
  before_ = locked_.whole();
  return relock(settings, options);
}

const stack::Locked& StackFile::relock(const site::Settings& settings, const stack::LockOptions& options) {
  return locked_ = stack::lock_stack(stack_, before_, settings, options);
}

void StackFile::check_target(const std::string& target) const {
  stack::Words targets{"wheels"};
  for (const stack::Image& image : stack_.images) targets.push_back(image.name);
  const std::string listed = join(targets, ", ");
  for (const stack::Component& component : stack_.components) targets.push_back("out-" + component.name);
  if (std::ranges::count(targets, target) > 0 || target.find('.') != std::string::npos ||
      target.starts_with("test-"))
    return;
  throw Error(Fault::Input, "the stack has no target " + quote(target))
      .at({.file = stack_.file})
      .remedy(suggest(target, targets, "its targets are " + listed + " and out-COMPONENT"));
}

void StackFile::save() const {
  if (!is_saved()) write_file_atomically(lock_path_, locked_.whole().text());
}

bool StackFile::add_late_requirements(const std::string& lines) {
  return stack::add_late_requirements(locked_.lock, lines);
}

std::vector<Warning> StackFile::warnings() const {
  std::vector<Warning> warnings;
  for (const auto& [name, place] : stack_.left_out)
    warnings.push_back({name + " supports none of the stack's GPUs, and is left out", place,
                        "remove it, or change gpus", "LeftOut"});
  if (locked_.lock.kit != stack::kit_digest())
    warnings.push_back(
        {"this Slipway builds with other scripts than the one that made the lock, so every step runs again "
         "and "
         "may give other files",
         Place{.file = lock_path_}, "use that Slipway, or accept this one with slipway lock --update recipes",
         "OtherKit"});
  return warnings;
}

std::vector<Warning> StackFile::absent_files() const {
  std::vector<Warning> warnings;
  const auto add = [&](const Error& error) {
    warnings.push_back({error.what(), error.place(), error.remedy(), "AbsentFile"});
  };
  for (const auto& [name, error] : locked_.absent) add(error);
  for (const stack::Component& component : stack_.components) {
    for (const stack::Patch& patch : component.patches) {
      if (!patch.is_commit && !patch.text && !is_file(stack_.directory() / patch.name))
        add(stack::no_such_patch(patch));
    }
  }
  return warnings;
}

const stack::Rendered& StackFile::render() {
  return rendered_ = stack::render(stack::completed(stack_, locked_.lock), locked_.lock);
}

dockerfile::Dockerfile StackFile::parse() const {
  try {
    return dockerfile::parse(rendered_.dockerfile, kRenderedName);
  } catch (const Error& error) {
    throw translated(error);
  }
}

std::map<std::string, std::string> StackFile::contexts() const {
  std::map<std::string, std::string> contexts;
  for (const auto& [name, source] : rendered_.contexts) contexts[name] = located(source);
  return contexts;
}

const stack::Cause* StackFile::cause_of(const Place& place) const {
  const auto after = rendered_.causes.upper_bound(place.line);
  return place.file != kRenderedName || after == rendered_.causes.begin() ? nullptr
                                                                          : &std::prev(after)->second;
}

Place StackFile::place_of(const Place& place) const {
  if (cause_of(place) != nullptr) return cause_of(place)->place;
  return place.file == kRenderedName ? Place{.file = stack_.file} : place;
}

Error StackFile::translated(const Error& error) const {
  Error result = Error(error.fault(), error.what()).remedy(error.remedy());
  if (error.place()) result.locate(place_of(*error.place()));
  return result;
}

void StackFile::translate(plan::Graph& graph) const {
  for (plan::Stage& stage : graph.stages) {
    stage.place = place_of(stage.place);
    for (plan::Step& step : stage.steps) {
      if (const stack::Cause* cause = cause_of(step.place); cause != nullptr && !cause->title.empty()) {
        step.title = cause->title;
        step.id = cause->id.empty() ? cause->title : cause->id;
      }
      step.place = place_of(step.place);
    }
  }
  for (Warning& warning : graph.warnings) {
    if (warning.place) warning.place = place_of(*warning.place);
  }
}

}  // namespace slipway::driver

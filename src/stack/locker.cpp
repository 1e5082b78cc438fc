#include "stack/locker.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/version.hpp"
#include "image/transport.hpp"
#include "stack/complete.hpp"
#include "stack/environments.hpp"
#include "stack/source_locker.hpp"
#include "stack/values.hpp"

namespace slipway::stack {
namespace {

// Runs `work`, whose errors get a place and a subject.
void about(const Place& place, const std::string& subject, const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot lock " + subject);
    error.locate(place);
    throw;
  }
}

template <class Value>
const Value* entry_of(const std::map<std::string, Value>& entries, const std::string& name) {
  const auto found = entries.find(name);
  return found == entries.end() ? nullptr : &found->second;
}

class Locker {
 public:
  Locker(const Stack& stack, const Lock& old, const site::Settings& settings, const LockOptions& options)
      : written_(stack),
        old_(old),
        options_(options),
        resolver_(settings),
        sources_(stack, settings, options, resolver_) {}

  Locked run() {
    const bool renewed = old_.kit.empty() || updates("recipes");
    lock_.kit = renewed ? kit_digest() : old_.kit;
    lock_.recipes = written_.builtin_recipes;
    lock_base(written_.base);
    if (written_.runtime_base) lock_base(*written_.runtime_base);
    lock_downloads();
    for (const Component& component : written_.components) lock_source(component);
    // What the images need is known once the sources are read, and may bring more sources.
    lock_images(completed(written_, lock_));
    for (const Component& package : packages_without_wheels(written_, lock_)) lock_source(package);
    const Stack stack = completed(written_, lock_);
    for (const Component& component : stack.components) lock_build(stack, component);
    lock_tools(stack);
    return std::move(result_);
  }

 private:
  bool updates(const std::string& name) const {
    return options_.update_all || options_.update.contains(name);
  }

  void lock_base(const Base& base) {
    if (!base.bootstrap.empty()) return;
    const LockedBase* old = entry_of(old_.bases, base.image);
    const bool is_at_hand = image::has_transport(base.image) && options_.find_base;
    if (old != nullptr && !is_at_hand && (options_.offline || (!updates("base") && !old->digest.empty()))) {
      lock_.bases[base.image] = *old;
      return;
    }
    if (options_.offline && !is_at_hand) return result_.stale.push_back("the base " + base.image);
    about(base.place, "the base", [&] {
      options_.say("look up " + base.image);
      LockedBase& locked = lock_.bases[base.image];
      const std::optional<image::Image> image = options_.find_base(base.image, updates("base"));
      if (!image) return;
      const auto version = [&](const char* name) {
        const std::string value = image::get_variable(image->config.env, name).value_or("");
        return parse_version(value) ? value : "";
      };
      locked = {image->manifest.digest.str(), image->config.user, version("CUDA_VERSION"),
                version("ROCM_VERSION")};
    });
  }

  void lock_download(const std::string& url, const Place& place) {
    if (!is_url(url) || lock_.downloads.contains(url)) return;
    if (old_.downloads.contains(url) && !updates(url)) {
      lock_.downloads[url] = old_.downloads.at(url);
    } else if (options_.offline) {
      result_.stale.push_back(url);
    } else {
      about(place, "a download", [&] { lock_.downloads.emplace(url, sources_.download(url)); });
    }
  }

  void lock_downloads() {
    for (const Repository& repository : written_.repositories)
      lock_download(repository.key, repository.place);
    for (const Image& image : written_.images) {
      for (const ImageFile& file : image.files)
        lock_download(file.kind == ImageFile::Kind::Url ? file.from : "", file.place);
    }
  }

  void lock_source(const Component& component) {
    if (!component.is_built()) return;
    const LockedComponent* old = entry_of(old_.components, component.name);
    const Source& source = component.source;
    const fs::path here = written_.folder() / source.where;
    if (source.is_local() &&
        (source.kind == Source::Kind::Path ? !fs::is_directory(here) : !fs::exists(here))) {
      Error error(Fault::Input,
                  "the source of " + component.name + " is not found at " + quote(source.where));
      result_.absent.emplace(
          component.name, std::move(error).at(component.place).remedy("paths start at the stack's folder"));
      if (old != nullptr && old->source == source_of(component)) lock_.components[component.name] = *old;
      return;
    }
    about(component.place, component.name, [&] {
      const std::optional<LockedComponent> locked = sources_.lock(component, old);
      if (locked) lock_.components[component.name] = *locked;
      if (!locked) result_.stale.push_back("the component " + component.name);
    });
  }

  bool are_locked(const std::vector<const Component*>& components) const {
    return std::ranges::all_of(components, [&](const Component* one) {
      return !one->is_built() || lock_.components.contains(one->name);
    });
  }

  // `like` is an environment whose versions are preferred, after this one's own.
  void lock_python(const std::string& name, const Question& question, const Place& place, const Words& like,
                   bool afresh) {
    if (lock_.python.contains(name) ||
        (question.requirements.wanted.empty() && question.requirements.fixed.empty()))
      return;
    const Environment* old = afresh || options_.update_all ? nullptr : entry_of(old_.python, name);
    const auto moves = [&](const Pin& pin) { return moving_.contains(pin.name); };
    if (old != nullptr && old->inputs == question.digest() && std::ranges::none_of(old->pins, moves)) {
      lock_.python[name] = *old;
      return;
    }
    if (options_.offline) return append(result_.stale, {"the Python packages for " + name});
    std::vector<Pin> preferred = old == nullptr ? std::vector<Pin>() : old->pins;
    std::erase_if(preferred, moves);
    const Environment kept{"", preferred};
    for (const std::string& other : like) {
      for (const Pin& pin : lock_.python.contains(other) ? lock_.python[other].pins : std::vector<Pin>()) {
        if (std::ranges::count(preferred, pin.name, &Pin::name) == 0 && !afresh) preferred.push_back(pin);
      }
    }
    about(place, "the Python packages for " + name, [&] {
      options_.say("resolve the Python packages for " + name);
      std::vector<Pin> pins =
          resolver_.python(question, preferred, options_.update_all || !options_.update.empty());
      for (Pin& pin : pins) {
        // A file that the index has added to a version since would change the build, and is not taken in
        // passing.
        const Pin* before = kept.find(pin.name);
        const auto is_offered = [&](const std::string& hash) {
          return std::ranges::count(pin.hashes, hash) > 0;
        };
        if (before != nullptr && before->shown() == pin.shown() && before->url == pin.url &&
            std::ranges::all_of(before->hashes, is_offered))
          pin = *before;
      }
      lock_.python[name] = {question.digest(), std::move(pins)};
    });
  }

  void lock_image(const Stack& stack, const Image& image) {
    if (image.wheels || !are_locked(stack.components_of(image))) return;
    Question question = question_for(stack, image);
    try {
      about(image.place, environment_of(image), [&] { add_files_of(stack, image, question); });
    } catch (const Error& error) {
      if (!options_.offline) throw;
      return result_.stale.push_back(error.what());
    }
    lock_python(environment_of(image), question, image.place, {"image"}, false);
  }

  void lock_images(const Stack& stack) {
    for (const Component& component : stack.components) {
      if (options_.update.contains(component.name) && !component.is_built())
        moving_.insert(component.distribution());
    }
    for (const Image& image : stack.images) lock_image(stack, image);
  }

  // What is compiled against a framework must get the very version that the image will have.
  void hold_frameworks(Question& question) {
    for (const char* name : {"torch", "jaxlib"}) {
      const Pin* pin = lock_.python.contains("image") ? lock_.python["image"].find(name) : nullptr;
      if (pin != nullptr) question.requirements.constraints.push_back(pin->name + "==" + pin->version);
    }
  }

  void lock_build(const Stack& stack, const Component& component) {
    if (!component.is_built() || !are_locked({&component}) || !are_locked(stack.below(component))) return;
    const std::string below = environment_below(stack, component);
    const bool in_image = !stack.images[0].without.contains(component.name);
    Question shared = question_for(stack, stack.below(component));
    if (in_image) hold_frameworks(shared);
    if (!below.empty()) lock_python(below, shared, component.place, {"image"}, false);
    Question own = question_for(stack, component, lock_);
    if (in_image) hold_frameworks(own);
    lock_python(environment_of(component), own, component.place, {below},
                options_.update.contains(component.name));
    lock_conda(environment_of(component), conda_tools_of(stack, component), component.place,
               updates(component.name));
  }

  std::string conda_inputs(const Words& specifications) const {
    return join(specifications, ", ") + " on glibc " + written_.glibc;
  }

  void lock_conda(const std::string& name, const Words& specifications, const Place& place, bool afresh) {
    if (specifications.empty()) return;
    uses_conda_ = true;
    const std::string inputs = conda_inputs(specifications);
    if (const Environment* old = entry_of(old_.conda, name);
        old != nullptr && old->inputs == inputs && !afresh) {
      lock_.conda[name] = *old;
    } else if (options_.offline) {
      result_.stale.push_back("the conda-forge packages for " + name);
    } else {
      options_.say("resolve " + join(specifications, ", ") + " from conda-forge");
      about(place, name, [&] {
        lock_.conda.emplace(name, Environment{inputs, resolver_.conda(specifications, written_.glibc)});
      });
    }
  }

  void lock_tools(const Stack& stack) {
    try {
      if (wants_conda_python(stack))
        lock_conda("python", {"python=" + stack.python.version}, stack.base.place, updates("python"));
    } catch (const Error& error) {
      // The base or its distribution may well have that Python.
      if (stack.python.from != Python::From::Any || error.fault() == Fault::Interrupted) throw;
      options_.say("conda-forge's Python, the last resort, is not pinned: " + std::string(error.what()));
      lock_.conda["python"].inputs = conda_inputs({"python=" + stack.python.version});
    }
    const auto lock = [&](const std::string& name, const Words& tools) {
      // A lock keeps the installers that it was made with, until its recipes are updated.
      if (old_.python.contains(name) && !updates("recipes")) lock_.python[name] = old_.python.at(name);
      lock_python(name, {.requirements = {.wanted = tools}, .python = "3.12", .glibc = "2.28"},
                  stack.base.place, {}, false);
    };
    if (!stack.python.version.empty() || !stack.components.empty()) lock("installers", kInstallers);
    if (uses_conda_) lock("conda installer", kCondaInstaller);
  }

  const Stack& written_;
  const Lock& old_;
  const LockOptions& options_;
  Resolver resolver_;
  SourceLocker sources_;
  Locked result_;
  Lock& lock_ = result_.lock;
  std::set<std::string> moving_ = options_.update;  // Python packages
  bool uses_conda_ = false;
};

}  // namespace

std::string kit_digest() {
  KeyHasher hash("kit");
  for (const auto& [name, text] : embedded_folder("kit")) hash.add(name, text);
  return hash.finish().hex().substr(0, 16);
}

Locked lock_stack(const Stack& stack, const Lock& old, const site::Settings& settings,
                  const LockOptions& options) {
  return Locker(stack, old, settings, options).run();
}

}  // namespace slipway::stack

#include "stack/lock/locker.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "image/transport.hpp"
#include "stack/lock/complete.hpp"
#include "stack/lock/scope.hpp"
#include "stack/lock/source_locker.hpp"
#include "stack/python/environments.hpp"
#include "stack/python/python_locker.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

class Locker {
 public:
  Locker(Stack stack, const Lock& old, const site::Settings& settings, LockOptions options)
      : written_(std::move(stack)),
        old_(old),
        options_(std::move(options)),
        tools_(settings),
        resolver_(tools_, options_.say),
        sources_(written_, settings, options_, resolver_),
        python_(old_, options_, tools_, result_) {}

  Locked run() {
    const bool renewed = old_.kit.empty() || updates("recipes");
    lock_.kit = renewed ? kit_digest() : old_.kit;
    lock_.recipes = written_.builtin_recipes;
    lock_base(written_.base);
    if (written_.runtime_base) lock_base(*written_.runtime_base);
    take_glibc_from_bases();
    lock_downloads();
    for (const Component& component : written_.components)
      as_needed(need_of(written_, component, options_.target), [&] { lock_source(component); });

    // What the images need is known once the sources are read, and may bring more sources.
    Stack stack = completed(written_, lock_);
    for (const Image& image : stack.images)
      as_needed(need_of(image, options_.target), [&] { lock_image(stack, image); });
    stack = completed(written_, lock_);
    for (const Component& package : stack.components) {
      if (package.is_pinned_package)
        as_needed(need_of(stack, package, options_.target), [&] { lock_source(package); });
    }
    stack = completed(written_, lock_);
    for (const Component& component : stack.components)
      as_needed(need_of(stack, component, options_.target), [&] { lock_build(stack, component); });
    lock_tools(stack);
    return std::move(result_);
  }

 private:
  bool updates(const std::string& name) const {
    return options_.update_all || options_.update.contains(name);
  }

  // Locks one part of the stack, so that its downloads and faults concern only the targets that need it.
  void as_needed(Need need, const std::function<void()>& work) {
    if (need == Need::Required || (need == Need::Optional && options_.offline)) return work();
    const bool was_offline = options_.offline;
    Words stale = std::exchange(result_.stale, {});
    if (need == Need::Unneeded) options_.offline = true;
    try {
      work();
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      if (need == Need::Optional) result_.variant_faults.push_back(error);
      result_.unchecked = old_;
    }
    if (!result_.stale.empty()) result_.unchecked = old_;
    result_.stale = std::move(stale);
    options_.offline = was_offline;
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
    locking(base.place, "the base", [&] {
      options_.say("look up " + base.image);
      LockedBase& locked = lock_.bases[base.image];
      const std::optional<image::Image> image = options_.find_base(base.image, updates("base"));
      if (!image) return;
      if (old != nullptr && old->digest == image->manifest.digest.str() && !updates("base")) {
        locked = *old;
        return;
      }
      const auto version = [&](const char* name) {
        const std::string value = get_variable(image->config.env, name).value_or("");
        return parse_version(value) ? value : "";
      };
      locked = {image->manifest.digest.str(), image->config.user, version("CUDA_VERSION"),
                version("ROCM_VERSION")};
      if (!written_.glibc_is_guessed) return;
      options_.say("read " + base.image);
      locked.glibc = glibc_of(options_.open_base(*image));
    });
  }

  // A wheel must fit both bases.
  void take_glibc_from_bases() {
    Words versions;
    for (const auto& entry : lock_.bases) {
      if (!entry.second.glibc.empty()) versions.push_back(entry.second.glibc);
    }
    if (written_.glibc_is_guessed && !versions.empty())
      written_.glibc = std::ranges::min(versions, {}, parse_version);
  }

  void lock_download(const std::string& url, const Place& place) {
    if (!is_url(url) || lock_.downloads.contains(url)) return;
    if (old_.downloads.contains(url) && !updates(url)) {
      lock_.downloads[url] = old_.downloads.at(url);
    } else if (options_.offline) {
      result_.stale.push_back(url);
    } else {
      locking(place, "a download", [&] { lock_.downloads.emplace(url, sources_.download(url)); });
    }
  }

  void lock_downloads() {
    for (const Repository& repository : written_.repositories)
      lock_download(repository.key, repository.place);
    for (const Image& image : written_.images) {
      for (const ImageFile& file : image.files) {
        if (file.kind == ImageFile::Kind::Url)
          as_needed(need_of(image, options_.target), [&] { lock_download(file.from, file.place); });
      }
    }
  }

  void lock_source(const Component& component) {
    if (!component.is_built()) return;
    const LockedComponent* old = entry_of(old_.components, component.name);
    const Source& source = component.source;
    const fs::path here = written_.directory() / source.where;
    if (source.is_local() &&
        (source.kind == Source::Kind::Path ? !fs::is_directory(here) : !fs::exists(here))) {
      Error error(Fault::Input,
                  "the source of " + component.name + " is not found at " + quote(source.where));
      result_.absent.emplace(
          component.name,
          std::move(error).at(component.place).remedy("paths start at the stack's directory"));
      if (old != nullptr && old->source == source_of(component)) lock_.components[component.name] = *old;
      return;
    }
    locking(component.place, component.name, [&] {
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

  void lock_image(const Stack& stack, const Image& image) {
    if (image.wheels) return;
    if (are_locked(stack.components_of(image))) python_.lock_image(stack, image);
  }

  void lock_build(const Stack& stack, const Component& component) {
    if (!component.is_built() || !are_locked({&component}) || !are_locked(stack.below(component))) return;
    python_.lock_build(stack, component);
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
      locking(place, name, [&] {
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
      python_.lock_installers(name, tools, stack.base.place);
    };
    if (!stack.python.version.empty() || !stack.components.empty()) lock("installers", kInstallers);
    if (uses_conda_) lock("conda installer", kCondaInstaller);
  }

  Stack written_;
  const Lock& old_;
  LockOptions options_;
  Locked result_;
  Lock& lock_ = result_.lock;
  HostTools tools_;
  Resolver resolver_;
  SourceLocker sources_;
  PythonLocker python_;
  bool uses_conda_ = false;
};

}  // namespace

Lock Locked::whole() const {
  Lock all = lock;
  all.fill_from(unchecked);
  return all;
}

void locking(const Place& place, const std::string& subject, const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot lock " + subject);
    error.locate(place);
    throw;
  }
}

std::string kit_digest() {
  KeyHasher hash("kit");
  for (const auto& [name, text] : embedded_directory("kit")) hash.add(name, text);
  return hash.finish().hex().substr(0, 16);
}

Locked lock_stack(const Stack& stack, const Lock& old, const site::Settings& settings,
                  const LockOptions& options) {
  return Locker(stack, old, settings, options).run();
}

}  // namespace slipway::stack

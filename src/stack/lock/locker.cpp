// Makes the lock file of a stack (the TOML description of an image), by fixing the exact versions of its base
// images, downloads, components (the projects to build) and packages.
//
// Locking runs in passes, because each pass discovers inputs of the next pass:
//
//   - A component's source says which Python packages the component requires.
//   - An image's resolved packages may include packages without wheels, which become further components.
//   - A component's build tools can be resolved only when its source has been read.
//
// Between the passes, with_lock_applied() adds what the lock has learnt so far to a copy of the stack.

#include "stack/lock/locker.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "stack/lock/base_locker.hpp"
#include "stack/lock/complete.hpp"
#include "stack/lock/downloader.hpp"
#include "stack/lock/relevance.hpp"
#include "stack/lock/source_locker.hpp"
#include "stack/python/conda_locker.hpp"
#include "stack/python/installers.hpp"
#include "stack/python/late_requirements.hpp"
#include "stack/python/python_locker.hpp"

namespace slipway::stack {
namespace {

bool is_local_source_missing(const Stack& stack, const Source& source) {
  if (!source.is_local()) return false;
  const fs::path path = stack.directory() / source.where;
  if (source.kind == Source::Kind::Path) return !fs::is_directory(path);
  return !fs::exists(path);
}

Error missing_source_error(const Component& component) {
  return Error(Fault::Input,
               "the source of " + component.name + " is not found at " + quote(component.source.where))
      .at(component.place)
      .remedy("paths start at the stack's directory");
}

// A package without a wheel may be an extension of PyTorch that does not say so in its metadata.
// Returns the late requirements that bring PyTorch into the images that have such a package.
std::string undeclared_frameworks(const Stack& stack, const Lock& lock) {
  std::string lines;
  for (const Component& component : stack.components) {
    const LockedComponent* locked = find_entry(lock.components, component.name);
    if (!component.is_wheelless_dependency || locked == nullptr || locked->project.pure) continue;
    const bool is_declared = contains(locked->project.run_requires, "torch", required_name);
    if (contains(locked->survey.imports, "torch") && !is_declared) lines += component.name + " torch\n";
  }
  return lines;
}

class StackLocker {
 public:
  StackLocker(Stack stack, const Lock& old_lock, const site::Settings& settings, LockOptions options)
      : stack_(std::move(stack)),
        old_lock_(old_lock),
        options_(std::move(options)),
        tools_(settings),
        downloader_(settings, options_.report_progress),
        sources_(stack_, settings, options_, tools_, downloader_),
        python_(old_lock_, options_, tools_, result_),
        conda_(old_lock_, options_, tools_, result_) {}

  LockResult run() {
    // The lock keeps its digest of the scripts in kit/, so that a Slipway with other scripts can warn about
    // the difference.
    const bool renews_kit = old_lock_.kit.empty() || options_.updates("recipes");
    lock_.kit = renews_kit ? kit_digest() : old_lock_.kit;
    lock_.recipes = stack_.builtin_recipes;

    lock_bases(stack_, old_lock_, options_, result_);
    stack_.glibc = glibc_for_wheels(stack_, lock_);
    lock_downloads();
    for (const Component& component : stack_.components) lock_source_if_relevant(stack_, component);
    lock_uv_members(with_lock_applied(stack_, lock_));

    lock_images(with_lock_applied(stack_, lock_));
    lock_packages_without_wheels(with_lock_applied(stack_, lock_));

    const Stack final_stack = with_lock_applied(stack_, lock_);
    lock_.recipes = final_stack.builtin_recipes;
    lock_builds(final_stack);
    lock_toolkits(final_stack);
    lock_interpreter_and_installers(final_stack);
    return std::move(result_);
  }

 private:
  // Runs `lock_part`, which locks one image or component.
  // `relevance` decides whether the network may be used, and whether an error ends the command.
  void lock_with_relevance(Relevance relevance, const std::function<void()>& lock_part) {
    // An offline check of the whole stack must also report the stale entries of variants (the images besides
    // the main image). An entry is stale if it no longer fits the stack.
    const bool is_strict =
        relevance == Relevance::Required || (relevance == Relevance::Optional && options_.offline);
    if (is_strict) {
      lock_part();
      return;
    }

    // The other lockers refer to `options_`, so this change reaches them too.
    const bool was_offline = options_.offline;
    if (relevance == Relevance::Unneeded) options_.offline = true;
    Strings required_stale = std::exchange(result_.stale, {});

    bool has_failed = false;
    try {
      lock_part();
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      if (relevance == Relevance::Optional) result_.variant_errors.push_back(error);
      has_failed = true;
    }
    if (has_failed || !result_.stale.empty()) result_.fallback = old_lock_;

    result_.stale = std::move(required_stale);
    options_.offline = was_offline;
  }

  void lock_downloads() {
    for (const Repository& repository : stack_.repositories) {
      if (is_url(repository.key)) lock_download(repository.key, repository.place);
    }

    for (const Image& image : stack_.images) {
      for (const ImageFile& file : image.files) {
        if (file.kind != ImageFile::Kind::Url) continue;
        lock_with_relevance(relevance_of(image, options_.target),
                            [&] { lock_download(file.from, file.place); });
      }
    }
  }

  void lock_download(const std::string& url, const SourceLocation& place) {
    if (lock_.downloads.contains(url)) return;

    const std::string* old_sha256 = find_entry(old_lock_.downloads, url);
    if (old_sha256 != nullptr && !options_.updates(url)) {
      lock_.downloads[url] = *old_sha256;
    } else if (options_.offline) {
      result_.stale.push_back(url);
    } else {
      with_lock_error_context(place, "a download", [&] {
        const Download download = downloader_.download(url, ContentEncoding::Decode);
        lock_.downloads[url] = download.sha256;
      });
    }
  }

  void lock_source_if_relevant(const Stack& stack, const Component& component) {
    lock_with_relevance(relevance_of(stack, component, options_.target), [&] { lock_source(component); });
  }

  void lock_source(const Component& component) {
    if (!component.is_built()) return;
    const LockedComponent* old_entry = find_entry(old_lock_.components, component.name);

    // A checkout may lack a local source that only a variant needs. The source then keeps its old entry.
    if (is_local_source_missing(stack_, component.source)) {
      result_.missing_sources.emplace(component.name, missing_source_error(component));
      if (old_entry != nullptr && old_entry->source == source_description_of(component)) {
        lock_.components[component.name] = *old_entry;
      }
      return;
    }

    with_lock_error_context(component.place, component.name, [&] {
      if (const std::optional<LockedComponent> entry = sources_.lock(component, old_entry)) {
        lock_.components[component.name] = *entry;
        // Every build reads a local source again, offline, and should not repeat these warnings.
        if (!options_.offline) result_.warn(entry->project.warnings);
      } else {
        result_.stale.push_back("the component " + component.name);
      }
    });
  }

  // The requirements of a component are unknown until its source is locked.
  bool are_sources_locked(const std::vector<const Component*>& components) const {
    return std::ranges::all_of(components, [&](const Component* component) {
      return !component->is_built() || lock_.components.contains(component->name);
    });
  }

  void lock_uv_members(const Stack& stack) {
    for (const Component& component : stack.components) {
      if (stack_.find(component.name) == nullptr) lock_source_if_relevant(stack, component);
    }
  }

  void lock_images(const Stack& stack) {
    for (const Image& image : stack.images) {
      if (image.wheels || !are_sources_locked(stack.components_of(image))) continue;
      lock_with_relevance(relevance_of(image, options_.target), [&] { python_.lock_image(stack, image); });
    }
  }

  void lock_packages_without_wheels(const Stack& stack) {
    for (const Component& component : stack.components) {
      if (component.is_wheelless_dependency) lock_source_if_relevant(stack, component);
    }
  }

  void lock_builds(const Stack& stack) {
    for (const Component& component : stack.components) {
      if (!component.is_built()) continue;
      if (!are_sources_locked({&component}) || !are_sources_locked(stack.dependencies_of(component))) {
        continue;
      }
      lock_with_relevance(relevance_of(stack, component, options_.target), [&] {
        python_.lock_build(stack, component);
        conda_.lock_build_tools(stack, component);
      });
    }
  }

  void lock_toolkits(const Stack& stack) {
    for (const Image& image : stack.images) {
      if (!image.toolkit || !are_sources_locked(stack.components_of(image))) continue;
      lock_with_relevance(relevance_of(image, options_.target), [&] {
        python_.lock_toolkit(stack, image);
        conda_.lock_toolkit(stack, image);
      });
    }
  }

  void lock_interpreter_and_installers(const Stack& stack) {
    conda_.lock_python(stack);

    const bool needs_installers =
        !stack.python.version.empty() || !stack.components.empty() || conda_.is_used();
    if (needs_installers) python_.lock_installers("installers", kInstallers, stack);
    if (conda_.is_used()) python_.lock_installers("conda installer", kCondaInstaller, stack);
  }

  Stack stack_;  // as read_stack() returned it, apart from the version of glibc
  const Lock& old_lock_;
  LockOptions options_;
  LockResult result_;
  Lock& lock_ = result_.lock;

  HostTools tools_;
  Downloader downloader_;
  SourceLocker sources_;
  PythonLocker python_;
  CondaLocker conda_;
};

}  // namespace

void LockResult::warn(const std::vector<Warning>& more_warnings) {
  const auto identity_of = [](const Warning& warning) {
    const SourceLocation place = warning.place.value_or(SourceLocation());
    return place.file + ":" + std::to_string(place.line) + ": " + warning.message;
  };
  for (const Warning& warning : more_warnings) {
    if (!contains(warnings, identity_of(warning), identity_of)) warnings.push_back(warning);
  }
}

Lock LockResult::lock_to_save() const {
  Lock merged = lock;
  merged.add_missing_entries(fallback);
  return merged;
}

LockResult lock_stack(const Stack& stack, const Lock& old_lock, const site::Settings& settings,
                      const LockOptions& options) {
  LockResult result = StackLocker(stack, old_lock, settings, options).run();
  if (options.offline) return result;

  Lock first_lock = result.lock_to_save();
  if (!add_late_requirements(first_lock,
                             undeclared_frameworks(with_lock_applied(stack, result.lock), result.lock)))
    return result;
  LockOptions without_updates = options;
  without_updates.update_all = false;
  without_updates.update.clear();
  LockResult second_result = StackLocker(stack, first_lock, settings, without_updates).run();
  second_result.warn(result.warnings);
  return second_result;
}

void with_lock_error_context(const SourceLocation& place, const std::string& subject,
                             const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot lock " + subject);
    error.locate(place);
    throw;
  }
}

std::string kit_digest() {
  KeyHasher hasher("kit");
  for (const auto& [path, script] : embedded_directory("kit")) hasher.add(path, script);
  return finish_lock_digest(hasher);
}

}  // namespace slipway::stack

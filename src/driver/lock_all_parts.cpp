// Locks the parts of a stack one after another, so that each part can borrow the entries of the earlier
// parts.

#include "driver/lock_all_parts.hpp"

#include <list>

#include "base/text.hpp"

namespace slipway::driver {
namespace {

Warning warning_of(const Error& error, const std::string& consequence) {
  return {.message = error.what() + consequence, .place = error.place(), .remedy = error.remedy()};
}

class WholeStackLocker {
 public:
  WholeStackLocker(StackFile& file, const stack::LockOptions& options) : file_(file), options_(options) {}

  LockReport run(const PlatformChanges& changes) {
    for (const image::Platform& platform : changes.dropped) file_.forget_platform(platform.str());
    std::vector<image::Platform> required = changes.added;
    for (const auto& [name, lock] : file_.lock_file().parts)
      stack::append(required, {image::Platform::parse(name.platform)});

    // The host comes first, so that the other platforms follow the host's versions.
    std::vector<image::Platform> platforms;
    if (!stack::contains(changes.dropped, image::Platform::host())) platforms = {image::Platform::host()};
    stack::append(platforms, required);
    if (platforms.empty()) {
      throw Error(Fault::Input, "the lock would have no platform left")
          .remedy("add --platform, or remove the lock");
    }
    shows_platforms_ = platforms.size() > 1;

    for (const image::Platform& platform : platforms) {
      const bool is_required = required.empty() || stack::contains(required, platform);
      for (StackPart& part : parts_.emplace_back(file_.parts_for(platform))) try_to_lock(part, is_required);
    }

    for (const Warning& warning : file_.warnings(locked_parts_)) report_.warnings.push_back(warning);
    if (!locked_parts_.empty()) report_.is_written = file_.save();
    return report_;
  }

 private:
  // Such as "hopper for linux/arm64". Empty if there is only one part.
  std::string label_of(const StackPart& part) const {
    const auto& [platform, combination] = part.name();
    if (!shows_platforms_) return combination;
    return combination.empty() ? platform : combination + " for " + platform;
  }

  void try_to_lock(StackPart& part, bool is_required) {
    try {
      lock(part);
    } catch (Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      if (!label_of(part).empty()) error.prefix(label_of(part));
      if (is_required && !report_.failure) {
        report_.failure = error;
      } else {
        report_.warnings.push_back(warning_of(error, ""));
      }
    }
  }

  void lock(StackPart& part) {
    const std::string prefix = label_of(part).empty() ? "" : label_of(part) + ": ";
    stack::LockOptions options = options_;
    options.report_progress = [&](const std::string& line) { options_.report_progress(prefix + line); };
    part.set_base_image_callbacks(options, store_, registries_, /*named_contexts=*/{});

    if (options.update_all && !updated_.parts.empty()) {
      // What an earlier part has just resolved is new enough, and must not be resolved to something else.
      part.start_from({.kit = updated_.kit});
      options.update_all = false;
      options.update = {"base"};
      StackFile::borrow_entries(part, updated_, settings_, options);
    } else if (!options.update_all) {
      StackFile::borrow_entries(part, file_.lock_file(), settings_, options);
    }
    part.lock(settings_, options);
    part.keep_saved_pins_of_unlocked_variants();
    report_unlocked_variants(part, prefix);

    // Rendering validates the lock. So an unusable lock is never saved.
    part.render(stack::Preflight::Omit, stack::KitScripts::Omit);
    file_.keep(part);
    updated_.kit = part.current().kit;
    updated_.parts[part.name()] = part.result().lock_to_save();
    locked_parts_.push_back(&part);

    // For a new part, the list of changes would just repeat the file.
    if (!part.has_lock()) return;
    for (const std::string& change : stack::describe_changes(part.saved(), part.result().lock_to_save())) {
      report_.changes.push_back(prefix + change);
    }
  }

  // A source that is missing is an error if the main image needs the source.
  // If only variants, the stack's additional images, cannot be locked, the lock is still useful.
  void report_unlocked_variants(const StackPart& part, const std::string& prefix) {
    std::vector<Warning> warnings;
    for (const auto& [component, missing_source] : part.result().missing_sources) {
      if (!part.written().main_image().without.contains(component)) throw missing_source;
      warnings.push_back(warning_of(missing_source, ", so its variants are not locked"));
    }
    for (const Error& error : part.result().variant_errors) {
      warnings.push_back(warning_of(error, "\nThe variants that need this are not locked."));
    }
    for (Warning& warning : warnings) {
      warning.message.insert(0, prefix);
      report_.warnings.push_back(warning);
    }
  }

  StackFile& file_;
  const stack::LockOptions& options_;
  const site::Settings settings_ = site::Settings::load();
  registry::Registries registries_{settings_};
  store::Store store_{store::default_store_path()};

  bool shows_platforms_ = false;
  std::list<std::vector<StackPart>> parts_;  // for each platform
  std::vector<const StackPart*> locked_parts_;
  stack::LockFile updated_;  // the parts that this command has locked so far
  LockReport report_;
};

}  // namespace

LockReport lock_all_parts(StackFile& file, const PlatformChanges& platforms,
                          const stack::LockOptions& options) {
  return WholeStackLocker(file, options).run(platforms);
}

}  // namespace slipway::driver

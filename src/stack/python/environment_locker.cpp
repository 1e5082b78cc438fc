// Makes the lock file's entry for one Python environment, such as the packages of an image or of a build. The
// old entry is kept if it is "fresh", which means that its inputs are unchanged. Otherwise uv resolves the
// environment again, and changes as few versions as possible.
//
// uv picks the newest version of a package, unless it is given a preferred version that still fits.
// It accepts one preference for each package. The first of these sources that has the package wins:
//
//   1. for an image, the version that is installed in the base;
//   2. a version that the base recommends;
//   3. the environment's old entry;
//   4. the reference environment, such as the main image for a variant.

#include "stack/python/environment_locker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stack/python/environments.hpp"
#include "stack/python/late_requirements.hpp"
#include "stack/python/resolver.hpp"

namespace slipway::stack {
namespace {

// Adds the pins (the locked versions) of the packages that `preferences` does not have yet.
void add_weaker_preferences(const std::vector<PinnedPackage>& pins, Environment& preferences) {
  for (const PinnedPackage& pin : pins) {
    if (preferences.find(pin.name) == nullptr) preferences.pins.push_back(pin);
  }
}

// Puts the base's installed versions before `preferences`, except for the packages in `skipped_names`.
std::vector<PinnedPackage> with_base_versions_first(const ResolveRequest& request,
                                                    const Environment& preferences,
                                                    const Strings& skipped_names) {
  Environment combined;
  for (const BasePackage& package : request.base_packages) {
    if (contains(skipped_names, package.name)) continue;
    combined.pins.push_back({.name = package.name, .version = package.version});
  }
  add_weaker_preferences(preferences.pins, combined);
  return combined.pins;
}

// The base's packages that got neither their installed version nor the version in `second_choices`.
Strings packages_that_missed_second_choice(const ResolveRequest& request,
                                           const std::vector<PinnedPackage>& pins,
                                           const Environment& second_choices) {
  Strings names;
  for (const PinnedPackage& pin : pins) {
    const bool replaces_base_package =
        !pin.in_base && contains(request.base_packages, pin.name, &BasePackage::name);
    const PinnedPackage* second_choice = second_choices.find(pin.name);
    if (replaces_base_package && second_choice != nullptr && second_choice->version != pin.version) {
      names.push_back(pin.name);
    }
  }
  return names;
}

// An index may gain further files for an existing version, and taking such a file would change the build.
// So a package whose version did not move keeps its old list of files, if the index still has those files.
void restore_old_file_lists(const Environment& old_pins, std::vector<PinnedPackage>& pins) {
  for (PinnedPackage& pin : pins) {
    const PinnedPackage* old_pin = old_pins.find(pin.name);
    if (old_pin == nullptr) continue;

    const bool is_same_release = old_pin->revision() == pin.revision() && old_pin->url == pin.url &&
                                 old_pin->directory == pin.directory && old_pin->in_base == pin.in_base;
    const auto is_on_index = [&](const std::string& hash) { return contains(pin.hashes, hash); };
    if (is_same_release && std::ranges::all_of(old_pin->hashes, is_on_index)) pin = *old_pin;
  }
}

// The names of the packages that one extra of a package adds.
Strings packages_of_extra(const PackageMetadata& package, const std::string& extra) {
  const std::string marker = "extra == \"" + extra + "\"";
  Strings names;
  for (const std::string& requirement : package.requirements) {
    if (requirement.find(marker) != std::string::npos) names.push_back(required_name(requirement));
  }
  return names;
}

// The base's packages that the request names, and the packages that their requested extras add.
Strings required_base_packages(const ResolveRequest& request) {
  Strings names;
  for (const std::string& requirement : request.all_requirements()) {
    const auto package =
        std::ranges::find(request.base_packages, required_name(requirement), &BasePackage::name);
    if (package == request.base_packages.end()) continue;

    append(names, {package->name});
    for (const std::string& extra : extras_of(requirement)) append(names, packages_of_extra(*package, extra));
  }
  return names;
}

// uv takes an sdist's late requirements only if the sdist has no static metadata.
Strings missed_late_requirements(const ResolveRequest& request, const Environment& solution) {
  Strings missed;
  if (request.use != ResolveRequest::Use::Image) return missed;
  for (const PackageMetadata& sdist : request.sdist_late_requirements) {
    const PinnedPackage* pin = solution.find(sdist.name);
    if (pin == nullptr || !pin->source) continue;
    for (const std::string& requirement : sdist.requirements) {
      if (solution.find(required_name(requirement)) == nullptr) missed.push_back(requirement);
    }
  }
  return missed;
}

// uv asks an index about every requirement at once, so a runaway list would flood the index for minutes.
// The largest real environments have fewer than 2,000 packages.
void refuse_oversized_request(const ResolveRequest& request) {
  constexpr size_t kMostRequirements = 5000;
  const size_t count = request.all_requirements().size();
  if (count <= kMostRequirements) return;
  throw Error(Fault::Input, fmt::format("there are {} requirements, and at most {} can be resolved together",
                                        count, kMostRequirements))
      .remedy("list only the packages to install, and move the other versions to a constraints file (-c)");
}

}  // namespace

bool EnvironmentLocker::lock(EnvironmentSpec spec) {
  if (result_.lock.python.contains(spec.name) || keep_if_fresh(spec)) return false;
  if (spec.request.all_requirements().empty()) return false;
  if (options_.offline) {
    report_stale(spec);
    return false;
  }

  with_lock_error_context(spec.place, "the Python packages for " + describe_environment(spec.name), [&] {
    refuse_oversized_request(spec.request);
    options_.report_progress("resolve the Python packages for " + describe_environment(spec.name));
    result_.lock.python.emplace(spec.name, make_new_entry(spec));
  });
  return true;
}

const Environment* EnvironmentLocker::old_entry_to_keep(const std::string& name) const {
  const Environment* old_entry = find_entry(old_lock_.python, name);
  if (old_entry == nullptr || options_.update_all) return nullptr;

  for (const PinnedPackage& pin : old_entry->pins) {
    if (packages_to_update_.contains(pin.name)) return nullptr;
  }
  return old_entry;
}

// Copies a fresh old entry into the new lock. Returns false if there is no such entry.
bool EnvironmentLocker::keep_if_fresh(const EnvironmentSpec& spec) {
  const Environment* old_entry = old_entry_to_keep(spec.name);
  if (old_entry == nullptr || spec.ignores_old_pins) return false;

  const bool is_fresh =
      old_entry->inputs == spec.request.digest() || old_entry->inputs == spec.request.first_release_digest();
  if (is_fresh) result_.lock.python[spec.name] = *old_entry;
  return is_fresh;
}

void EnvironmentLocker::report_stale(const EnvironmentSpec& spec) {
  // Slipway 0.1.0 left relaxed requirements out, and wrote no entry for an environment that had no others.
  // Such a lock must still pass --locked.
  const bool has_only_relaxed = spec.request.all_requirements() == spec.request.relaxed;
  if (has_only_relaxed && !old_lock_.python.contains(spec.name)) return;

  append(result_.stale, {"the Python packages for " + describe_environment(spec.name)});
}

Environment EnvironmentLocker::make_new_entry(EnvironmentSpec& spec) const {
  // The digest is taken first, because a later check for freshness will not read the base.
  ResolveRequest& request = spec.request;
  Environment entry{.inputs = request.digest()};
  if (spec.add_base_packages) spec.add_base_packages(request);
  request.sdist_late_requirements = late_requirements_of_sdists(old_lock_);

  entry.pins = resolve(spec);
  if (const Strings missed = missed_late_requirements(request, entry); !missed.empty()) {
    append(request.late_requirements, missed);
    entry.pins = resolve(spec);
  }
  restore_old_file_lists(old_pins_to_keep(spec), entry.pins);
  if (request.use == ResolveRequest::Use::Image) entry.wanted_of_base = required_base_packages(request);
  return entry;
}

// The pins of the environment's old entry, without the pins that are to be updated.
Environment EnvironmentLocker::old_pins_to_keep(const EnvironmentSpec& spec) const {
  const Environment* old_entry = find_entry(old_lock_.python, spec.name);
  if (old_entry == nullptr || options_.update_all || spec.ignores_old_pins) return {};

  Environment kept{.pins = old_entry->pins};
  std::erase_if(kept.pins, [&](const PinnedPackage& pin) { return packages_to_update_.contains(pin.name); });
  return kept;
}

// The preferences from sources 2 to 4 in the list at the top of this file.
Environment EnvironmentLocker::preferred_pins(const EnvironmentSpec& spec) const {
  Environment preferences;
  for (const auto& [name, version] : spec.request.base_recommendations) {
    preferences.pins.push_back({.name = name, .version = version});
  }
  if (spec.ignores_old_pins) return preferences;

  add_weaker_preferences(old_pins_to_keep(spec).pins, preferences);
  if (const Environment* reference = find_entry(result_.lock.python, spec.reference_environment)) {
    add_weaker_preferences(reference->pins, preferences);
  }
  return preferences;
}

std::vector<PinnedPackage> EnvironmentLocker::resolve(const EnvironmentSpec& spec) const {
  const ResolveRequest& request = spec.request;
  const auto resolve_preferring = [&](const std::vector<PinnedPackage>& preferred, Refresh refresh) {
    return resolve_python_packages(request, preferred, refresh, tools_, options_.report_progress);
  };

  const Environment preferences = preferred_pins(spec);
  const bool is_updating = options_.update_all || !options_.update.empty();
  const Refresh refresh = is_updating ? Refresh::Yes : Refresh::No;
  if (request.use != ResolveRequest::Use::Image) return resolve_preferring(preferences.pins, refresh);

  std::vector<PinnedPackage> pins =
      resolve_preferring(with_base_versions_first(request, preferences, {}), refresh);

  // A package that cannot keep the base's version gets the newest version, even if the old entry pinned
  // another. A second run gives such packages their next preference.
  const Strings moved_too_far = packages_that_missed_second_choice(request, pins, preferences);
  if (moved_too_far.empty()) return pins;
  return resolve_preferring(with_base_versions_first(request, preferences, moved_too_far), Refresh::No);
}

}  // namespace slipway::stack

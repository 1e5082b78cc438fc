// Reads an image's pylock.toml and pip requirements files into the input for the package resolver. Also
// hashes the bytes of the requirements files, to tell without parsing them that the lock file's entry is
// "fresh" (up to date). Paths start at the directory of the stack, the TOML file that describes the image.

#include "stack/python/image_requirements.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "stack/python/environments.hpp"
#include "stack/python/first_release.hpp"

namespace slipway::stack {
namespace {

// `request_digest` is the digest of the request before the requirements files were added.
// `files` includes the files that -r and -c name. Locks store the result, so the tags must not change.
std::string digest_with_file_bytes(const Stack& stack, const Image& image, const std::string& request_digest,
                                   const Strings& files) {
  KeyHasher hasher("unparsed question");
  hasher.add("question", request_digest);
  hasher.add_all("requirements", image.requirements);
  for (const std::string& file : files) {
    const fs::path path = stack.directory() / file;
    if (is_file(path)) hasher.add(file, read_file(path));
  }
  return finish_lock_digest(hasher);
}

std::string relative_to_stack(const Stack& stack, const fs::path& path) {
  return fs::absolute(path).lexically_normal().lexically_relative(fs::absolute(stack.directory()));
}

// Whether Slipway 0.1.0 wrote `entry` for the image's requirements files as they are. That release did not
// record the list of files.
bool is_first_release_entry(const Environment& entry, const Stack& stack, const Image& image,
                            const ResolveRequest& request) {
  if (!entry.files.empty() || image.requirements.empty()) return false;

  std::vector<fs::path> paths;
  for (const std::string& file : image.requirements) paths.push_back(stack.directory() / file);
  return entry.inputs == first_release_digest_with_files(request, paths);
}

// The version of a component from git or from a directory is known only after its build. The build checks
// that version against the image's `pip` list, but does not read the requirements files.
std::vector<Warning> unchecked_version_warnings(const Stack& stack, const Image& image,
                                                const ResolveRequest& request, const Strings& requirements) {
  Variables unchecked_providers;
  for (const Component* component : stack.components_of(image)) {
    if (!component->is_built() || component->is_wheelless_dependency) continue;
    for (const std::string& name : component->provides) {
      const bool is_settled = request.provided_versions.contains(name) || is_relaxed(stack, image, name);
      if (!is_settled) unchecked_providers[name] = component->name;
    }
  }

  std::vector<Warning> warnings;
  for (const std::string& requirement : requirements) {
    const std::string* provider = find_entry(unchecked_providers, required_name(requirement));
    if (provider == nullptr || requirement.find_first_of("<>=@") >= requirement.find(';')) continue;
    warnings.push_back({.message = quote(requirement) + " is ignored, because the component " + *provider +
                                   " provides the package",
                        .place = image.place,
                        .remedy = "to check the component's version, move the requirement to the pip list",
                        .rule = kIgnoredRequirementRule});
  }
  return warnings;
}

}  // namespace

void add_pylock_of(const Stack& stack, const Image& image, ResolveRequest& request) {
  if (image.pylock.empty()) return;

  const fs::path path = (stack.directory() / image.pylock).lexically_normal();
  if (!is_file(path)) {
    throw Error(Fault::Input, "there is no file " + quote(path.string()))
        .remedy("paths start at the stack's directory");
  }
  add_pylock(path, request.requirements);

  for (const Component* component : stack.components_of(image)) {
    if (component->is_wheelless_dependency) continue;
    remove_requirements_of(component->provides, request.requirements.pylock_pins);
    for (const std::string& name : component->provides) request.requirements.hashes.erase(name);
  }
}

ParsedRequirementsFiles add_requirements_files_of(const Stack& stack, const Image& image,
                                                  ResolveRequest& request) {
  const std::string request_digest = request.digest();
  const size_t earlier_wanted_count = request.requirements.wanted.size();
  const size_t earlier_constraint_count = request.requirements.constraints.size();

  Strings files;
  std::vector<Warning> warnings;
  bool may_use_variables = false;
  const ReadFile read_and_record = [&](const std::string& path) -> std::optional<std::string> {
    if (!is_file(path)) return std::nullopt;
    std::string bytes = read_file(path);
    if (bytes.find('$') != std::string::npos) may_use_variables = true;
    append(files, {relative_to_stack(stack, path)});
    return bytes;
  };
  for (const std::string& file : image.requirements) {
    const fs::path path = (stack.directory() / file).lexically_normal();
    std::ranges::move(add_requirements_file(path, read_and_record, FileOrigin::Stack, request.requirements),
                      std::back_inserter(warnings));
  }

  const Requirements& all = request.requirements;
  Strings from_files(all.wanted.begin() + earlier_wanted_count, all.wanted.end());
  from_files.insert(from_files.end(), all.constraints.begin() + earlier_constraint_count,
                    all.constraints.end());
  std::ranges::move(unchecked_version_warnings(stack, image, request, from_files),
                    std::back_inserter(warnings));

  if (may_use_variables) files.clear();
  return {.files = files,
          .digest = digest_with_file_bytes(stack, image, request_digest, files),
          .warnings = warnings};
}

std::optional<Warning> first_release_warning(const Environment& entry, const Stack& stack, const Image& image,
                                             ResolveRequest request) {
  if (!is_first_release_entry(entry, stack, image, request)) return std::nullopt;

  Warning warning{.message = "Slipway 0.1.0 locked " + environment_of(image) +
                             ", and left out parts of its requirements files",
                  .place = image.place,
                  .remedy = "to honour the whole files, run slipway lock --update",
                  .rule = kIgnoredRequirementRule};
  try {
    add_requirements_files_of(stack, image, request);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    warning.message += std::string(": ") + error.what();
    return warning;
  }

  const Strings& options = request.requirements.uv_options;
  if (options.empty() && request.first_release_digest() == entry.inputs) return std::nullopt;
  if (!options.empty()) warning.message += ", such as " + options.front();
  return warning;
}

bool is_fresh_without_parsing(const Environment& entry, const Stack& stack, const Image& image,
                              const ResolveRequest& request) {
  if (!entry.files.empty()) {
    return entry.unparsed_inputs == digest_with_file_bytes(stack, image, request.digest(), entry.files);
  }
  return is_first_release_entry(entry, stack, image, request);
}

}  // namespace slipway::stack

// Reads an image's pylock.toml and pip requirements files into the input for the package resolver. Also
// hashes the bytes of the requirements files, to tell without parsing them that the lock file's entry is
// "fresh" (up to date). Paths start at the directory of the stack, the TOML file that describes the image.

#include "stack/python/image_requirements.hpp"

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

RequirementsFingerprint add_requirements_files_of(const Stack& stack, const Image& image,
                                                  ResolveRequest& request) {
  const std::string request_digest = request.digest();

  Strings files;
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
    add_requirements_file(path, read_and_record, Expansion::EnvironmentVariables, request.requirements);
  }

  if (may_use_variables) files.clear();
  return {.files = files, .digest = digest_with_file_bytes(stack, image, request_digest, files)};
}

bool is_fresh_without_parsing(const Environment& entry, const Stack& stack, const Image& image,
                              const ResolveRequest& request) {
  if (!entry.files.empty()) {
    return entry.unparsed_inputs == digest_with_file_bytes(stack, image, request.digest(), entry.files);
  }
  if (image.requirements.empty()) return false;

  // An entry without a list of files may have been written by Slipway 0.1.0.
  std::vector<fs::path> paths;
  for (const std::string& file : image.requirements) paths.push_back(stack.directory() / file);
  return entry.inputs == first_release_digest_with_files(request, paths);
}

}  // namespace slipway::stack

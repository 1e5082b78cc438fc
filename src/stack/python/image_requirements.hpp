#pragma once

// Adds the pylock.toml and the pip requirements files that an image's description names to the input
// for the package resolver. The resolved versions go into a lock file, which is "fresh" while that
// input is unchanged.
//
// Parsing requirements files needs the host's Python, but a build from a fresh lock must work without Python.
// So the lock also has a digest over the files' bytes. While that digest matches, the files are not parsed.

#include <optional>
#include <string>
#include <vector>

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Adds the image's pylock.toml, if it has one, without the packages that the image's components provide.
void add_pylock_of(const Stack& stack, const Image& image, ResolveRequest& request);

struct ParsedRequirementsFiles {
  // The values for Environment::files and Environment::unparsed_inputs.
  Strings files;  // empty if the result of parsing may also depend on environment variables
  std::string digest;

  std::vector<Warning> warnings;  // what the files say, and a lock does not honour
};

// Parses the image's requirements files, and adds them to `request`.
ParsedRequirementsFiles add_requirements_files_of(const Stack& stack, const Image& image,
                                                  ResolveRequest& request);

// Slipway 0.1.0 dropped parts of requirements files, such as --pre. Its entries still count as fresh, so this
// function returns a warning if `entry` is from that release, and the image's files have such parts.
// `request` is complete except for the requirements files.
std::optional<Warning> first_release_warning(const Environment& entry, const Stack& stack, const Image& image,
                                             ResolveRequest request);

// Whether `entry` is known to be fresh without parsing. If the result is false, the entry may still be fresh.
// `request` is complete except for the requirements files.
bool is_fresh_without_parsing(const Environment& entry, const Stack& stack, const Image& image,
                              const ResolveRequest& request);

}  // namespace slipway::stack

#pragma once

// Adds the pylock.toml and the pip requirements files that an image's description names to the input
// for the package resolver. The resolved versions go into a lock file, which is "fresh" while that
// input is unchanged.
//
// Parsing requirements files needs the host's Python, but a build from a fresh lock must work without Python.
// So the lock also has a digest over the files' bytes. While that digest matches, the files are not parsed.

#include <string>

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Adds the image's pylock.toml, if it has one, without the packages that the image's components provide.
void add_pylock_of(const Stack& stack, const Image& image, ResolveRequest& request);

// The values for Environment::files and Environment::unparsed_inputs.
struct RequirementsFingerprint {
  Strings files;  // empty if the result of parsing may also depend on environment variables
  std::string digest;
};

// Parses the image's requirements files, and adds them to `request`.
RequirementsFingerprint add_requirements_files_of(const Stack& stack, const Image& image,
                                                  ResolveRequest& request);

// Whether `entry` is known to be fresh without parsing. If the result is false, the entry may still be fresh.
// `request` is complete except for the requirements files.
bool is_fresh_without_parsing(const Environment& entry, const Stack& stack, const Image& image,
                              const ResolveRequest& request);

}  // namespace slipway::stack

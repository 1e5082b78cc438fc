// Computes the digest of a ResolveRequest, the input for resolving one set of Python packages. A lock
// file stores the digest beside the resolved versions, and those versions are out of date ("stale") once
// the digest differs.
//
// Users' locks hold the digests that this file computes. Any change of a string that names a KeyHasher or
// tags a field, or of the order of the fields, would make those locks stale. That includes "question", which
// is the stored word for a request.

#include "stack/python/resolve_request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/version.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::stack {
namespace {

void hash_unordered(KeyHasher& hasher, const char* tag, Strings values) {
  std::ranges::sort(values);
  hasher.add_all(tag, values);
}

// The fields that both digests have. The two digests differ in what counts as `wanted`.
void hash_common_fields(KeyHasher& hasher, const ResolveRequest& request, const Strings& wanted) {
  const Requirements& requirements = request.requirements;
  hash_unordered(hasher, "wanted", wanted);
  hash_unordered(hasher, "constraints", requirements.constraints);
  hash_unordered(hasher, "fixed", requirements.pylock_pins);
  hash_unordered(hasher, "links", requirements.find_links);
  hash_unordered(hasher, "files", requirements.file_urls);
  hash_unordered(hasher, "overrides", request.overrides);
  hash_unordered(hasher, "excluded", request.excluded);

  // The order of the indexes is their priority.
  hasher.add_all("indexes", requirements.indexes);
  for (const auto& [name, hashes] : requirements.hashes) hasher.add_all(name, hashes);
  for (const auto& [name, url] : request.index_of) hasher.add(name, url);

  hasher.add("python", request.python);
  hasher.add("platform", uv_platform_for(request.platform, request.glibc));
  if (!request.exclude_newer.empty()) hasher.add("exclude newer", request.exclude_newer);
}

// uv knows only the platforms manylinux 2.17, 2.28, and 2.31 to 2.40.
// Returns the minor version of the newest such platform that glibc 2.`glibc_minor` can run.
int newest_manylinux_minor(int glibc_minor) {
  if (glibc_minor >= 31) return std::min(glibc_minor, 40);
  if (glibc_minor >= 28) return 28;
  return 17;
}

}  // namespace

Strings ResolveRequest::all_requirements() const {
  Strings combined = requirements.wanted;
  append(combined, requirements.pylock_pins);
  append(combined, relaxed);
  if (use == Use::Image) append(combined, late_requirements);
  return combined;
}

std::string ResolveRequest::digest() const {
  KeyHasher hasher("question 2");
  hash_common_fields(hasher, *this, all_requirements());
  hash_unordered(hasher, "options", requirements.uv_options);
  hash_unordered(hasher, "relaxed", relaxed);
  hash_unordered(hasher, "jit", jit_constraints);
  for (const auto& [name, version] : provided_versions) hasher.add(name, version);
  hasher.add("base", base_digest);
  return finish_lock_digest(hasher);
}

std::string ResolveRequest::first_release_digest() const {
  // Slipway 0.1.0 left out relaxed requirements (those whose version is ignored). It counted late
  // requirements (those that only a built wheel revealed) for builds as well as for images.
  Strings wanted = requirements.wanted;
  append(wanted, late_requirements);

  KeyHasher hasher("question");
  hash_common_fields(hasher, *this, wanted);
  return finish_lock_digest(hasher);
}

std::string uv_platform_for(const image::Platform& platform, const std::string& glibc) {
  std::string processor = platform.architecture;
  if (processor == "amd64") processor = "x86_64";
  if (processor == "arm64") processor = "aarch64";

  // The added ".0" makes sure that there is a minor version.
  const Version default_version{2, 28};
  const int glibc_minor = parse_version(glibc + ".0").value_or(default_version).at(1);
  return fmt::format("{}-manylinux_2_{}", processor, newest_manylinux_minor(glibc_minor));
}

}  // namespace slipway::stack

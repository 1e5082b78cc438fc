#include "stack/python/resolve_request.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/version.hpp"

namespace slipway::stack {
namespace {

void add_sorted(KeyHasher& hash, const char* tag, Words words) {
  std::ranges::sort(words);
  hash.add_all(tag, words);
}

// The members that Slipway 0.1.0 had. Released locks depend on this order.
void add_first_members(KeyHasher& hash, const ResolveRequest& question, const Words& wanted) {
  const Requirements& requirements = question.requirements;
  add_sorted(hash, "wanted", wanted);
  add_sorted(hash, "constraints", requirements.constraints);
  add_sorted(hash, "fixed", requirements.fixed);
  add_sorted(hash, "links", requirements.find_links);
  add_sorted(hash, "files", requirements.file_urls);
  add_sorted(hash, "overrides", question.overrides);
  add_sorted(hash, "excluded", question.excluded);
  hash.add_all("indexes", requirements.indexes);
  for (const auto& [name, hashes] : requirements.hashes) hash.add_all(name, hashes);
  for (const auto& [name, url] : question.index_of) hash.add(name, url);
  hash.add("python", question.python).add("platform", platform_for(question.glibc));
  if (!question.exclude_newer.empty()) hash.add("exclude newer", question.exclude_newer);
}

}  // namespace

std::string platform_for(const std::string& glibc) {
  utsname names{};
  ::uname(&names);
  const int minor = parse_version(glibc + ".0").value_or(Version{2, 28})[1];
  // uv knows manylinux 2.17, 2.28, and 2.31 to 2.40.
  int known = 17;
  if (minor >= 28) known = 28;
  if (minor >= 31) known = std::min(minor, 40);
  return fmt::format("{}-manylinux_2_{}", names.machine, known);
}

Words ResolveRequest::wanted() const {
  Words all = requirements.wanted;
  append(all, requirements.fixed);
  append(all, relaxed);
  if (use == Use::Image) append(all, late);
  return all;
}

std::string ResolveRequest::digest() const {
  KeyHasher hash("question 2");
  add_first_members(hash, *this, wanted());
  add_sorted(hash, "options", requirements.uv_options);
  add_sorted(hash, "relaxed", relaxed);
  add_sorted(hash, "jit", jit_constraints);
  for (const auto& [name, version] : provided_versions) hash.add(name, version);
  return hash.add("base", base_digest).finish().hex().substr(0, 16);
}

std::string ResolveRequest::first_release_digest() const {
  Words with_late = requirements.wanted;
  append(with_late, late);
  KeyHasher hash("question");
  add_first_members(hash, *this, with_late);
  return hash.finish().hex().substr(0, 16);
}

}  // namespace slipway::stack

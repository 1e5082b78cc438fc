// Recognises a licensed file by its package, its name, its SONAME or its directory.

#include "driver/slim/licensed_files.hpp"

#include <algorithm>

#include "audit/knowledge/knowledge.hpp"
#include "base/text.hpp"

namespace slipway::driver {

std::vector<std::string> LicensedFiles::owners_of(const RootPath& path) const {
  std::vector<std::string> names;
  for (const audit::Package* owner : {packages_.owner(path), packages_.conda_owner(path)}) {
    if (owner != nullptr) names.push_back(owner->name);
  }
  return names;
}

std::string LicensedFiles::name_of(const RootPath& path) const {
  const std::vector<std::string> owners = owners_of(path);
  return owners.empty() ? path.name() : owners.front();
}

bool LicensedFiles::must_stay_unchanged(const RootPath& path, const audit::FileFacts& facts) {
  const std::vector<std::string> owners = owners_of(path);

  bool is_exception = false;
  for (const std::string& pattern : exceptions_) {
    const audit::Glob glob(pattern);
    // Python's tools spell one name in several ways, such as nvidia_cublas and nvidia-cublas.
    const auto names_owner = [&](const std::string& owner) {
      return glob.matches(owner) || audit::matches_any({normalize_python_name(pattern)}, owner);
    };
    if (!glob.matches(path.name()) && !glob.matches(path.str()) && std::ranges::none_of(owners, names_owner))
      continue;
    used_exceptions_.insert(pattern);
    is_exception = true;
  }
  if (is_exception) return false;

  return std::ranges::any_of(audit::knowledge().packages, [&](const audit::PackageKnowledge& known) {
    if (!known.must_stay_unchanged) return false;
    const auto is_listed = [&](const std::string& owner) {
      return audit::matches_any(known.packages, owner);
    };
    const bool has_listed_soname =
        facts.dynamic && audit::matches_any(known.libraries, facts.dynamic->soname);
    return std::ranges::any_of(owners, is_listed) || has_listed_soname ||
           audit::matches_any(known.libraries, path.name()) || audit::matches_any(known.paths, path.str());
  });
}

std::vector<std::string> LicensedFiles::unused_exceptions() const {
  std::vector<std::string> unused = exceptions_;
  std::erase_if(unused, [&](const std::string& pattern) { return used_exceptions_.contains(pattern); });
  return unused;
}

}  // namespace slipway::driver

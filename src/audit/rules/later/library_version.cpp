// Tells which release a shared library of an audited image is.

#include "audit/rules/later/library_version.hpp"

namespace slipway::audit {

Version version_of_library(const AuditContext& context, const Binary& library) {
  constexpr std::string_view kExtension = ".so.";
  // A wheel has no symlinks, so there the file has the library's SONAME, with at most two components.
  constexpr size_t kComponentsOfFullName = 3;

  const std::string name = library.path.name();
  const size_t extension = name.find(kExtension);
  if (extension == std::string::npos) return {};
  Version in_name = leading_version(name.substr(extension + kExtension.size()));
  if (in_name.size() >= kComponentsOfFullName) return in_name;

  // A package that merely bundles the library has an unrelated version.
  const Package* owner = context.packages.owner(library.path);
  Version of_package = owner == nullptr ? Version() : leading_version(owner->version);
  if (first_components(of_package, 1) == first_components(in_name, 1) && owner != nullptr &&
      owner->name != "torch")
    return of_package;
  return first_components(in_name, 1);
}

}  // namespace slipway::audit

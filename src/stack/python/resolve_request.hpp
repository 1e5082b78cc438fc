#pragma once

// Everything that decides how one Python environment is resolved.
// The lock stores a digest of the request beside the resolved versions (the "pins").
// The pins are "fresh", and are kept, while that digest matches.

#include <string>
#include <vector>

#include "image/platform.hpp"
#include "stack/python/requirements.hpp"

namespace slipway::stack {

// The metadata of a package, which uv is given so that uv need not download or build the package.
struct PackageMetadata {
  std::string name;
  std::string version;  // empty means that the metadata holds for every version
  Strings requirements;
  Strings extras;  // the extras that the package offers
};

// A package that is installed in the base image.
struct BasePackage : PackageMetadata {
  bool requirements_are_met = false;  // by the base's other packages, directly and indirectly
};

struct ResolveRequest {
  enum class Use { Build, Image };

  Requirements requirements;
  Strings overrides;     // requirements that replace whatever any package requires of the same names
  Strings excluded;      // packages that the image's own projects provide, and no index may serve
  Variables index_of;    // for some names, the URL of the only index that may serve the name
  std::string sdist_of;  // if set, asks only for the sdist of this package, without its dependencies

  std::string python;  // the version of Python
  std::string glibc;   // the version of glibc, which decides the wheels that fit
  image::Platform platform = image::Platform::host();
  std::string exclude_newer;  // files uploaded after this date or time are ignored; may be empty
  Use use = Use::Build;

  // Requirements whose version the user told Slipway to ignore, with the key `relax`. Such a package is left
  // out if no version fits.
  Strings relaxed;
  // Requirements that a setup.py computes, which only the project's built wheel revealed. Builds ignore this
  // list, so that a new late requirement repeats no compile.
  Strings late_requirements;
  Strings jit_constraints;      // constraints on the tools of components that compile at run time
  Variables provided_versions;  // the known versions of `excluded` names, which other packages must accept
  std::string base_digest;      // of the base image whose Python packages can be used; may be empty

  // The members below are not in the digest, because they follow from `base_digest` or from the lock.
  // They are filled in only when the request is really resolved.
  std::vector<BasePackage> base_packages;
  Variables base_recommendations;  // versions that the base recommends for packages that it does not contain
  std::vector<PackageMetadata> sdist_late_requirements;

  // Everything that must be installed.
  Strings all_requirements() const;

  // The value for Environment::inputs. It does not depend on the order of the requirements.
  std::string digest() const;
  // The digest that Slipway 0.1.0 wrote for the same request. An entry with that digest is fresh too.
  std::string first_release_digest() const;
};

// uv's name for the platform with this version of glibc, such as "x86_64-manylinux_2_36".
std::string uv_platform_for(const image::Platform& platform, const std::string& glibc);

}  // namespace slipway::stack

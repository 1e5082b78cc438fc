#pragma once

// What locking needs to know of a base image. It is read from the base's files; nothing of the base is run.

#include "image/tree.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

struct BaseFiles {
  image::NodePtr tree;
  std::function<std::optional<std::string>(const RootPath&)> read;  // a small file, following symlinks
  std::string search_path;                                          // the image's PATH
};

// Such as "2.28"; empty if the base has no glibc.
std::string glibc_of(const BaseFiles& base);

// The packages of the Python that kit/system/python.sh would take from this base; none if it would take none.
// What `components` put in their place is left out.
std::vector<BasePackage> python_packages_of(const BaseFiles& base, const Python& python,
                                            const std::vector<const Component*>& components,
                                            HostTools& tools);

// The versions of Python packages that a base's environment variables say go with its libraries.
Variables versions_named_by(const std::vector<std::string>& env);

}  // namespace slipway::stack

#pragma once

// Finds the glibc version and the Python packages of a base image, which decide the package versions that can
// be locked for that base. Only the image's files are read, and no program of the image is run.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/root_path.hpp"
#include "image/tree.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Read access to the root file system of a base image.
struct BaseFiles {
  image::NodePtr tree;
  // Reads a small file, following symlinks. Returns nullopt if there is no such file.
  std::function<std::optional<std::string>(const RootPath&)> read;
  std::string search_path;  // the image's PATH
};

// The version of the base's glibc, such as "2.28". Empty if the base has no glibc.
std::string glibc_of(const BaseFiles& base);

// Whether the base has an nvcc where kit/compile/cuda.sh looks. `cuda_home` is the image's variable
// CUDA_HOME.
bool has_nvcc(const BaseFiles& base, const std::string& cuda_home);

// The packages of the interpreter that kit/system/python.sh would pick from this base for `python`. The list
// is empty if the base has no such interpreter. Packages that `components` (the projects that go into the
// image) replace are left out.
std::vector<BasePackage> python_packages_of(const BaseFiles& base, const Python& python,
                                            const std::vector<const Component*>& components,
                                            HostTools& tools);

// The versions of Python packages that match the base's native libraries, by package name.
// `env` is the base's environment variables, which announce such versions.
Variables versions_recommended_by(const std::vector<std::string>& env);

}  // namespace slipway::stack

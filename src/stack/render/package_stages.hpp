#pragma once

// Installs locked Python packages "apart": in stages of their own, from which other stages copy the files.
//
// A copy between stages moves no data in Slipway. So a package is downloaded, unpacked and stored once,
// however many builds and images use the package, and a change to one package leaves the other stages cached.
//
//   package.NAME     one large package, such as torch
//   package-group.N  a few small packages of an image, chosen by the hashes of their names
//   package-set.N    the files of several such stages, which a build or an image copies in one step

#include <string>
#include <vector>

#include "stack/render/stages.hpp"

namespace slipway::stack {

// The packages of one stage.
using PackageGroup = std::vector<PinnedPackage>;

// PyTorch's wheels depend on Triton under one of several names.
bool is_triton(const std::string& distribution);

// Moves each large package out of `pins`, into a group of its own.
std::vector<PackageGroup> take_large_packages(std::vector<PinnedPackage>& pins);
// Moves the packages out of `pins`, into groups. Leaves `pins` as they are if one step can quickly install
// all.
std::vector<PackageGroup> take_small_packages(std::vector<PinnedPackage>& pins);

struct InstallApart {
  std::vector<PackageGroup> groups;
  std::string python_stage;  // has the Python that the packages are for
  Strings protected_frameworks;
  Strings writable_directories;
};

// Writes the stages that are still missing, before the current stage.
// Returns the stages that together hold the packages' files, at their final paths, and nothing else.
Strings write_package_stages(RenderContext& context, const InstallApart& install);

}  // namespace slipway::stack

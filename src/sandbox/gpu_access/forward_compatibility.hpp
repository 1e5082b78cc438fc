#pragma once

// NVIDIA's forward compatibility: an image may bring a newer libcuda than the host's, in a directory named
// "compat", so that a newer CUDA runs on the host's older kernel module. That works only on some branches of
// the driver, and only on data-centre and professional GPUs. Elsewhere the newer libcuda fails to start,
// although the host's libcuda might have served.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Read access to an image. Both functions follow symlinks inside the image.
struct ImageReader {
  // The names in a directory. Empty if there is no such directory.
  std::function<std::vector<std::string>(const RootPath&)> list;
  // Returns nullopt if there is no such regular file.
  std::function<std::optional<Fd>(const RootPath&)> open;
};

// Returns the directory of the image's newest compat libcuda that works with the driver and the GPUs in
// `access`. Returns nullopt if the host's libcuda is to be used. `search_path` is the image's
// LD_LIBRARY_PATH.
std::optional<RootPath> choose_compat_directory(const GpuAccess& access, const ImageReader& image,
                                                const std::string& search_path);

}  // namespace slipway::sandbox

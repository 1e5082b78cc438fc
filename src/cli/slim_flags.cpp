// Declares and parses the flags that slim an image.

#include "cli/slim_flags.hpp"

#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::cli {

void SlimFlags::declare(Arguments& arguments) {
  arguments.repeated("--slim", "GPUS", gpus_, "Drop the GPU code that none of these GPUs can use");
  arguments.repeated("--slim-also", "PATTERN,...", also_,
                     "Slim these packages or files too, although their licence bars changes");
}

driver::SlimRequest SlimFlags::request(std::vector<Warning>& warnings) const {
  driver::SlimRequest request{.gpus = gpu::parse_targets(join(gpus_, ","))};
  if (!gpus_.empty() && request.gpus.empty()) throw malformed_flag("--slim", join(gpus_, ","), "GPU,...");
  for (const gpu::Target& gpu : request.gpus) {
    if (!gpu.is_known())
      warnings.push_back(gpu::unknown_target_warning(gpu, "and the image is slimmed for it"));
  }

  for (const std::string& pattern : split(join(also_, ","), ',')) {
    if (!trim(pattern).empty()) request.also.emplace_back(trim(pattern));
  }
  return request;
}

}  // namespace slipway::cli

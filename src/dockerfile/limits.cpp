#include "dockerfile/limits.hpp"

#include <fmt/core.h>

namespace slipway::dockerfile {

Error over_limit(const std::string& what, size_t limit, const std::string& unit, std::string remedy) {
  return Error(Fault::Input, fmt::format("{} is over the limit of {} {}", what, limit, unit))
      .remedy(std::move(remedy));
}

void require_small_file(std::string_view bytes, const std::string& file_name) {
  if (bytes.size() > kLargestFile) {
    throw over_limit("the file", kLargestFile >> 20, "MiB",
                     "check that it is the file you meant; keep long scripts and data in files of their own")
        .at({.file = file_name});
  }
}

void Budget::spend(size_t bytes) {
  spent_ += bytes;
  if (exhausted()) {
    throw over_limit("the expanded Dockerfile", kLargestPlan >> 20, "MiB",
                     "every step and stage gets a copy of the variables: keep large values in files");
  }
}

}  // namespace slipway::dockerfile

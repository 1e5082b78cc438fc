// Enforces the limits on a Dockerfile's size before and after variable expansion, and words their errors.

#include "dockerfile/limits.hpp"

#include <fmt/core.h>

#include <utility>

namespace slipway::dockerfile {

Error limit_error(const std::string& what, size_t limit, const std::string& unit, std::string remedy) {
  return Error(Fault::Input, fmt::format("{} is over the limit of {} {}", what, limit, unit))
      .remedy(std::move(remedy));
}

Error value_too_large() {
  return limit_error("an expanded value", kMaxValueGrowth / kMiB, "MiB",
                     "look for a variable that is repeated in its own value; keep large data in files");
}

void require_small_file(std::string_view bytes, const std::string& file_name) {
  if (bytes.size() <= kMaxFileSize) return;
  throw limit_error("the file", kMaxFileSize / kMiB, "MiB",
                    "check that you named the right file; keep long scripts and data in separate files")
      .at({.file = file_name});
}

void PlanSizeBudget::spend(size_t bytes) {
  spent_ += bytes;
  if (exhausted()) {
    throw limit_error("the expanded Dockerfile", kMaxPlanSize / kMiB, "MiB",
                      "every step and stage gets a copy of the variables: keep large values in files");
  }
}

}  // namespace slipway::dockerfile

#pragma once

// Limits on the size of a Dockerfile, and on what a Dockerfile may expand to.
//
// A few lines such as "ENV A=$A$A" double a value each time, so a small file can ask for any amount of
// memory. Every limit is far above real use. Raising a limit lets a bad file use more memory and time before
// the file is refused. docs/dockerfile.md lists the values for users.

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway::dockerfile {

constexpr size_t kMaxFileSize = 2 * kMiB;  // a Dockerfile or an ignore file
constexpr size_t kMaxInstructions = 50'000;
constexpr size_t kMaxStages = 1'000;
constexpr size_t kMaxTriggers = 1'000;        // ONBUILD instructions of one base image or parent stage
constexpr size_t kMaxExpansionDepth = 100;    // levels of ${...} inside ${...}
constexpr size_t kMaxValueGrowth = 1 * kMiB;  // bytes that expansion may add to one word
constexpr size_t kMaxPlanSize = 128 * kMiB;   // bytes that PlanSizeBudget allows in total
constexpr size_t kMaxPatternSize = 4'096;     // bytes of a wildcard pattern
constexpr size_t kMaxPatterns = 20'000;       // patterns of one ignore file, or of one COPY

// The input error "WHAT is over the limit of LIMIT UNIT".
Error limit_error(const std::string& what, size_t limit, const std::string& unit, std::string remedy);

// The input error for a word that has grown by more than kMaxValueGrowth.
Error value_too_large();

// Throws an input error if a Dockerfile or an ignore file is larger than kMaxFileSize.
void require_small_file(std::string_view bytes, const std::string& file_name);

// Limits the total work of planning one Dockerfile, that is, of expanding the file into build steps.
// The planner charges the budget for the bytes that it reads from variables, and stores in steps and configs.
class PlanSizeBudget {
 public:
  // Throws an input error once the total exceeds kMaxPlanSize.
  void spend(size_t bytes);
  bool exhausted() const { return spent_ > kMaxPlanSize; }

 private:
  size_t spent_ = 0;
};

}  // namespace slipway::dockerfile

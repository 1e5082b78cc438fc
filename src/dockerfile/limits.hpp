#pragma once

// Bounds far above real use, so that no input costs much time or memory before it is refused.

#include <cstddef>
#include <string>

#include "base/error.hpp"

namespace slipway::dockerfile {

constexpr size_t kLargestFile = size_t{2} << 20;
constexpr size_t kMostInstructions = 50'000;
constexpr size_t kMostStages = 1'000;
constexpr size_t kMostTriggers = 1'000;            // ONBUILD instructions of one image
constexpr size_t kDeepestNesting = 100;            // of ${...} inside ${...}
constexpr size_t kLargestValue = size_t{1} << 20;  // what expansion may add to one word
constexpr size_t kLargestPlan = size_t{128} << 20;
constexpr size_t kLongestPattern = 4'096;
constexpr size_t kMostPatterns = 20'000;

// "<what> is over the limit of <limit> <unit>".
Error over_limit(const std::string& what, size_t limit, const std::string& unit, std::string remedy);

// A Dockerfile or an ignore file that is larger than kLargestFile is an input error.
void require_small_file(std::string_view bytes, const std::string& file_name);

// The bytes that one plan reads from variables and keeps in steps and configs.
class Budget {
 public:
  // Past kLargestPlan, an input error.
  void spend(size_t bytes);
  bool exhausted() const { return spent_ > kLargestPlan; }

 private:
  size_t spent_ = 0;
};

}  // namespace slipway::dockerfile

#pragma once

// --slim and --slim-also, which `build`, `bake` and `export` accept.

#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "driver/slim/slim_request.hpp"

namespace slipway::cli {

class SlimFlags {
 public:
  void declare(Arguments& arguments);
  // An unknown GPU or an empty list is an input error. Adds a warning for each GPU that is only well-formed.
  driver::SlimRequest request(std::vector<Warning>& warnings) const;

 private:
  std::vector<std::string> gpus_;
  std::vector<std::string> also_;
};

}  // namespace slipway::cli

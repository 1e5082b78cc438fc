#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::engine {

// Reads a step's output as it passes, to tell what went wrong if it fails. Its memory is bounded.
class Diagnosis {
 public:
  void feed(std::string_view data);
  // `blank_arguments` are those that the command reads and that have no value.
  Error explain(int status, const std::vector<std::string>& blank_arguments, bool is_disk_full);

 private:
  void read_line(std::string line);

  std::string line_;
  std::string first_error_;
  bool is_a_compilers_ = false;
  int context_lines_ = 0;  // that are still to join it
  std::string resource_advice_;
  std::string network_advice_;
};

}  // namespace slipway::engine

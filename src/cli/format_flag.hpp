#pragma once

// The --format option, which selects how a command prints its result.

#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace slipway::cli {

enum class OutputFormat {
  Text,   // for people
  Json,   // for scripts; the top-level object has a "schema" version
  Sarif,  // the Static Analysis Results Interchange Format, for code review tools
  Html,
  Spdx,  // a software bill of materials
  Dot,   // a graph for Graphviz
};

class FormatFlag {
 public:
  // The option accepts "text", which is the default, "json", and the `extra_formats`.
  void declare(Arguments& arguments, const std::vector<OutputFormat>& extra_formats = {});

  OutputFormat value() const;

 private:
  std::string name_ = "text";
};

}  // namespace slipway::cli

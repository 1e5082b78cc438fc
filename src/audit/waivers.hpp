#pragma once

// A waiver accepts findings that a user has reviewed, so that they do not fail an audit.
// docs/audit.md gives the format of a waivers file.

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/finding.hpp"

namespace slipway::audit {

class Waivers {
 public:
  // Waives nothing.
  Waivers() = default;
  // Throws an Error with Fault::Input if the file is missing or malformed.
  explicit Waivers(const fs::path& file);

  // Turns each waived finding into a note, whose remedy gives the waiver's reason.
  // Adds an UnusedWaiver note for each waiver that matches no finding. Then sorts the findings by severity.
  void apply(std::vector<Finding>& findings) const;

 private:
  struct Waiver {
    std::string rule;
    // These three narrow the waiver. An empty value matches every finding.
    std::string path_glob;
    std::string package_glob;
    std::string message_substring;

    std::string reason;
    SourceLocation place;  // in the waivers file

    bool matches(const Finding& finding) const;
  };

  std::vector<Waiver> waivers_;
};

}  // namespace slipway::audit

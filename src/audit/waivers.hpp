#pragma once

#include <vector>

#include "base/fd.hpp"
#include "base/finding.hpp"

namespace slipway::audit {

// Findings that someone has looked at and accepts. docs/audit.md gives the file's format.
class Waivers {
 public:
  Waivers() = default;
  explicit Waivers(const fs::path& file);

  // A waived finding becomes a note that gives the reason. A waiver that matches nothing adds a note.
  void apply(std::vector<Finding>& findings) const;

 private:
  struct Waiver {
    std::string rule;
    std::string path;  // patterns; empty matches all
    std::string package;
    std::string containing;
    std::string reason;
    Place place;
  };
  std::vector<Waiver> waivers_;
};

}  // namespace slipway::audit

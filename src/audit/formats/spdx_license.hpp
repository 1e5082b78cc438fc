#pragma once

// Turns the licences that packages state, in any spelling, into the expressions that SPDX allows.

#include <map>
#include <string>

namespace slipway::audit {

class SpdxLicenses {
 public:
  // Each licence that knowledge/licenses.toml does not know becomes a LicenseRef, and is added to
  // references().
  std::string expression_for(const std::string& stated);

  // The stated names, by their LicenseRef.
  const std::map<std::string, std::string>& references() const { return references_; }

 private:
  std::string identifier_for(const std::string& name);

  std::map<std::string, std::string> references_;
};

}  // namespace slipway::audit

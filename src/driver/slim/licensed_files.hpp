#pragma once

// Tells which files slimming leaves alone because their licence bars changes. knowledge/ lists those files.

#include <set>
#include <string>
#include <vector>

#include "audit/packages.hpp"

namespace slipway::driver {

class LicensedFiles {
 public:
  // `exceptions` are the patterns of --slim-also. `packages` must outlive this object.
  LicensedFiles(const audit::Packages& packages, std::vector<std::string> exceptions)
      : packages_(packages), exceptions_(std::move(exceptions)) {}

  bool must_stay_unchanged(const RootPath& path, const audit::FileFacts& facts);
  // A name by which --slim-also selects the file.
  std::string name_of(const RootPath& path) const;
  // The exceptions that have matched none of the files that must_stay_unchanged() was asked about.
  std::vector<std::string> unused_exceptions() const;

 private:
  std::vector<std::string> owners_of(const RootPath& path) const;

  const audit::Packages& packages_;
  std::vector<std::string> exceptions_;
  std::set<std::string> used_exceptions_;
};

}  // namespace slipway::driver

#pragma once

// Lists the Python, conda, Debian and RPM packages of an inventory (the scanned file tree of an image or a
// directory), and tells which package owns each file.

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "audit/inventory.hpp"

namespace slipway::audit {

struct Package {
  std::string kind;  // "python", "conda", "deb" or "rpm"
  std::string name;  // for Python, normalized with normalize_python_name()
  std::string version;
  std::string license;  // as the package spells it; may be empty

  // These two are set only for Python.
  RootPath metadata_path;  // the .dist-info, .egg-info or .egg-link, whose parent is the site-packages
  std::vector<std::string> requirements;  // as written, in the syntax of PEP 508

  uint64_t size = 0;  // of the files that the package owns

  bool is_python() const { return kind == "python"; }
};

// Two indexes into Packages::installed().
struct PackagePair {
  size_t earlier = 0;
  size_t later = 0;

  auto operator<=>(const PackagePair&) const = default;
};

class Packages {
 public:
  // `inventory` must outlive this object.
  explicit Packages(const Inventory& inventory);

  // Debian packages come first, then RPM, conda and Python packages.
  const std::vector<Package>& installed() const { return packages_; }
  // A copy in which Package::size is filled in.
  std::vector<Package> installed_with_sizes() const;

  // Null if no package lists the path. If several packages list the path, the last in installed() owns it.
  const Package* owner(const RootPath& path) const;
  // Whether a Debian or RPM package owns the path.
  bool is_owned_by_os_package(const RootPath& path) const;

  // Null unless a conda package lists the path. owner() leaves conda out, because a conda package usually
  // wraps a Python package, and reports name that Python package.
  const Package* conda_owner(const RootPath& path) const;

  // The shared libraries and Python extension modules that a package lists, but that do not exist.
  std::map<RootPath, const Package*> find_deleted_libraries() const;

  // The name under which reports list a file. That is its owner's name, if the file has an owner.
  // Otherwise the name comes from the file's top directory in site-packages, or else from the file's name.
  std::string name_for(const RootPath& path) const;

  // The pairs of Python packages that list the same module or library with different hashes.
  // Each pair maps to the first such path.
  const std::map<PackagePair, std::string>& file_conflicts() const { return file_conflicts_; }

 private:
  // What the packages' lists of files say about one path.
  struct Listing {
    size_t owner = 0;       // an index into packages_
    std::string_view hash;  // from the first RECORD to list the path
  };

  void add_debian_packages();
  void add_debian_package(std::map<std::string, std::string>& fields);
  void add_rpm_packages(std::string_view listing);
  void add_file_of_os_package(std::string_view listed_path);
  void add_conda_package(const RootPath& record);

  // Returns false, and adds nothing, if the metadata gives no name.
  bool add_python_package(const RootPath& metadata_path);
  void add_files_of_python_package(const RootPath& metadata_path);

  const Inventory& inventory_;
  std::vector<Package> packages_;
  std::unordered_map<std::string, Listing> listings_;  // by path
  std::unordered_map<std::string, Listing> conda_listings_;
  std::map<PackagePair, std::string> file_conflicts_;
};

}  // namespace slipway::audit

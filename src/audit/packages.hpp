#pragma once

#include <unordered_map>

#include "audit/inventory.hpp"

namespace slipway::audit {

struct Package {
  std::string kind;  // python, deb or rpm
  std::string name;  // a Python distribution's is normalised
  std::string version;
  std::string license;
  RootPath record;  // a Python distribution's .dist-info, whose parent is its site-packages
  std::vector<std::string> requirements;
  uint64_t size = 0;
};

// The name and version of a Python distribution, from the text of its METADATA.
Package read_metadata(std::string_view text);

// The installed packages, and whose each file is.
class Packages {
 public:
  explicit Packages(const Inventory& inventory);

  const std::vector<Package>& all() const { return packages_; }
  const Package* owner(const RootPath& path) const;
  // The owner's name; without one, that of the directory in site-packages, or else of the library.
  std::string name_for(const RootPath& path) const;
  bool is_of_the_distribution(const RootPath& path) const;
  // For each two Python distributions that list one file with different content: the first such file.
  const std::map<std::pair<size_t, size_t>, std::string>& clashes() const { return clashes_; }

 private:
  void add_python(const RootPath& record);
  void add_debian();
  void add_rpm(std::string_view listing);
  void claim(const RootPath& path);

  const Inventory& inventory_;
  std::vector<Package> packages_;
  std::unordered_map<std::string, size_t> owners_;
  std::unordered_map<std::string, std::string_view> hashes_;
  std::map<std::pair<size_t, size_t>, std::string> clashes_;
};

}  // namespace slipway::audit

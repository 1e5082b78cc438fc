// Finds the installed packages of an audited image or directory, and the files that each package owns. The
// sources are dpkg's status file and file lists, RPM's database, conda's records, and Python's .dist-info and
// .egg-info.

#include "audit/packages.hpp"

#include <re2/re2.h>

#include <optional>
#include <utility>

#include "audit/lines.hpp"
#include "audit/python/metadata.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Where a tree describes its RPM, conda and Python packages.
struct PackageLocations {
  size_t file_count = 0;  // in the whole tree
  std::vector<RootPath> rpm_databases;
  std::vector<RootPath> conda_records;
  std::vector<RootPath> python_metadata;

  // "setup.py develop" puts NAME.egg-link into site-packages, and leaves NAME.egg-info beside the sources.
  // Both maps are keyed by the normalized name.
  std::map<std::string, RootPath> egg_links;
  std::map<std::string, RootPath> source_egg_infos;
};

// "Foo_Bar.egg-link" gives "foo-bar".
std::string python_name_of_file(const std::string& file_name) {
  return normalize_python_name(cut(file_name, '.').before);
}

// Metadata deeper inside site-packages describes a copy that another package has vendored.
// Metadata in conda's pkgs/ or in a .cache/ describes a package that is only cached.
bool holds_installed_packages(const RootPath& directory, const Inventory& inventory) {
  const std::optional<RootPath> site = inventory.site_at_or_above(directory);
  if (site) return *site == directory && directory.str().find("/pkgs/") == std::string::npos;
  return directory.str().find("/.cache/") == std::string::npos;
}

PackageLocations find_package_locations(const Inventory& inventory) {
  PackageLocations locations;
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    ++locations.file_count;
    const std::string& text = path.str();
    if (text.ends_with("/rpmdb.sqlite")) {
      if (node.info.type == image::FileType::Regular) locations.rpm_databases.push_back(path);
    } else if (text.ends_with(".json") && path.parent().name() == "conda-meta") {
      locations.conda_records.push_back(path);
    } else if (text.ends_with(".egg-link")) {
      if (inventory.site_packages_of(path)) locations.egg_links[python_name_of_file(path.name())] = path;
    } else if (text.ends_with(".egg-info") && !inventory.site_packages_of(path)) {
      locations.source_egg_infos[python_name_of_file(path.name())] = path;
    } else if (text.ends_with(".egg-info") || text.ends_with(".dist-info")) {
      if (holds_installed_packages(path.parent(), inventory)) locations.python_metadata.push_back(path);
    }
  });
  return locations;
}

std::string_view python_metadata_text(const Inventory& inventory, const RootPath& metadata_path) {
  for (const char* file_name : {"METADATA", "PKG-INFO"}) {
    const std::string_view text = inventory.text_of(metadata_path / file_name);
    if (!text.empty()) return text;
  }
  // An .egg-info can also be a plain file, with the content of PKG-INFO.
  return inventory.text_of(metadata_path);
}

// Two packages that list the same file are reported as a conflict only if the file is code.
bool is_module_or_library(const std::string& path) {
  if (path.ends_with(".pyc")) return false;
  return path.ends_with(".py") || path.find(".so") != std::string::npos;
}

// Files that differ only in their GPU get the same name: "gemm_sm80.cubin" and "gemm_sm90.cubin" give "gemm".
std::string name_for_unowned_file(const std::string& file_name) {
  static const RE2 gpu_suffix(R"([-_]?(?:sm_?|compute_?|gfx)\d\w*$)");
  std::string stem = cut(file_name, '.').before;
  if (stem.empty()) return file_name;

  std::string stem_without_gpu = stem;
  RE2::Replace(&stem_without_gpu, gpu_suffix, "");
  if (stem_without_gpu.empty()) return stem;
  return stem_without_gpu;
}

// Parses "NAME VERSION LICENSE".
std::optional<Package> parse_package_line(const std::string& kind, std::string_view line) {
  const auto [name, rest] = cut(line, ' ');
  if (!rest) return std::nullopt;
  const auto [version, license] = cut(*rest, ' ');
  return Package{.kind = kind, .name = name, .version = version, .license = license.value_or("")};
}

// "libfoo.so" or "libfoo.so.1.2", but not "libfoo.so.hmac".
bool has_library_name(std::string_view path) {
  return path.substr(0, path.find_last_not_of("0123456789.") + 1).ends_with(".so");
}

}  // namespace

Packages::Packages(const Inventory& inventory) : inventory_(inventory) {
  const PackageLocations locations = find_package_locations(inventory);
  listings_.reserve(locations.file_count);

  add_debian_packages();
  for (const RootPath& database : locations.rpm_databases) add_rpm_packages(inventory.text_of(database));
  for (const RootPath& record : locations.conda_records) add_conda_package(record);

  for (const RootPath& metadata_path : locations.python_metadata) add_python_package(metadata_path);
  for (const auto& [name, egg_link] : locations.egg_links) {
    const auto egg_info = locations.source_egg_infos.find(name);
    if (egg_info == locations.source_egg_infos.end()) continue;
    // The package belongs to the site-packages that holds the link, and not to its source directory.
    if (add_python_package(egg_info->second)) packages_.back().metadata_path = egg_link;
  }
}

// dpkg's status file has a paragraph of "Field: value" lines for each package.
// Blank lines separate the paragraphs. A line that starts with a space continues the previous field.
void Packages::add_debian_packages() {
  std::map<std::string, std::string> fields;
  for_each_line(inventory_.text_of(RootPath("/var/lib/dpkg/status")), [&](std::string_view line) {
    if (line.empty()) {
      add_debian_package(fields);
      fields.clear();
    } else if (!line.starts_with(' ')) {
      const auto [name, value] = cut(line, ':');
      if (value) fields[name] = trim(*value);
    }
  });
  add_debian_package(fields);
}

void Packages::add_debian_package(std::map<std::string, std::string>& fields) {
  if (!fields["Status"].ends_with(" installed")) return;
  const std::string& name = fields["Package"];
  if (has_nul_byte(name)) return;
  const std::string license(inventory_.text_of(RootPath("/usr/share/doc") / name / "copyright"));
  packages_.push_back({.kind = "deb", .name = name, .version = fields["Version"], .license = license});

  // The file list of a multiarch package is named NAME:ARCHITECTURE.list.
  for (const std::string& list_name : {name, name + ":" + fields["Architecture"]}) {
    if (has_nul_byte(list_name)) continue;
    const std::string_view list = inventory_.text_of(RootPath("/var/lib/dpkg/info/" + list_name + ".list"));
    for_each_line(list, [&](std::string_view path) { add_file_of_os_package(path); });
  }
}

// `listing` has a line "NAME VERSION-RELEASE LICENSE" for each package, followed by a line for each of its
// paths.
void Packages::add_rpm_packages(std::string_view listing) {
  for_each_line(listing, [&](std::string_view line) {
    if (line.starts_with('/') && !packages_.empty()) {
      add_file_of_os_package(line);
      return;
    }
    // rpm stores each imported signing key as a pseudo-package named gpg-pubkey.
    const std::optional<Package> package = parse_package_line("rpm", line);
    if (package && package->name != "gpg-pubkey") packages_.push_back(*package);
  });
}

void Packages::add_conda_package(const RootPath& record) {
  const auto [first_line, paths] = cut(inventory_.text_of(record), '\n');
  const std::optional<Package> package = parse_package_line("conda", first_line);
  if (!package || package->name.empty()) return;

  packages_.push_back(*package);
  const RootPath environment = record.parent().parent();
  for_each_line(paths.value_or(""), [&](std::string_view path) {
    if (!has_nul_byte(path)) conda_listings_[(environment / path).str()].owner = packages_.size() - 1;
  });
}

// Gives the file to the package that was added last.
void Packages::add_file_of_os_package(std::string_view listed_path) {
  if (has_nul_byte(listed_path)) return;
  const RootPath path(listed_path);
  if (path.is_root()) return;

  // A package may list /lib/NAME on a system where /lib is a symlink to /usr/lib.
  const RootPath real_path = inventory_.resolve(path.parent()) / path.name();
  listings_[real_path.str()].owner = packages_.size() - 1;
}

bool Packages::add_python_package(const RootPath& metadata_path) {
  Package package = parse_python_metadata(python_metadata_text(inventory_, metadata_path));
  if (package.name.empty()) return false;

  package.metadata_path = metadata_path;
  if (package.requirements.empty()) {
    package.requirements = parse_requires_txt(inventory_.text_of(metadata_path / "requires.txt"));
  }
  packages_.push_back(std::move(package));
  add_files_of_python_package(metadata_path);
  return true;
}

// Gives the files in RECORD to the package that was added last.
void Packages::add_files_of_python_package(const RootPath& metadata_path) {
  const size_t package_index = packages_.size() - 1;
  const RootPath site = metadata_path.parent();

  for_each_line(inventory_.text_of(metadata_path / "RECORD"), [&](std::string_view line) {
    const std::optional<RecordEntry> entry = parse_record_line(line);
    if (!entry) return;
    const std::string path = site.resolve(entry->path).str();

    const auto [listing, is_new_path] =
        listings_.try_emplace(path, Listing{.owner = package_index, .hash = entry->hash});
    const size_t earlier = std::exchange(listing->second.owner, package_index);
    const bool may_differ = !is_new_path && (entry->hash.empty() || entry->hash != listing->second.hash);
    // Two versions of one package are not a conflict. The rule DuplicateDistribution reports them.
    const bool is_other_package =
        packages_[earlier].is_python() && packages_[earlier].name != packages_[package_index].name;
    if (may_differ && is_other_package && is_module_or_library(path)) {
      file_conflicts_.emplace(PackagePair{.earlier = earlier, .later = package_index}, path);
    }
  });
}

std::vector<Package> Packages::installed_with_sizes() const {
  std::vector<Package> packages = packages_;
  image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
    const auto entry = listings_.find(path.str());
    if (entry != listings_.end()) packages[entry->second.owner].size += node.info.size;
    const auto conda_entry = conda_listings_.find(path.str());
    if (conda_entry != conda_listings_.end()) packages[conda_entry->second.owner].size += node.info.size;
  });
  return packages;
}

const Package* Packages::conda_owner(const RootPath& path) const {
  const auto entry = conda_listings_.find(path.str());
  if (entry == conda_listings_.end()) return nullptr;
  return &packages_[entry->second.owner];
}

std::map<RootPath, const Package*> Packages::find_deleted_libraries() const {
  std::map<RootPath, const Package*> deleted;
  for (const auto* owners : {&listings_, &conda_listings_}) {
    for (const auto& [text, listing] : *owners) {
      if (!has_library_name(text) || inventory_.find(RootPath(text))) continue;
      // conda may divide a Python package's files among several packages, and keeps the whole RECORD.
      const Package& package = packages_[listing.owner];
      const RootPath record = package.metadata_path / "RECORD";
      const bool is_repackaged = package.is_python() && conda_owner(record) != nullptr;
      if (!is_repackaged) deleted.emplace(text, &package);
    }
  }
  return deleted;
}

const Package* Packages::owner(const RootPath& path) const {
  const auto entry = listings_.find(path.str());
  if (entry == listings_.end()) return nullptr;
  return &packages_[entry->second.owner];
}

bool Packages::is_owned_by_os_package(const RootPath& path) const {
  const Package* package = owner(path);
  return package != nullptr && !package->is_python();
}

std::string Packages::name_for(const RootPath& path) const {
  if (const Package* package = owner(path)) return package->name;

  const std::optional<RootPath> site = inventory_.site_packages_of(path);
  if (!site) return name_for_unowned_file(path.name());
  const std::string top_level_name = path.parts().at(site->parts().size());
  return python_name_of_file(top_level_name);
}

}  // namespace slipway::audit

// Puts together a Python search path, and reads the files through which editable installs extend the path.

#include "audit/python/path_builder.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "audit/lines.hpp"
#include "base/text.hpp"

namespace slipway::audit {

PathBuilder::PathBuilder(const Inventory& inventory, std::string version)
    : inventory_(inventory), path_{.version = std::move(version), .is_complete = inventory.is_system()} {}

// Returns false if the directory does not exist, or has been added before.
bool PathBuilder::add(const RootPath& directory) {
  const RootPath real_path = inventory_.resolve(directory);
  const image::NodePtr node = image::find(inventory_.root, real_path);
  if (is_mounted_at_run_time(inventory_, directory) || (node && !node->is_directory()))
    give_up_completeness();
  if (!node || !node->is_directory() || std::ranges::count(path_.directories, real_path) > 0) return false;
  path_.directories.push_back(real_path);
  return true;
}

void PathBuilder::add_standard_library(const RootPath& directory) {
  add(directory);
  add(directory / "lib-dynload");
  path_.standard_library = directory;
}

void PathBuilder::add_source_tree(const RootPath& directory) {
  if (add(directory)) path_.source_trees.push_back(path_.directories.back());
}

void PathBuilder::add_site(const RootPath& site) {
  if (!add(site)) return;
  for (const auto& [name, child] : inventory_.find(site)->children) {
    if (name.ends_with(".pth")) read_pth_file(site / name);
  }
}

// Debian and Red Hat each have their own places.
void PathBuilder::add_sites_of_prefix(const RootPath& prefix) {
  for (const char* library : {"local/lib", "local/lib64", "lib", "lib64"}) {
    for (const std::string& python :
         {"python" + path_.version, "python" + path_.version + "t", std::string("python3")}) {
      add_site(prefix / library / python / "site-packages");
      add_site(prefix / library / python / "dist-packages");
    }
  }
}

// A line is a directory, or Python code that starts with "import".
void PathBuilder::read_pth_file(const RootPath& file) {
  static const RE2 extends_search(R"(editable|finder|addsitedir|sys\.path|meta_path)", RE2::Latin1);
  static const RE2 imports_finder(R"(^import (__editable__\w+_finder);)", RE2::Latin1);
  std::string finder;
  for_each_line(inventory_.read_script_at(file).text, [&](std::string_view line) {
    if (line.empty() || line.starts_with('#') || has_nul_byte(line)) return;
    if (!line.starts_with("import")) {
      const RootPath directory = file.parent().resolve(trim(line));
      add_source_tree(directory);
      if (!file.parent().contains(directory)) note_if_absent(directory, file);
    } else if (RE2::PartialMatch({line.data(), line.size()}, imports_finder, &finder)) {
      read_editable_finder(file.parent() / (finder + ".py"));
    } else if (RE2::PartialMatch({line.data(), line.size()}, extends_search)) {
      give_up_completeness();
    }
  });
}

// The file has a line such as: MAPPING = {'pkg': '/src/pkg'}
void PathBuilder::read_editable_finder(const RootPath& file) {
  static const RE2 mapping_line(R"((?m)^MAPPING\b(.*))", RE2::Latin1);
  static const RE2 mapping_entry(R"('([\w.]+)': '([^'\x00]+)')", RE2::Latin1);
  std::string line;
  if (!RE2::PartialMatch(inventory_.read_script_at(file).text, mapping_line, &line)) give_up_completeness();

  re2::StringPiece rest(line);
  std::string name;
  std::string source;
  while (RE2::FindAndConsume(&rest, mapping_entry, &name, &source)) {
    path_.editables.emplace(name, RootPath(source));
    // The parent of such a name is a namespace, which has no directory.
    if (name.find('.') != std::string::npos) give_up_completeness();
    if (!inventory_.find(RootPath(source + ".py"))) note_if_absent(RootPath(source), file);
  }
}

void PathBuilder::note_if_absent(const RootPath& source, const RootPath& named_by) {
  if (inventory_.find(source) || !inventory_.is_system()) return;
  if (is_mounted_at_run_time(inventory_, source)) {
    give_up_completeness();
  } else {
    path_.absent_sources.emplace(source, named_by);
  }
}

}  // namespace slipway::audit

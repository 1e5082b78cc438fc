// Works out which files of an audited image are really loaded. These count:
//
//   1. The programs of the image's command, and what its Python code imports.
//   2. What the import of each top-level Python package loads.
//   3. What knowledge/ says that a package loads by means that cannot be followed.
//   4. The main binaries of a package whose import leads to none of its binaries. Such a package loads them
//   later.
//   5. What a stack has compiled, since someone has asked for it.
//   6. If the command does not show what the image is for: the binaries that no package owns.

#include "audit/reach/reach.hpp"

#include <algorithm>
#include <list>

#include "audit/knowledge/knowledge.hpp"
#include "audit/reach/import_walk.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// The path below `site`, such as "torch/lib/libc10.so".
std::string path_in_site(const RootPath& path, const RootPath& site) {
  return path.str().substr(site.is_root() ? 1 : site.str().size() + 1);
}

void collect_sites(const RootPath& path, const image::Node& directory, std::set<RootPath>& sites) {
  for (const auto& [name, child] : directory.children) {
    if (!child->is_directory()) continue;
    const RootPath child_path = path / name;
    if (name != "site-packages" && name != "dist-packages") {
      collect_sites(child_path, *child, sites);
    } else if (!is_in_unused_directory(child_path)) {
      sites.insert(child_path);
    }
  }
}

class ReachSearch {
 public:
  explicit ReachSearch(const ReachInput& input)
      : input_(input),
        inventory_(input.inventory),
        entry_points_(find_entry_points(input.loader.binaries())) {}

  Reach run() {
    collect_sites(RootPath(), *inventory_.root, reach_.sites);
    if (inventory_.root_is_site_packages) reach_.sites.emplace();

    follow_command();
    for (const RootPath& site : reach_.sites) walk_of(site).import_packages_of(site);
    for (ImportWalk& walk : walks_) walk.import_source_packages();
    for (const Package& package : input_.packages.installed()) {
      if (package.is_python()) add_known_loads(package);
    }
    add_main_binaries_of_opaque_packages();
    add_users_own_binaries();
    return std::move(reach_);
  }

 private:
  void follow_command() {
    for (const RootPath& program : input_.start.programs) {
      const Binary* binary = input_.loader.binary_at(program);
      if (binary != nullptr)
        reach_.loads.push_back(
            {.alternatives = {binary}, .cause = {.text = "the image's command", .is_command = true}});
    }
    for (const PythonRun& run : input_.start.python_runs)
      walks_.emplace_back(input_, run.path, reach_).run_command(run);

    // Someone who enters the container gets the Python in PATH.
    if (inventory_.config) {
      const ProcessState state = initial_state(inventory_, input_.user);
      const std::optional<RootPath> python = Executables(inventory_, input_.user).find("python3", state);
      if (python)
        walks_.emplace_back(input_, find_python_installation(inventory_, *python, state).path, reach_);
    }
    for (const ImportWalk& walk : walks_) {
      reach_.users_python_directories.insert(walk.path().directories.begin(), walk.path().directories.end());
    }
  }

  ImportWalk& walk_of(const RootPath& site) {
    for (ImportWalk& walk : walks_) {
      if (std::ranges::count(walk.path().directories, site) > 0) return walk;
    }
    return walks_.emplace_back(input_, python_path_of_site(inventory_, site), reach_);
  }

  void add_known_loads(const Package& package) {
    if (binaries_by_owner_.empty()) {
      for (const Binary& binary : input_.loader.binaries())
        binaries_by_owner_[input_.packages.owner(binary.path)].push_back(&binary);
    }
    for (const PackageKnowledge* known : knowledge().about_package(package.name)) {
      for (const std::string& pattern : known->loads) add_known_load(package, pattern);
    }
  }

  void add_known_load(const Package& package, const std::string& pattern) {
    const RootPath site = package.metadata_path.parent();
    // A "*" must not reach into subdirectories.
    const auto matches = [&](const RootPath& path) {
      if (!site.contains(path) || path == site) return false;
      const std::string relative = path_in_site(path, site);
      return matches_any({pattern}, relative) &&
             std::ranges::count(relative, '/') == std::ranges::count(pattern, '/');
    };

    Load load{.cause = {.text = "the package " + package.name}};
    for (const Binary* binary : binaries_by_owner_[&package]) {
      if (matches(binary->path)) load.alternatives.push_back(binary);
    }
    if (!load.alternatives.empty()) {
      reach_.loads.push_back(std::move(load));
      return;
    }
    for (const auto& [path, owner] : input_.deleted_libraries) {
      if (owner == &package && matches(path))
        reach_.absences.push_back({.name = path.str(), .cause = load.cause});
    }
  }

  // The directory of the top-level package that holds the file.
  std::optional<RootPath> top_directory_of(const RootPath& path) const {
    const std::optional<RootPath> site = inventory_.site_packages_of(path);
    if (!site || !reach_.sites.contains(*site) || path.parent() == *site) return std::nullopt;
    return *site / cut(path_in_site(path, *site), '/').before;
  }

  void add_main_binaries_of_opaque_packages() {
    std::set<RootPath> understood;
    for (const Load& load : reach_.loads) {
      if (const std::optional<RootPath> top = top_directory_of(load.alternatives.front()->path))
        understood.insert(*top);
    }

    std::map<RootPath, std::vector<const Binary*>> main_binaries;
    for (const Binary* binary : entry_points_) {
      const std::optional<RootPath> top = top_directory_of(binary->path);
      // auditwheel puts the libraries that a package's modules link into NAME.libs.
      if (!top || understood.contains(*top) || binary->dynamic->is_program ||
          top->name().find('.') != std::string::npos)
        continue;
      const RootPath directory = binary->path.parent();
      if (directory == *top || directory == *top / "lib") main_binaries[*top].push_back(binary);
    }

    for (const auto& [top, binaries] : main_binaries) {
      const std::set<std::string> optional_names = walk_of(top.parent()).optional_names_in(top.name());
      // Each module must load. Of the plain libraries, one is enough, since the others may be plug-ins.
      std::map<std::string, Load> loads;
      for (const Binary* binary : binaries) {
        const std::string module = cut(binary->path.name(), '.').before;
        if (optional_names.contains(module)) continue;
        Load& load = loads[binary->dynamic->is_python_module ? name_without_versions(RootPath(module)) : ""];
        load.alternatives.push_back(binary);
        load.cause = {.text = "the package " + input_.packages.name_for(binary->path)};
      }
      for (auto& [name, load] : loads) {
        if (!name.empty() || !is_family_of_builds(load.alternatives)) reach_.loads.push_back(std::move(load));
      }
    }
  }

  bool is_compiled_by_stack(const Binary& binary) const {
    const Package* owner = input_.packages.owner(binary.path);
    const BuildInfo& info = input_.build_info;
    if (owner != nullptr && info.built_distributions.contains(owner->name))
      return binary.dynamic->is_python_module;
    return info.component_of(binary.path) != nullptr && !inventory_.site_packages_of(binary.path);
  }

  // A Python installation comes with modules and libraries, such as Tk's, that few images can use.
  bool belongs_to_some_package(const RootPath& path) const {
    if (inventory_.site_packages_of(path) || input_.packages.owner(path) != nullptr) return true;
    if (input_.packages.conda_owner(path) != nullptr || path.parent().name() == "lib-dynload") return true;
    if (std::ranges::any_of(reach_.source_packages,
                            [&](const RootPath& package) { return package.contains(path); }))
      return true;
    if (RootPath(kit_names::kPythonDirectory).contains(path)) return true;
    return std::ranges::any_of(reach_.sites, [&](const RootPath& site) {
      return path.parent() == site / "../.." && !path.str().starts_with("/usr/");
    });
  }

  void add_users_own_binaries() {
    for (const Binary* binary : entry_points_) {
      const bool may_be_run_by_hand = !input_.start.has_purpose && !is_plugin(*binary) &&
                                      !is_left_by_setuptools(binary->path) &&
                                      !belongs_to_some_package(binary->path);
      if (may_be_run_by_hand || is_compiled_by_stack(*binary))
        reach_.loads.push_back({.alternatives = {binary}});
    }
  }

  const ReachInput& input_;
  const Inventory& inventory_;
  std::vector<const Binary*> entry_points_;
  std::map<const Package*, std::vector<const Binary*>> binaries_by_owner_;
  Reach reach_;
  std::list<ImportWalk> walks_;
};

}  // namespace

Reach find_reach(const ReachInput& input) { return ReachSearch(input).run(); }

}  // namespace slipway::audit

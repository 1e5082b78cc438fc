// Finds a base image's glibc version and installed Python packages by reading the image's files.
//
// Finding a base's Python packages without running its Python means repeating what the interpreter does at
// start-up. The interpreter derives a prefix from its own path, and searches
// PREFIX/lib/pythonX.Y/site-packages. In a virtual environment, a file pyvenv.cfg marks a second prefix,
// which is searched first. Debian calls the directory dist-packages, and Red Hat also uses lib64.

#include "stack/lock/base_contents.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <string_view>
#include <utility>

#include "base/environment.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "stack/python/installers.hpp"

namespace slipway::stack {
namespace {

RootPath real_path_in_base(const BaseFiles& base, const RootPath& path) {
  return image::resolve_symlinks(base.tree, path, image::FinalSymlink::Follow);
}

// Follows symlinks. Returns null if the path does not exist.
image::NodePtr find_in_base(const BaseFiles& base, const RootPath& path) {
  return image::find(base.tree, real_path_in_base(base, path));
}

// /opt/venv/bin/python3 has the prefix /opt/venv.
RootPath prefix_of_program(const RootPath& program) { return program.parent().parent(); }

// Finds the directories in which one version of a base's Python looks for packages.
class SitePackagesFinder {
 public:
  SitePackagesFinder(const BaseFiles& base, const std::string& python_version) : base_(base) {
    const Version numbers = parse_version(python_version).value_or(Version{3, 0});
    versioned_name_ = fmt::format("python{}.{}", numbers.at(0), numbers.at(1));
  }

  // The directories are in the order of sys.path, and need not exist.
  std::vector<RootPath> find() const {
    for (const RootPath& interpreter : candidate_interpreters()) {
      if (has_wanted_version(interpreter)) return package_directories_of(interpreter);
    }
    return {};
  }

 private:
  // kit/system/python.sh tries the same interpreters in the same order.
  std::vector<RootPath> candidate_interpreters() const {
    std::vector<RootPath> interpreters{RootPath(kit_names::kPythonProgram)};
    for (const std::string& name : Strings{"python3", "python", versioned_name_}) {
      if (const std::optional<RootPath> program = find_in_search_path(name)) interpreters.push_back(*program);
    }
    interpreters.push_back(RootPath("/usr/bin") / versioned_name_);
    return interpreters;
  }

  std::optional<RootPath> find_in_search_path(const std::string& name) const {
    for (const std::string& directory : split(base_.search_path, ':')) {
      const RootPath program = RootPath(directory) / name;
      if (find_in_base(base_, program)) return program;
    }
    return std::nullopt;
  }

  bool has_wanted_version(const RootPath& interpreter) const {
    if (!find_in_base(base_, interpreter)) return false;

    // Usually python3 is a symlink to a name with the full version, such as python3.12.
    const std::string real_name = real_path_in_base(base_, interpreter).name();
    if (real_name.find('.') != std::string::npos) return real_name == versioned_name_;

    // A copy of the interpreter has no version in its name, but its library directory does.
    return find_in_base(base_, prefix_of_program(interpreter) / "lib" / versioned_name_) != nullptr;
  }

  std::vector<RootPath> package_directories_of(const RootPath& interpreter) const {
    std::vector<RootPath> directories;

    const RootPath venv_prefix = prefix_of_program(interpreter);
    if (const std::optional<std::string> venv_config = base_.read(venv_prefix / "pyvenv.cfg")) {
      add_package_directories(venv_prefix, directories);
      const bool sees_system_packages =
          venv_config->find("include-system-site-packages = true") != std::string::npos;
      if (!sees_system_packages) return directories;
    }

    // A Linux distribution's Python searches /usr/local first, because pip installs there.
    const RootPath real_prefix = prefix_of_program(real_path_in_base(base_, interpreter));
    const bool is_system_python = real_prefix == RootPath("/usr");
    if (is_system_python) add_package_directories(RootPath("/usr/local"), directories);
    add_package_directories(real_prefix, directories);

    // Debian's packages in this unversioned directory are compiled only for Debian's default Python.
    if (is_system_python && has_wanted_version(RootPath("/usr/bin/python3"))) {
      directories.emplace_back("/usr/lib/python3/dist-packages");
    }
    return directories;
  }

  void add_package_directories(const RootPath& prefix, std::vector<RootPath>& directories) const {
    for (const char* lib : {"lib64", "lib"}) {
      directories.push_back(prefix / lib / versioned_name_ / "site-packages");
      directories.push_back(prefix / lib / versioned_name_ / "dist-packages");
    }
  }

  const BaseFiles& base_;
  std::string versioned_name_;  // such as "python3.12"
};

// The metadata files of one .dist-info or .egg-info, as an object from file name to content.
Json read_metadata_files(const BaseFiles& base, const RootPath& info_path) {
  Json files = Json::object();

  // An old .egg-info is a single file, with the content of a PKG-INFO.
  if (const std::optional<std::string> text = base.read(info_path)) files["PKG-INFO"] = *text;
  for (const char* name : {"METADATA", "PKG-INFO", "requires.txt"}) {
    if (const std::optional<std::string> text = base.read(info_path / name)) files[name] = *text;
  }
  return files;
}

// An array with the metadata files of each installed package, in the order of sys.path.
Json read_installed_metadata(const BaseFiles& base, const std::string& python_version) {
  Json packages = Json::array();
  for (const RootPath& directory : SitePackagesFinder(base, python_version).find()) {
    const image::NodePtr directory_node = find_in_base(base, directory);
    if (!directory_node) continue;

    for (const auto& [name, node] : directory_node->children) {
      if (!name.ends_with(".dist-info") && !name.ends_with(".egg-info")) continue;
      Json files = read_metadata_files(base, directory / name);
      if (files.contains("METADATA") || files.contains("PKG-INFO")) packages.push_back(std::move(files));
    }
  }
  return packages;
}

// glibc is also a program, and contains the banner that it prints: "GNU C Library ... release version 2.28."
// Returns an empty string if `library` has no such banner.
std::string version_in_glibc_banner(const std::string& library) {
  constexpr std::string_view kVersionLabel = " release version ";
  const size_t label_start = library.find(kVersionLabel);
  if (label_start == std::string::npos) return "";

  const size_t version_start = label_start + kVersionLabel.size();
  const size_t version_end = library.find_first_not_of("0123456789.", version_start);
  const Strings numbers = split(library.substr(version_start, version_end - version_start), '.');
  if (numbers.size() < 2) return "";
  return numbers[0] + "." + numbers[1];
}

BasePackage parse_base_package(const Json& package) {
  const PackageMetadata metadata{.name = string_at(package, "name"),
                                 .version = string_at(package, "version"),
                                 .requirements = strings_at(package, "needs"),
                                 .extras = strings_at(package, "extras")};
  return {metadata, bool_at(package, "sound")};
}

}  // namespace

bool has_nvcc(const BaseFiles& base, const std::string& cuda_home) {
  Strings directories = split(base.search_path, ':');
  append(directories, {cuda_home + "/bin", "/usr/local/cuda/bin"});
  return std::ranges::any_of(directories, [&](const std::string& directory) {
    const RootPath path =
        image::resolve_symlinks(base.tree, RootPath(directory + "/nvcc"), image::FinalSymlink::Follow);
    return image::find(base.tree, path) != nullptr;
  });
}

std::string glibc_of(const BaseFiles& base) {
  for (const char* directory :
       {"/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu", "/lib64", "/usr/lib64", "/lib"}) {
    const std::string library = base.read(RootPath(directory) / "libc.so.6").value_or("");
    std::string version = version_in_glibc_banner(library);
    if (!version.empty()) return version;
  }
  return "";
}

std::vector<BasePackage> python_packages_of(const BaseFiles& base, const Python& python,
                                            const std::vector<const Component*>& components,
                                            HostTools& tools) {
  const Json installed = read_installed_metadata(base, python.version);
  if (installed.empty()) return {};

  Strings replaced;
  Strings preinstalled;
  for (const Component* component : components) {
    if (component->is_wheelless_dependency) continue;
    if (component->source.kind == Source::Kind::Preinstalled) {
      append(preinstalled, component->provides);
    } else {
      append(replaced, component->provides);
    }
  }

  // The script compares versions and evaluates markers with the Python package `packaging`.
  const Json request{{"python", python.version},
                     {"folders", installed},
                     {"replaced", replaced},
                     {"preinstalled", preinstalled}};
  const fs::path packaging_directory = tools.install(installer_requirement("packaging"));
  const Json response =
      call_kit_script("host/base_packages.py", request, {"PYTHONPATH=" + packaging_directory.string()});

  std::vector<BasePackage> packages;
  for (const Json& package : array_at(response, "packages")) packages.push_back(parse_base_package(package));
  return packages;
}

Variables versions_recommended_by(const std::vector<std::string>& env) {
  // NVIDIA's base images name the version of the cuDNN front end that fits their cuDNN.
  const std::string version = get_variable(env, "CUDNN_FRONTEND_VERSION").value_or("");
  if (!parse_version(version)) return {};
  return {{"nvidia-cudnn-frontend", version}};
}

}  // namespace slipway::stack

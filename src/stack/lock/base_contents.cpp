#include "stack/lock/base_contents.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/environment.hpp"
#include "base/version.hpp"
#include "stack/python/resolver.hpp"

namespace slipway::stack {
namespace {

RootPath real_path(const BaseFiles& base, const RootPath& path) {
  return image::resolve_links(base.tree, path, image::LastLink::Follow);
}

image::NodePtr node_at(const BaseFiles& base, const RootPath& path) {
  return image::find(base.tree, real_path(base, path));
}

class BasePython {
 public:
  BasePython(const BaseFiles& base, const std::string& version) : base_(base) {
    const Version numbers = parse_version(version).value_or(Version{3, 0});
    name_ = fmt::format("python{}.{}", numbers.at(0), numbers.at(1));
  }

  // In the order of Python's search path.
  std::vector<RootPath> package_directories() const {
    for (const RootPath& program : candidates()) {
      if (is_this_version(program)) return package_directories_of(program);
    }
    return {};
  }

 private:
  // In the order of kit/system/python.sh.
  std::vector<RootPath> candidates() const {
    std::vector<RootPath> programs{RootPath("/opt/python/bin/python3")};
    for (const std::string& name : Words{"python3", "python", name_}) {
      for (const std::string& directory : split(base_.search_path, ':')) {
        if (!node_at(base_, RootPath(directory) / name)) continue;
        programs.push_back(RootPath(directory) / name);
        break;
      }
    }
    programs.push_back(RootPath("/usr/bin") / name_);
    return programs;
  }

  bool is_this_version(const RootPath& program) const {
    if (!node_at(base_, program)) return false;
    const std::string real_name = real_path(base_, program).name();
    if (real_name.find('.') != std::string::npos) return real_name == name_;
    // A copy of the interpreter has no version in its name.
    return node_at(base_, program.parent().parent() / "lib" / name_) != nullptr;
  }

  std::vector<RootPath> package_directories_of(const RootPath& program) const {
    std::vector<RootPath> directories;
    const auto add_prefix = [&](const RootPath& prefix) {
      for (const char* lib : {"lib64", "lib"}) {
        directories.push_back(prefix / lib / name_ / "site-packages");
        directories.push_back(prefix / lib / name_ / "dist-packages");
      }
    };
    const RootPath environment = program.parent().parent();
    if (const std::optional<std::string> settings = base_.read(environment / "pyvenv.cfg")) {
      add_prefix(environment);
      if (settings->find("include-system-site-packages = true") == std::string::npos) return directories;
    }
    const RootPath prefix = real_path(base_, program).parent().parent();
    const bool is_the_distributions = prefix == RootPath("/usr");
    if (is_the_distributions) add_prefix(RootPath("/usr/local"));
    add_prefix(prefix);
    // Debian's packages there are compiled for its default Python alone.
    if (is_the_distributions && is_this_version(RootPath("/usr/bin/python3")))
      directories.emplace_back("/usr/lib/python3/dist-packages");
    return directories;
  }

  const BaseFiles& base_;
  std::string name_;  // such as python3.12
};

// The files of each .dist-info and .egg-info in a directory.
void add_metadata_files(const BaseFiles& base, const RootPath& directory, Json& to) {
  const image::NodePtr node = node_at(base, directory);
  if (!node) return;
  for (const auto& entry : node->children) {
    const std::string& name = entry.first;
    if (!name.ends_with(".dist-info") && !name.ends_with(".egg-info")) continue;
    Json files = Json::object();
    // An .egg-info may be one file.
    if (const auto text = base.read(directory / name)) files["PKG-INFO"] = *text;
    for (const char* file : {"METADATA", "PKG-INFO", "requires.txt"}) {
      if (const auto text = base.read(directory / name / file)) files[file] = *text;
    }
    if (files.contains("METADATA") || files.contains("PKG-INFO")) to.push_back(std::move(files));
  }
}

}  // namespace

std::string glibc_of(const BaseFiles& base) {
  // The library holds the text that it prints when it is run: "GNU C Library ... release version 2.28."
  constexpr std::string_view kSign = " release version ";
  for (const char* directory :
       {"/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu", "/lib64", "/usr/lib64", "/lib"}) {
    const std::string library = base.read(RootPath(directory) / "libc.so.6").value_or("");
    const size_t sign = library.find(kSign);
    if (sign == std::string::npos) continue;
    const size_t start = sign + kSign.size();
    const Words numbers =
        split(library.substr(start, library.find_first_not_of("0123456789.", start) - start), '.');
    if (numbers.size() >= 2) return numbers[0] + "." + numbers[1];
  }
  return "";
}

std::vector<BasePackage> python_packages_of(const BaseFiles& base, const Python& python,
                                            const std::vector<const Component*>& components,
                                            HostTools& tools) {
  Json directories = Json::array();
  for (const RootPath& directory : BasePython(base, python.version).package_directories())
    add_metadata_files(base, directory, directories);
  if (directories.empty()) return {};

  Words replaced;
  Words preinstalled;
  for (const Component* component : components) {
    if (component->is_pinned_package) continue;
    append(component->source.kind == Source::Kind::Preinstalled ? preinstalled : replaced,
           component->provides);
  }
  const std::string& packaging = *std::ranges::find(kInstallers, "packaging", required_name);
  const Json answer = ask_kit_script("host/base_packages.py",
                                     {{"python", python.version},
                                      {"folders", directories},
                                      {"replaced", replaced},
                                      {"preinstalled", preinstalled}},
                                     {"PYTHONPATH=" + tools.directory_of(packaging).string()});

  std::vector<BasePackage> packages;
  for (const Json& row : array_at(answer, "packages")) {
    packages.push_back({{string_at(row, "name"), string_at(row, "version"), strings_at(row, "needs"),
                         strings_at(row, "extras")},
                        bool_at(row, "sound")});
  }
  return packages;
}

Variables versions_named_by(const std::vector<std::string>& env) {
  // NVIDIA's bases name the front end that fits their cuDNN.
  const std::string version = get_variable(env, "CUDNN_FRONTEND_VERSION").value_or("");
  if (!parse_version(version)) return {};
  return {{"nvidia-cudnn-frontend", version}};
}

}  // namespace slipway::stack

// Reads the source of a component (a project that is built for an image) as text, to find its build system,
// its Python package name and its Python requirements.
//
// A Python project can state its run-time requirements in several places. The first place that has them wins:
//
//   1. `dependencies` in the table [project] of pyproject.toml, unless they are declared as dynamic;
//   2. the Requires-Dist headers of PKG-INFO, a file that only an sdist has;
//   3. the inputs of setuptools: the files that [tool.setuptools.dynamic] names, together with either
//      the .egg-info/requires.txt of an older sdist, or the literal lists in setup.py and setup.cfg.
//
// A setup.py may compute further requirements. Those become known only when the wheel has been built.

#include "stack/lock/project.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// Whether a file is a native source file, or belongs to a native build system. .gitmodules counts too,
// because the files of submodules are not listed, and may be native code.
bool suggests_native_code(const std::string& path) {
  static const Strings kEndings{".c",   ".cc",  ".cmake",      ".cpp",           ".cu",
                                ".cuh", ".cxx", ".h",          ".hip",           ".hpp",
                                ".pyx", ".rs",  ".gitmodules", "CMakeLists.txt", "meson.build"};
  return std::ranges::any_of(kEndings, [&](const std::string& ending) { return path.ends_with(ending); });
}

// Drops entries that are paths or bare URLs, and puts each remaining requirement on one line.
void clean_up_requirements(Strings& requirements) {
  std::erase_if(requirements,
                [](const std::string& requirement) { return required_name(requirement).empty(); });
  for (std::string& requirement : requirements) requirement = trim(replace_all(requirement, "\n", " "));
}

// PKG-INFO has the format of an email. An empty line ends the headers, and an indented line continues the
// header before it. Lines may end in CRLF.
Strings email_headers_of(const std::string& text) {
  Strings headers;
  for (std::string& line : split(text, '\n')) {
    while (line.ends_with('\r')) line.pop_back();
    if (line.empty()) break;

    const bool is_continuation = !headers.empty() && (line.starts_with(' ') || line.starts_with('\t'));
    if (is_continuation) {
      headers.back() += line;
    } else {
      headers.push_back(std::move(line));
    }
  }
  return headers;
}

class ProjectReader {
 public:
  ProjectReader(const Component& component, const SourceFiles& files, ProjectDepth depth)
      : component_(component), files_(files), depth_(depth) {}

  Project read() {
    if (const std::optional<std::string> text = read_project_file("pyproject.toml")) {
      pyproject_ = TomlValue::parse(*text, component_.name + ": pyproject.toml");
    }

    project_.kind = detect_kind();
    if (project_.kind == "python") {
      project_.pure = files_.every_path(std::not_fn(suggests_native_code));
      read_pyproject();
      if (has_dynamic_requirements()) read_dynamic_metadata();
    }

    // With `metadata = false`, the project's own requirements are ignored, but its name is kept.
    if (!component_.metadata) {
      project_.build_requires.clear();
      project_.run_requires.clear();
    }
    for (const std::string& path : component_.tools.requirements) add_listed(path, project_.build_requires);
    for (const std::string& path : component_.run.requirements) add_listed(path, project_.run_requires);

    clean_up_requirements(project_.build_requires);
    clean_up_requirements(project_.run_requires);
    return project_;
  }

 private:
  // The project may be in a subdirectory of the source.
  std::string path_in_source(const std::string& name) const {
    return (fs::path(component_.directory) / name).lexically_normal();
  }
  std::optional<std::string> read_project_file(const std::string& name) const {
    return files_.read(path_in_source(name));
  }
  bool has_project_file(const std::string& name) const { return read_project_file(name).has_value(); }

  // Follows a path of keys through pyproject.toml. Returns null if there is no such value.
  const TomlValue* pyproject_value(const Strings& keys) const {
    if (!pyproject_) return nullptr;
    const TomlValue* value = &*pyproject_;
    for (const std::string& key : keys) {
      if (value == nullptr || !value->is_table()) return nullptr;
      value = value->find(key);
    }
    return value;
  }

  // A string or a list of strings in pyproject.toml. A missing value gives an empty list.
  Strings pyproject_strings(const Strings& keys) const {
    const TomlValue* value = pyproject_value(keys);
    if (value == nullptr) return {};

    Strings strings;
    for (const TomlValue* item : items_of(*value)) strings.push_back(item->text());
    return strings;
  }

  // kit/compile/systems.sh chooses the build system with the same tests, in the same order.
  std::string detect_kind() const {
    if (has_project_file("setup.py")) return "python";
    if (pyproject_value({"project"}) != nullptr || pyproject_value({"build-system"}) != nullptr) {
      return "python";
    }
    if (has_project_file("Cargo.toml")) return "cargo";
    if (has_project_file("CMakeLists.txt")) return "cmake";
    if (has_project_file("configure") || has_project_file("configure.ac")) return "autotools";
    if (has_project_file("Makefile")) return "make";
    return "";
  }

  // Adds the requirements that a file of the source lists. A path that ends in "?" may be missing.
  // The file's index options are ignored, because only the stack decides where packages come from.
  void add_listed(std::string path, Strings& requirements) {
    if (path.ends_with('?')) {
      path.pop_back();
      if (!files_.read(path)) return;
    }
    Requirements file_content;
    for (Warning& warning : add_requirements_file(path, files_.read, FileOrigin::Source, file_content)) {
      warning.place->file = component_.name + ": " + warning.place->file;
      project_.warnings.push_back(std::move(warning));
    }
    append(requirements, file_content.wanted);
  }

  void read_pyproject() {
    project_.build_requires = pyproject_strings({"build-system", "requires"});
    project_.name = normalize_python_name(join(pyproject_strings({"project", "name"}), ""));
    const TomlValue* version = pyproject_value({"project", "version"});
    if (version != nullptr && version->is_text()) project_.version = version->text();

    project_.run_requires = pyproject_strings({"project", "dependencies"});
    for (const std::string& extra : component_.extras) {
      append(project_.run_requires, pyproject_strings({"project", "optional-dependencies", extra}));
    }
  }

  // Whether pyproject.toml leaves the run-time requirements to the build back end.
  bool has_dynamic_requirements() const {
    if (pyproject_value({"project"}) == nullptr) return true;
    return contains(pyproject_strings({"project", "dynamic"}), "dependencies");
  }

  void read_dynamic_metadata() {
    const Strings declared_requirements = read_pkg_info();
    add_core_metadata_requirements(declared_requirements);

    const bool must_search_further = declared_requirements.empty() && component_.metadata;
    if (must_search_further) {
      for (const std::string& file :
           pyproject_strings({"tool", "setuptools", "dynamic", "dependencies", "file"})) {
        add_listed(path_in_source(file), project_.run_requires);
      }
    }

    if (!has_project_file("setup.py") && !has_project_file("setup.cfg")) return;
    const Json setup = parse_setup_files();
    if (project_.version.empty()) project_.version = join(strings_at(setup, "version"), "");
    if (project_.name.empty()) project_.name = normalize_python_name(join(strings_at(setup, "name"), ""));
    append(project_.build_requires, strings_at(setup, "setup_requires"));
    if (must_search_further) add_setup_requirements(setup);
  }

  // Takes the name and the version from PKG-INFO, and returns the values of its Requires-Dist headers.
  Strings read_pkg_info() {
    Strings requirements;
    for (const std::string& header : email_headers_of(read_project_file("PKG-INFO").value_or(""))) {
      const auto [name, text] = cut(header, ':');
      const std::string value(trim(text.value_or("")));
      if (lower(name) == "name") {
        project_.name = normalize_python_name(value);
      } else if (lower(name) == "version") {
        project_.version = value;
      } else if (lower(name) == "requires-dist") {
        requirements.push_back(value);
      }
    }
    return requirements;
  }

  // In PKG-INFO and .egg-info, the requirements of an extra have a marker such as `extra == "cuda"`.
  // For the component's own extras, that test is replaced with a test that is always true on Linux.
  // Requirements that still test for an extra belong to other extras, and are dropped.
  void add_core_metadata_requirements(const Strings& requirements) {
    Strings kept;
    for (const std::string& original : requirements) {
      std::string requirement = replace_all(original, "'", "\"");
      for (const std::string& extra : component_.extras) {
        requirement = replace_all(requirement, "extra == \"" + extra + "\"", "os_name == \"posix\"");
      }
      if (requirement.find("extra ==") == std::string::npos) kept.push_back(requirement);
    }
    append(project_.run_requires, kept);
  }

  // The text of the project's .egg-info/requires.txt, or an empty string.
  // Only an sdist's copy is trusted, because the .egg-info in a working tree may be out of date.
  std::string read_egg_info_requires() const {
    if (depth_ == ProjectDepth::TopLevel) return "";
    const bool is_sdist = has_project_file("PKG-INFO");
    if (!is_sdist) return "";

    std::optional<std::string> text;
    files_.every_path([&](const fs::path& path) {
      const fs::path directory = path.parent_path();
      const bool is_wanted = path.filename() == "requires.txt" && directory.extension() == ".egg-info" &&
                             normalize_python_name(directory.stem().string()) == project_.name;
      if (is_wanted) text = files_.read(path);
      return !is_wanted;
    });
    return text.value_or("");
  }

  // Extracts the literal values of setup.py and setup.cfg. The result is an object with members such as
  // "name" and "install_requires", each of which is a list of strings.
  Json parse_setup_files() const {
    const Json request{{"setup.py", read_project_file("setup.py").value_or("")},
                       {"setup.cfg", read_project_file("setup.cfg").value_or("")},
                       {"requires.txt", read_egg_info_requires()},
                       {"in_functions", depth_ == ProjectDepth::Full}};
    return call_kit_script("host/setup_facts.py", request);
  }

  // `setup` is the result of parse_setup_files().
  void add_setup_requirements(const Json& setup) {
    const Strings egg_info_requirements = strings_at(setup, "egg_info");
    if (!egg_info_requirements.empty()) {
      add_core_metadata_requirements(egg_info_requirements);
      return;
    }

    append(project_.run_requires, strings_at(setup, "install_requires"));
    // A setup.py that computes its list often just reads a requirements file.
    for (const std::string& file : strings_at(setup, "files")) {
      if (has_project_file(file)) add_listed(path_in_source(file), project_.run_requires);
    }
  }

  const Component& component_;
  const SourceFiles& files_;
  ProjectDepth depth_;
  std::optional<TomlValue> pyproject_;
  Project project_;
};

}  // namespace

Project read_project(const Component& component, const SourceFiles& files, ProjectDepth depth) {
  return ProjectReader(component, files, depth).read();
}

std::string project_inputs(const Component& component, const Variables& patch_pins) {
  // Locks store this digest, so the tags and their order must not change.
  KeyHasher hasher("project");
  for (const auto& [name, pin] : patch_pins) hasher.add(name, pin);
  hasher.add("folder", component.directory);
  hasher.add("metadata", static_cast<uint64_t>(component.metadata));
  hasher.add_all("extras", component.extras);
  hasher.add_all("tools", component.tools.requirements);
  hasher.add_all("run", component.run.requirements);
  if (!component.groups.empty()) hasher.add_all("groups", component.groups);
  if (!component.uses_uv_lock) hasher.add("uv_lock", "false");
  return finish_lock_digest(hasher);
}

}  // namespace slipway::stack

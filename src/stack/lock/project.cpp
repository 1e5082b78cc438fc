#include "stack/lock/project.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "stack/lock/host_tools.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

bool may_lead_to_a_compiler(const std::string& path) {
  static const Words kEndings{".c",   ".cc",  ".cmake",      ".cpp",           ".cu",
                              ".cuh", ".cxx", ".h",          ".hip",           ".hpp",
                              ".pyx", ".rs",  ".gitmodules", "CMakeLists.txt", "meson.build"};
  return std::ranges::any_of(kEndings, [&](const std::string& ending) { return path.ends_with(ending); });
}

class ProjectReader {
 public:
  ProjectReader(const Component& component, const SourceFiles& files, ProjectDepth depth)
      : component_(component), files_(files), depth_(depth) {}

  Project read() {
    if (const auto text = text_of("pyproject.toml"))
      pyproject_ = TomlValue::parse(*text, component_.name + ": pyproject.toml");
    project_.kind = kind();
    project_.pure = project_.kind == "python" && std::ranges::none_of(files_.paths, may_lead_to_a_compiler);
    if (project_.kind == "python") read_python();
    if (!component_.metadata) project_.build_requires = project_.run_requires = {};
    for (const std::string& file : component_.tools.requirements) add_file(file, project_.build_requires);
    for (const std::string& file : component_.run.requirements) add_file(file, project_.run_requires);
    for (Words* list : {&project_.build_requires, &project_.run_requires}) {
      std::erase_if(*list, [](const std::string& one) { return required_name(one).empty(); });
      for (std::string& one : *list) one = trim(replace_all(one, "\n", " "));
    }
    return project_;
  }

 private:
  std::string inside(const std::string& name) const {
    return (fs::path(component_.directory) / name).lexically_normal();
  }
  std::optional<std::string> text_of(const std::string& name) const { return files_.read(inside(name)); }

  const TomlValue* setting(const Words& keys) const {
    const TomlValue* value = pyproject_ ? &*pyproject_ : nullptr;
    for (const std::string& key : keys)
      value = value != nullptr && value->is_table() ? value->find(key) : nullptr;
    return value;
  }

  Words listed(const Words& keys) const {
    Words words;
    if (setting(keys) == nullptr) return words;
    for (const TomlValue* item : items_of(*setting(keys))) words.push_back(item->text());
    return words;
  }

  // kit/compile/systems.sh builds by the same order.
  std::string kind() const {
    if (text_of("setup.py") || setting({"project"}) != nullptr || setting({"build-system"}) != nullptr)
      return "python";
    if (text_of("Cargo.toml")) return "cargo";
    if (text_of("CMakeLists.txt")) return "cmake";
    if (text_of("configure") || text_of("configure.ac")) return "autotools";
    return text_of("Makefile") ? "make" : "";
  }

  // Its index options are passed over: where packages come from is the stack's choice.
  void add_file(std::string path, Words& to) const {
    if (path.ends_with('?')) {
      path.pop_back();
      if (!files_.read(path)) return;
    }
    Requirements found;
    add_requirements_file(path, files_.read, Expansion::None, found);
    append(to, found.wanted);
  }

  void read_python() {
    project_.build_requires = listed({"build-system", "requires"});
    project_.name = python_name(join(listed({"project", "name"}), ""));
    if (const TomlValue* version = setting({"project", "version"}); version != nullptr && version->is_text())
      project_.version = version->text();
    project_.run_requires = listed({"project", "dependencies"});
    for (const std::string& extra : component_.extras)
      append(project_.run_requires, listed({"project", "optional-dependencies", extra}));
    const bool is_dynamic = setting({"project"}) == nullptr ||
                            std::ranges::count(listed({"project", "dynamic"}), "dependencies") > 0;
    if (!is_dynamic) return;
    const bool told = read_package_info();
    if (!told && component_.metadata) {
      for (const auto& file : listed({"tool", "setuptools", "dynamic", "dependencies", "file"}))
        add_file(inside(file), project_.run_requires);
    }
    if (text_of("setup.py") || text_of("setup.cfg")) read_setup(told);
  }

  void add_unless_of_other_extra(std::string_view written) {
    std::string requirement = replace_all(written, "'", "\"");
    for (const std::string& extra : component_.extras)
      requirement = replace_all(requirement, "extra == \"" + extra + "\"", "os_name == \"posix\"");
    if (requirement.find("extra ==") == std::string::npos) append(project_.run_requires, {requirement});
  }

  // An older sdist has its requirements only here. A working tree's .egg-info may be out of date.
  std::string egg_info_requirements() const {
    if (depth_ == ProjectDepth::TopLevel || !text_of("PKG-INFO")) return "";
    for (const fs::path path : files_.paths) {
      const fs::path directory = path.parent_path();
      if (path.filename() == "requires.txt" && directory.extension() == ".egg-info" &&
          python_name(directory.stem().string()) == project_.name)
        return files_.read(path).value_or("");
    }
    return "";
  }

  // True if it lists requirements.
  bool read_package_info() {
    bool told = false;
    for (const std::string& line : split(text_of("PKG-INFO").value_or(""), '\n')) {
      std::string_view value = trim(line);
      if (line.empty()) break;
      if (consume_prefix(value, "Name: ")) project_.name = python_name(value);
      if (consume_prefix(value, "Version: ")) project_.version = value;
      if (!consume_prefix(value, "Requires-Dist: ")) continue;
      told = true;
      add_unless_of_other_extra(value);
    }
    return told;
  }

  void read_setup(bool requirements_known) {
    const Json facts =
        ask_kit_script("host/setup_facts.py", {{"setup.py", text_of("setup.py").value_or("")},
                                               {"setup.cfg", text_of("setup.cfg").value_or("")},
                                               {"requires.txt", egg_info_requirements()},
                                               {"in_functions", depth_ == ProjectDepth::Full}});
    if (project_.version.empty()) project_.version = join(strings_at(facts, "version"), "");
    if (project_.name.empty()) project_.name = python_name(join(strings_at(facts, "name"), ""));
    append(project_.build_requires, strings_at(facts, "setup_requires"));
    if (requirements_known || !component_.metadata) return;
    if (const Words recorded = strings_at(facts, "egg_info"); !recorded.empty()) {
      for (const std::string& requirement : recorded) add_unless_of_other_extra(requirement);
      return;
    }
    append(project_.run_requires, strings_at(facts, "install_requires"));
    for (const std::string& file : strings_at(facts, "files")) {
      if (text_of(file)) add_file(inside(file), project_.run_requires);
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

std::string project_inputs(const Component& component, const Variables& patches) {
  KeyHasher hash("project");
  for (const auto& [name, pin] : patches) hash.add(name, pin);
  hash.add("folder", component.directory)
      .add("metadata", component.metadata ? 1 : 0)
      .add_all("extras", component.extras);
  return hash.add_all("tools", component.tools.requirements)
      .add_all("run", component.run.requirements)
      .finish()
      .hex()
      .substr(0, 16);
}

}  // namespace slipway::stack

#include "stack/project.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.hpp"
#include "image/json.hpp"
#include "stack/resolver.hpp"
#include "stack/values.hpp"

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
  ProjectReader(const Component& component, const SourceFiles& files)
      : component_(component), files_(files) {}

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
    return (fs::path(component_.folder) / name).lexically_normal();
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
    add_requirements_file(path, files_.read, found);
    append(to, found.wanted);
  }

  void read_python() {
    project_.build_requires = listed({"build-system", "requires"});
    project_.name = python_name(join(listed({"project", "name"}), ""));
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

  // True if it lists requirements.
  bool read_package_info() {
    bool told = false;
    for (const std::string& line : split(text_of("PKG-INFO").value_or(""), '\n')) {
      std::string_view value = trim(line);
      if (line.empty()) break;
      if (consume_prefix(value, "Name: ")) project_.name = python_name(value);
      if (!consume_prefix(value, "Requires-Dist: ")) continue;
      told = true;
      std::string requirement = replace_all(value, "'", "\"");
      for (const std::string& extra : component_.extras)
        requirement = replace_all(requirement, "extra == \"" + extra + "\"", "os_name == \"posix\"");
      if (requirement.find("extra ==") == std::string::npos) append(project_.run_requires, {requirement});
    }
    return told;
  }

  void read_setup(bool requirements_known) {
    const image::Json texts{{"setup.py", text_of("setup.py").value_or("")},
                            {"setup.cfg", text_of("setup.cfg").value_or("")}};
    const CommandResult result = run_kit_script("host/setup_facts.py", {.input = image::dump_json(texts)});
    if (result.status != 0)
      throw Error(Fault::Host, "cannot read setup.py: " + result.errors)
          .remedy("locking needs Python 3.10 or later");
    const image::Json facts = image::parse_json(result.output, "what setup.py says");
    if (project_.name.empty()) project_.name = python_name(join(image::strings_at(facts, "name"), ""));
    append(project_.build_requires, image::strings_at(facts, "setup_requires"));
    if (requirements_known || !component_.metadata) return;
    append(project_.run_requires, image::strings_at(facts, "install_requires"));
    for (const std::string& file : image::strings_at(facts, "files")) {
      if (text_of(file)) add_file(inside(file), project_.run_requires);
    }
  }

  const Component& component_;
  const SourceFiles& files_;
  std::optional<TomlValue> pyproject_;
  Project project_;
};

}  // namespace

Project read_project(const Component& component, const SourceFiles& files) {
  return ProjectReader(component, files).read();
}

std::string project_inputs(const Component& component, const Variables& patches) {
  KeyHasher hash("project");
  for (const auto& [name, pin] : patches) hash.add(name, pin);
  hash.add("folder", component.folder)
      .add("metadata", component.metadata ? 1 : 0)
      .add_all("extras", component.extras);
  return hash.add_all("tools", component.tools.requirements)
      .add_all("run", component.run.requirements)
      .finish()
      .hex()
      .substr(0, 16);
}

}  // namespace slipway::stack

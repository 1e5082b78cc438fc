// Lets `uv export` choose a project's packages from its uv.lock, and reads the rest from the TOML files.

#include "stack/lock/uv_project.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <optional>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/toml.hpp"
#include "base/url_masking.hpp"
#include "stack/python/installers.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

std::string joined(const fs::path& directory, const std::string& name) {
  return (directory / name).lexically_normal();
}

// A workspace has one uv.lock, in the project's directory or above that directory.
std::optional<fs::path> find_workspace_root(const Component& component, const SourceFiles& files) {
  const bool is_library = component.has_builtin_recipe || component.is_wheelless_dependency ||
                          component.source.kind == Source::Kind::Sdist;
  if (is_library || !component.uses_uv_lock || !component.metadata) return std::nullopt;
  if (!files.read(joined(component.directory, "pyproject.toml"))) return std::nullopt;

  for (fs::path directory = fs::path(component.directory).lexically_normal();;
       directory = directory.parent_path()) {
    if (files.read(joined(directory, "uv.lock"))) return directory;
    if (directory.empty()) return std::nullopt;
  }
}

// Follows a path of keys. Returns null if there is no such value.
const TomlValue* value_at(const TomlValue& table, const Strings& keys) {
  const TomlValue* value = &table;
  for (const std::string& key : keys) {
    if (value == nullptr || !value->is_table()) return nullptr;
    value = value->find(key);
  }
  return value;
}

std::vector<const TomlValue*> items_at(const TomlValue& table, const Strings& keys) {
  const TomlValue* value = value_at(table, keys);
  if (value == nullptr) return {};
  return items_of(*value);
}

std::string text_at(const TomlValue& table, const Strings& keys) {
  const TomlValue* value = value_at(table, keys);
  return value == nullptr ? "" : value->text();
}

class UvProjectReader {
 public:
  UvProjectReader(const Component& component, const Project& project, const SourceFiles& files,
                  HostTools& tools)
      : component_(component),
        name_(project.name),
        files_(files),
        tools_(tools),
        root_(find_workspace_root(component, files).value()),
        lock_(parse("uv.lock")),
        pyproject_(parse("pyproject.toml")) {}

  UvProject read() {
    for (const TomlValue* package : items_at(lock_, {"package"})) note_local_package(*package);
    // A project below the workspace's directory need not be a member of the workspace.
    if (!is_in_lock_ && !name_.empty()) return {};
    if (name_.empty()) uv_.is_virtual = true;

    for (const std::string& line : split(export_requirements(), '\n')) add_exported_line(line);
    const Json request{{"requirements", uv_.pins}};
    const Strings linux_pins =
        strings_at(call_kit_script("host/linux_requirements.py", request), "requirements");
    note_declared_indexes();
    for (const TomlValue* package : items_at(lock_, {"package"})) note_index(*package, linux_pins);
    for (const TomlValue* entry : items_at(lock_, {"manifest", "overrides"}))
      append(uv_.overridden, {text_at(*entry, {"name"})});
    for (const TomlValue* name : items_at(pyproject_, {"tool", "uv", "exclude-dependencies"})) {
      if (name->is_text()) append(uv_.omitted, {required_name(name->text())});
    }
    read_build_settings();
    return uv_;
  }

 private:
  TomlValue parse(const std::string& name) const {
    return TomlValue::parse(files_.read(joined(root_, name)).value_or(""), component_.name + ": " + name);
  }

  void note_local_package(const TomlValue& package) {
    const std::string name = text_at(package, {"name"});
    for (const char* kind : {"editable", "directory", "virtual"}) {
      const TomlValue* directory = value_at(package, {"source", kind});
      if (directory == nullptr) continue;
      local_names_[joined(directory->text(), "")] = name;
      if (name != name_) continue;
      is_in_lock_ = true;
      uv_.is_virtual = std::string_view(kind) == "virtual";
    }
  }

  // uv needs the pyproject.toml of the workspace and of each member.
  void copy_workspace_to(const fs::path& directory) const {
    Strings paths{"uv.lock", "pyproject.toml"};
    for (const auto& [member, name] : local_names_) paths.push_back(joined(member, "pyproject.toml"));
    for (const std::string& path : paths) {
      if (path.starts_with("..") || path.starts_with('/')) continue;
      const std::optional<std::string> bytes = files_.read(joined(root_, path));
      if (!bytes) continue;
      fs::create_directories((directory / path).parent_path());
      // The uv that reads the lock is Slipway's own, whichever version the project's developers use.
      static const RE2 required_version{R"((?m)^[ \t]*required-version[ \t]*=.*$)"};
      std::string text = decode_text(*bytes, path);
      RE2::GlobalReplace(&text, required_version, "");
      write_file(directory / path, text);
    }
  }

  std::string export_requirements() {
    const TempDir workspace;
    copy_workspace_to(workspace.path());

    const fs::path uv = tools_.install(installer_requirement("uv")) / "bin/uv";
    Command command{.args = {uv, "export", "--frozen", "--offline", "--no-cache", "--quiet",
                             "--output-file=exported.txt", "--no-hashes", "--no-header", "--no-annotate"},
                    .env = tools_.environment(),
                    .directory = workspace.path()};
    if (!name_.empty()) append(command.args, {"--package=" + name_, "--no-emit-package=" + name_});
    // uv installs this group by default, but an image is no place for tests and linters.
    if (!contains(component_.groups, "dev")) command.args.emplace_back("--no-dev");
    for (const std::string& group : component_.groups) command.args.push_back("--group=" + group);
    for (const std::string& extra : component_.extras) command.args.push_back("--extra=" + extra);

    const CommandResult result = run_command(command);
    if (result.status != 0) {
      throw Error(Fault::Input, "uv cannot read the project's uv.lock: " +
                                    mask_credentials(std::string(trim(result.errors))))
          .remedy("check the keys groups and extras, run uv lock in the project, or write uv_lock = false");
    }
    return read_file(workspace.path() / "exported.txt");
  }

  // A line is a requirement, or a path such as "-e ./packages/core". Either may end in a marker.
  void add_exported_line(std::string_view line) {
    consume_prefix(line, "-e ");
    if (trim(line).empty()) return;
    if (!line.starts_with('.') && !line.starts_with('/') && !line.starts_with("file:")) {
      uv_.pins.emplace_back(trim(line));
      return;
    }

    const std::string directory(trim(cut(line, ';').before));
    const std::string* name = find_entry(local_names_, joined(directory, ""));
    if (name == nullptr) {
      throw Error(Fault::Input,
                  "the project's uv.lock takes a package from the local file " + quote(directory))
          .remedy("serve the file from a URL or an index, or write uv_lock = false");
    }
    uv_.members[*name] = joined(root_, directory);
  }

  // A uv.lock names an index for every package. An index that the project does not declare was the default
  // index of the machine that wrote the file, and gives way to this site's default index.
  void note_declared_indexes() {
    const auto note_settings = [&](const TomlValue* settings) {
      if (settings == nullptr) return;
      for (const TomlValue* index : items_at(*settings, {"index"}))
        declared_indexes_.push_back(joined(text_at(*index, {"url"}), ""));
      for (const char* key : {"index-url", "extra-index-url"}) {
        for (const TomlValue* url : items_at(*settings, {key}))
          declared_indexes_.push_back(joined(url->text(), ""));
      }
    };

    const TomlValue own_file = parse("uv.toml");
    note_settings(&own_file);
    note_settings(value_at(pyproject_, {"tool", "uv"}));
    for (const auto& [member, name] : local_names_) {
      if (member.starts_with("..") || member.starts_with('/')) continue;
      const TomlValue pyproject = parse(joined(member, "pyproject.toml"));
      note_settings(value_at(pyproject, {"tool", "uv"}));
    }
  }

  void note_index(const TomlValue& package, const Strings& linux_pins) {
    const std::string url = text_at(package, {"source", "registry"});
    if (!is_url(url) || !contains(declared_indexes_, joined(url, ""))) return;

    const std::string name = text_at(package, {"name"});
    const std::string pin = name + "==" + text_at(package, {"version"});
    const auto without_marker = [](const std::string& requirement) { return cut(requirement, ' ').before; };
    if (contains(linux_pins, pin, without_marker)) uv_.indexes[name] = url;
  }

  void read_build_settings() {
    if (const TomlValue* packages = value_at(pyproject_, {"tool", "uv", "extra-build-dependencies"})) {
      for (const TomlValue& package : packages->members()) {
        for (const TomlValue& item : package.items()) {
          const std::string requirement = item.is_table() ? text_at(item, {"requirement"}) : read_line(item);
          uv_.build_requires.push_back(normalize_python_name(package.key()) + " " + requirement);
        }
      }
    }

    if (const TomlValue* packages = value_at(pyproject_, {"tool", "uv", "extra-build-variables"})) {
      for (const TomlValue& package : packages->members()) {
        Variables variables;
        read_variables(package, variables);
        for (const auto& [name, value] : variables) {
          uv_.build_env.push_back(fmt::format("{} {}={}", normalize_python_name(package.key()), name, value));
        }
      }
    }
  }

  const Component& component_;
  std::string name_;  // empty for a workspace whose pyproject.toml has no [project]
  const SourceFiles& files_;
  HostTools& tools_;
  fs::path root_;
  TomlValue lock_;
  TomlValue pyproject_;       // of the workspace
  Variables local_names_;     // by directory, from the workspace's directory and with a final slash
  Strings declared_indexes_;  // each with a final slash
  bool is_in_lock_ = false;
  UvProject uv_;
};

}  // namespace

std::string uv_project_inputs(const Component& component, const SourceFiles& files) {
  const std::optional<fs::path> root = find_workspace_root(component, files);
  if (!root) return "";

  KeyHasher hasher("uv project");
  for (const std::string& path : {joined(*root, "uv.lock"), joined(*root, "pyproject.toml"),
                                  joined(component.directory, "pyproject.toml")}) {
    hasher.add(path, files.read(path).value_or(""));
  }
  hasher.add_all("groups", component.groups);
  hasher.add_all("extras", component.extras);
  return finish_lock_digest(hasher);
}

UvProject read_uv_project(const Component& component, const Project& project, const SourceFiles& files,
                          HostTools& tools) {
  UvProject uv = UvProjectReader(component, project, files, tools).read();
  uv.inputs = uv_project_inputs(component, files);
  return uv;
}

}  // namespace slipway::stack

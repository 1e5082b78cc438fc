// Finds the bake files, tells their forms apart, and chooses between Slipway's own readers and buildx.

#include "bake/bake.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "bake/buildx.hpp"
#include "bake/compose/services.hpp"
#include "bake/json/expressions.hpp"
#include "bake/json/json_form.hpp"
#include "bake/json/json_syntax.hpp"
#include "bake/paths.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

// All of these that exist are read, in this order.
const std::vector<std::string> kDefaultBakeFiles{
    "compose.yaml",     "compose.yml",     "docker-compose.yml",        "docker-compose.yaml",
    "docker-bake.json", "docker-bake.hcl", "docker-bake.override.json", "docker-bake.override.hcl"};

using SourceFiles = std::vector<std::shared_ptr<const SourceFile>>;

enum class FileForm { Compose, Hcl, Json };

std::string variable_or(const Environment& environment, const std::string& name,
                        const std::string& fallback) {
  const auto variable = environment.find(name);
  const bool is_set = variable != environment.end() && !variable->second.empty();
  return is_set ? variable->second : fallback;
}

// The files that -f names, or else the environment.
std::vector<std::string> named_bake_files(const Request& request) {
  std::vector<std::string> paths = request.files;
  if (paths.empty()) {
    const std::string separator = variable_or(request.environment, "BUILDX_BAKE_PATH_SEPARATOR", ":");
    const std::string list = variable_or(request.environment, "BUILDX_BAKE_FILE", "");
    paths = split(replace_all(list, separator, "\n"), '\n');
  }
  for (std::string& path : paths) path = without_cwd_prefix(path);
  return paths;
}

SourceFiles read_bake_files(const Request& request) {
  const std::vector<std::string> paths = named_bake_files(request);
  std::vector<std::string> names = request.targets;
  names.insert(names.end(), paths.begin(), paths.end());
  if (std::ranges::any_of(names, is_address)) {
    throw Error(Fault::Input, "a bake file must be on this machine, not at a remote address")
        .remedy("clone the repository, and run slipway bake in the clone");
  }

  SourceFiles files;
  for (const std::string& path : paths) files.push_back(read_source_file(path));
  if (!files.empty()) return files;

  for (const std::string& path : kDefaultBakeFiles) {
    if (is_file(path)) files.push_back(read_source_file(path));
  }
  if (files.empty()) {
    throw Error(Fault::Input,
                "there is no docker-bake.json, docker-bake.hcl or compose.yaml in this directory")
        .remedy("name the bake file with -f");
  }
  return files;
}

FileForm form_of(const std::shared_ptr<const SourceFile>& file) {
  const std::string name = lower(file->name);
  if (name.ends_with(".yaml") || name.ends_with(".yml")) return FileForm::Compose;
  if (name.ends_with(".json")) return FileForm::Json;
  if (name.ends_with(".hcl")) return FileForm::Hcl;

  // The name of a pipe or of a temporary file says nothing.
  if (trim(file->text).starts_with('{')) {
    return parse_json_file(file).find("services") ? FileForm::Compose : FileForm::Json;
  }
  static const RE2 compose_key(R"((?m)^["']?(services|include)["']? *:)");
  return RE2::PartialMatch(file->text, compose_key) ? FileForm::Compose : FileForm::Hcl;
}

// As in buildx, the JSON files are laid over the Compose files, whatever their order.
Definitions read_definitions(const SourceFiles& files, const Environment& environment,
                             std::vector<Warning>& warnings) {
  // Later releases of buildx have this switch, which changes where relative paths start.
  const std::string path_switch = "BUILDX_BAKE_FILE_RELATIVE_PATHS";
  if (parse_bool(variable_or(environment, path_switch, "false")) == true) {
    throw NeedsBuildx("the environment variable " + path_switch, {.file = files.front()->name});
  }

  SourceFiles compose_files;
  std::vector<Value> json_documents;
  for (const std::shared_ptr<const SourceFile>& file : files) {
    const FileForm form = form_of(file);
    if (form == FileForm::Hcl) throw NeedsBuildx("a bake file in HCL", {.file = file->name});
    if (form == FileForm::Compose) compose_files.push_back(file);
    if (form == FileForm::Json) json_documents.push_back(parse_json_file(file));
  }

  Definitions definitions;
  if (!compose_files.empty()) {
    read_compose_services(load_compose_project(compose_files, environment, warnings), definitions, warnings);
  }
  read_json_form(json_documents, environment, definitions, warnings);
  return definitions;
}

std::vector<ListedTarget> listed_targets(const Definitions& definitions) {
  std::vector<ListedTarget> listed;
  for (const std::string& name : defined_names(definitions)) {
    // By convention, such a target exists only to be inherited.
    if (name.starts_with('_')) continue;

    if (!definitions.groups.contains(name)) {
      listed.push_back({.name = name, .description = definitions.targets.at(name).description.value_or("")});
      continue;
    }
    Group group = definitions.groups.at(name);
    std::ranges::sort(group.members);
    std::string description = join(group.members, ", ");
    if (!group.description.empty()) description = group.description + " (" + description + ")";
    listed.push_back({.name = name, .description = description, .is_group = true});
  }
  return listed;
}

}  // namespace

Environment process_environment() {
  Environment environment;
  for (const std::string& entry : environment_with({})) {
    const auto [name, value] = cut(entry, '=');
    environment.emplace(name, value.value_or(""));
  }
  return environment;
}

Selection read_selection(const Request& request, std::vector<Warning>& warnings) {
  const std::vector<Override> overrides = parse_overrides(request.overrides, request.environment);
  const SourceFiles files = read_bake_files(request);
  try {
    return select_targets(read_definitions(files, request.environment, warnings), request.targets, overrides);
  } catch (const NeedsBuildx& reason) {
    return Buildx(files, reason).select(request.targets, overrides);
  }
}

std::vector<ListedTarget> list_targets(const Request& request, std::vector<Warning>& warnings) {
  const SourceFiles files = read_bake_files(request);
  try {
    return listed_targets(read_definitions(files, request.environment, warnings));
  } catch (const NeedsBuildx& reason) {
    return Buildx(files, reason).list_targets();
  }
}

std::vector<Variable> list_variables(const Request& request, std::vector<Warning>& warnings) {
  const SourceFiles files = read_bake_files(request);
  try {
    return read_definitions(files, request.environment, warnings).variables;
  } catch (const NeedsBuildx& reason) {
    return Buildx(files, reason).list_variables();
  }
}

}  // namespace slipway::bake

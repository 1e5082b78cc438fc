// Each file is parsed, interpolated and rewritten in long form. The file then gets the services that it
// includes and extends, and is laid over the earlier files.

#include "bake/compose/project.hpp"

#include "bake/compose/interpolation.hpp"
#include "bake/compose/long_form.hpp"
#include "bake/compose/yaml_syntax.hpp"
#include "bake/paths.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

// Only a cycle makes a longer chain of `extends` or `include`.
constexpr int kMaxComposeChain = 30;

// What the files of one project share. An included project has a scope of its own.
struct ComposeScope {
  fs::path directory;
  Environment environment;
  int depth = 0;  // the number of `extends` and `include` that lead here
};

void add_env_file(const std::string& path, Environment& environment) {
  environment.merge(read_env_file(path, environment));
}

std::vector<std::string> text_or_texts(const Value& value) {
  if (value.is_list()) return value.texts();
  return {value.text()};
}

ComposeScope nested_scope(const ComposeScope& outer, const fs::path& directory, const Value& reference) {
  if (outer.depth >= kMaxComposeChain) {
    throw reference.error(quote(reference.key) + " leads back to itself").remedy("remove the cycle");
  }
  return {.directory = directory, .environment = outer.environment, .depth = outer.depth + 1};
}

std::shared_ptr<const SourceFile> read_referenced_file(const std::string& path, const Value& reference) {
  if (!is_file(path)) {
    throw reference.error("there is no file " + quote(path)).remedy("name a Compose file on this machine");
  }
  return read_source_file(path);
}

class ComposeLoader {
 public:
  explicit ComposeLoader(std::vector<Warning>& warnings) : warnings_(warnings) {}

  Value load(const std::vector<std::shared_ptr<const SourceFile>>& files, const ComposeScope& scope) {
    Value project{.type = Value::Type::Map};
    for (const std::shared_ptr<const SourceFile>& file : files) {
      for (Value& document : parse_documents(file, scope)) {
        if (const Value* includes = document.find("include")) {
          for (const Value& include : includes->items())
            merge_compose_values(project, load_included(include, scope));
        }

        if (const Value* services = document.find("services")) {
          Value extended = *services;
          extended.children.clear();
          for (const Value& service : services->members()) extended.set(extend(service, document, scope));
          document.set(std::move(extended));
        }
        merge_compose_values(project, document);
      }
    }
    return project;
  }

 private:
  std::vector<Value> parse_documents(const std::shared_ptr<const SourceFile>& file,
                                     const ComposeScope& scope) {
    std::vector<Value> documents = parse_yaml_file(file);
    for (Value& document : documents) {
      keep_build_settings(document);
      interpolate_strings(document, scope.environment, warnings_);
      to_long_form(document, scope.directory);
    }
    return documents;
  }

  // The service laid over the service that it extends. `document` holds the service.
  Value extend(const Value& service, const Value& document, const ComposeScope& scope) {
    const Value* extends = service.find("extends");
    if (!extends || !extends->is_map()) return service;

    ComposeScope base_scope = nested_scope(scope, scope.directory, *extends);
    Value other_document;
    const Value* file = extends->find("file");
    if (file) {
      base_scope.directory = fs::path(file->text()).parent_path();
      for (const Value& part : parse_documents(read_referenced_file(file->text(), *file), base_scope)) {
        merge_compose_values(other_document, part);
      }
    }

    const Value& base_document = file ? other_document : document;
    const Value* name = extends->find("service");
    const Value* services = base_document.find("services");
    const Value* base = name && services ? services->find(name->text()) : nullptr;
    if (!base) {
      throw extends->error("the service that " + quote(service.key) + " extends does not exist")
          .remedy("check `service` and `file` under `extends`");
    }

    Value result = extend(*base, base_document, base_scope);
    result.key = service.key;
    result.position = service.position;
    merge_compose_values(result, service);
    return result;
  }

  // `include` is a path, or a map with `path`, `project_directory` and `env_file`.
  Value load_included(const Value& include, const ComposeScope& outer) {
    const auto option = [&](const char* key) { return include.is_map() ? include.find(key) : nullptr; };
    const Value* paths = include.is_map() ? option("path") : &include;

    std::vector<std::shared_ptr<const SourceFile>> files;
    if (paths) {
      for (const std::string& path : text_or_texts(*paths)) {
        files.push_back(read_referenced_file(resolve_path(outer.directory, path), include));
      }
    }
    if (files.empty()) throw include.error("this `include` names no file").remedy("add `path`");

    ComposeScope scope = nested_scope(outer, fs::path(files.front()->name).parent_path(), include);
    if (const Value* directory = option("project_directory")) {
      scope.directory = resolve_path(outer.directory, directory->text());
    }
    if (const Value* env_files = option("env_file")) {
      // A variable keeps its first value, and the last file must win.
      const std::vector<std::string> names = text_or_texts(*env_files);
      for (auto name = names.rbegin(); name != names.rend(); ++name) {
        add_env_file(resolve_path(outer.directory, *name), scope.environment);
      }
    } else if (is_file(scope.directory / ".env")) {
      add_env_file(scope.directory / ".env", scope.environment);
    }

    Value project = load(files, scope);
    set_default_contexts(project, scope.directory);
    return project;
  }

  static void set_default_contexts(Value& project, const fs::path& directory) {
    Value* services = project.member("services");
    if (!services) return;

    for (Value& service : services->children) {
      Value* build = service.member("build");
      if (!build || !build->is_map() || build->find("context")) continue;
      Value context = build->with_text(resolve_path(directory, "."));
      context.key = "context";
      build->set(std::move(context));
    }
  }

  std::vector<Warning>& warnings_;
};

// The value of COMPOSE_PROJECT_NAME. As in buildx, a `name` in a file wins over the environment.
std::string project_name_in(const std::vector<std::shared_ptr<const SourceFile>>& files,
                            const Environment& environment) {
  const auto variable = environment.find("COMPOSE_PROJECT_NAME");
  std::string project_name = variable == environment.end() ? "bake" : variable->second;
  std::vector<Warning> ignored_warnings;  // the same warnings come again when the files are loaded
  for (const std::shared_ptr<const SourceFile>& file : files) {
    for (const Value& document : parse_yaml_file(file)) {
      const Value* name = document.find("name");
      if (name) project_name = interpolate(name->text(), name->position, environment, ignored_warnings);
    }
  }
  return project_name;
}

}  // namespace

ComposeProject load_compose_project(const std::vector<std::shared_ptr<const SourceFile>>& files,
                                    const Environment& environment, std::vector<Warning>& warnings) {
  ComposeScope scope{.environment = environment};
  if (is_file(".env")) add_env_file(".env", scope.environment);
  scope.environment.insert_or_assign("COMPOSE_PROJECT_NAME", project_name_in(files, scope.environment));

  return {.document = ComposeLoader(warnings).load(files, scope), .environment = scope.environment};
}

}  // namespace slipway::bake

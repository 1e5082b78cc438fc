// Derives a compile's searches for programs and libraries, its twin headers, and the variables that rustc
// reads.

#include "compiles/indirect_inputs.hpp"

#include <algorithm>
#include <set>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::compiles {
namespace {

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_shared_library(const std::string& path) {
  const std::string name = file_name_of(path);
  return name.ends_with(".so") || name.find(".so.") != std::string::npos;
}

// A procedural macro is a shared library among the crate's dependencies.
bool is_procedural_macro(const Input& input, const Answer& answer, const FileView& files) {
  if (input.kind != Input::Kind::Content || !input.name.ends_with(".so") || answer.value.empty())
    return false;
  // rustc's own libraries are large, and know the symbol's name too.
  const std::string name = file_name_of(input.name);
  if (name.starts_with("librustc_driver") || name.starts_with("libLLVM")) return false;
  return files.read(input.name).find("__rustc_proc_macro_decls_") != std::string::npos;
}

}  // namespace

std::vector<Input> searches_behind(const AnsweredInputs& inputs, const Command& command) {
  std::set<std::string> program_directories;
  for (const std::string& directory : split(get_variable(command.env, "PATH").value_or(""), ':')) {
    program_directories.insert(command.absolute(directory.empty() ? directory : directory + "/"));
  }

  std::vector<Input> searches;
  for (const auto& [input, answer] : inputs) {
    if (input.kind != Input::Kind::Content && input.kind != Input::Kind::Presence) continue;
    const std::string name = file_name_of(input.name);
    const std::string directory = input.name.substr(0, input.name.size() - name.size());
    if (program_directories.contains(directory))
      searches.push_back({.kind = Input::Kind::Program, .name = name});
    if (is_shared_library(input.name)) searches.push_back({.kind = Input::Kind::Library, .name = name});
  }
  return searches;
}

std::vector<Input> twins_among(const AnsweredInputs& inputs) {
  std::map<Digest, std::vector<std::string>> paths_by_content;
  for (const auto& [input, answer] : inputs) {
    if (answer.mentions.pragma_once) paths_by_content[answer.content].push_back(input.name);
  }

  std::vector<Input> twins;
  for (const auto& [content, paths] : paths_by_content) {
    for (size_t second = 1; second < paths.size(); ++second) {
      for (size_t first = 0; first < second; ++first)
        twins.push_back({.kind = Input::Kind::Twins, .name = paths[first] + '\n' + paths[second]});
    }
  }
  return twins;
}

// A dependency file lists the variables that env!() has read. A procedural macro may read any variable
// unseen.
std::vector<Input> variables_of_crate(const AnsweredInputs& inputs,
                                      const std::vector<std::string>& dependency_files,
                                      const FileView& files) {
  std::vector<Input> variables;
  for (const std::string& line : split(join(dependency_files, "\n"), '\n')) {
    std::string_view variable = line;
    if (consume_prefix(variable, "# env-dep:"))
      variables.push_back({.kind = Input::Kind::Variable, .name = cut(variable, '=').before});
  }

  const auto is_macro = [&](const auto& entry) {
    return is_procedural_macro(entry.first, entry.second, files);
  };
  if (dependency_files.empty() || std::ranges::any_of(inputs, is_macro))
    variables.push_back({.kind = Input::Kind::AllVariables});
  return variables;
}

}  // namespace slipway::compiles

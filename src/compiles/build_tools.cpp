// Reads the job count from the arguments of a build tool, and chooses the arguments that raise the count.

#include "compiles/build_tools.hpp"

#include <algorithm>
#include <limits>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::compiles {
namespace {

using Arguments = std::vector<std::string>;

enum class BuildTool { None, Make, Ninja, Bazel };

constexpr unsigned kUnlimitedJobs = std::numeric_limits<unsigned>::max();

// The short options, other than -j, after which the rest of the word is a value.
constexpr std::string_view kMakeOptionsWithValue = "CEIOWflo";
constexpr std::string_view kNinjaOptionsWithValue = "Cdfkltw";

BuildTool build_tool_at(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name == "make" || name == "gmake") return BuildTool::Make;
  if (name == "ninja" || name == "ninja-build") return BuildTool::Ninja;
  // A release is downloaded under a name such as "bazel-7.4.1-linux-x86_64".
  if (name == "bazel" || name.starts_with("bazel-")) return BuildTool::Bazel;
  return BuildTool::None;
}

// Options end at "--".
Arguments::const_iterator end_of_options(const Arguments& words) { return std::ranges::find(words, "--"); }

// The text after the job option in a word such as "-j4", "-kj" or "--jobs=4".
std::optional<std::string_view> after_job_option(std::string_view word, std::string_view options_with_value) {
  if (consume_prefix(word, "--jobs=")) return word;
  if (word == "--jobs") return "";
  if (!word.starts_with('-') || word.starts_with("--")) return std::nullopt;

  const size_t position = word.find('j');
  if (position == std::string_view::npos || word.find_first_of(options_with_value) < position)
    return std::nullopt;
  return word.substr(position + 1);
}

// The count of the last job option.
std::optional<unsigned> job_count_in(const Arguments& words, std::string_view options_with_value) {
  std::optional<unsigned> count;
  const auto end = end_of_options(words);
  for (auto word = words.begin(); word != end; ++word) {
    std::optional<std::string_view> value = after_job_option(*word, options_with_value);
    if (!value) continue;
    if (value->empty() && word + 1 != end) value = *(word + 1);
    // make takes a missing number for no limit, and ninja takes 0.
    count = parse_number<unsigned>(*value).value_or(0);
    if (count == 0U) count = kUnlimitedJobs;
  }
  return count;
}

// Returns nullopt if neither the arguments nor the variables give a count.
std::optional<unsigned> job_count_of_make(const Command& command) {
  if (const std::optional<unsigned> count = job_count_in(command.args, kMakeOptionsWithValue)) return count;

  const std::string flags = get_variable(command.env, "GNUMAKEFLAGS").value_or("") + " " +
                            get_variable(command.env, "MAKEFLAGS").value_or("");
  // This make shares the jobs of the make that has started it.
  if (flags.find("--jobserver") != std::string::npos) return kUnlimitedJobs;
  return job_count_in(split(flags, ' '), kMakeOptionsWithValue);
}

// The Makefiles that CMake writes are made for parallel jobs.
bool runs_makefile_of_cmake(Command command, const FileView& files) {
  command.words = command.args;
  if (command.has_word_starting("--file") || command.has_word_starting("--directory")) return false;
  for (const std::string& directory : command.values_of("-C"))
    command.directory = command.absolute(directory);

  Arguments makefiles = command.values_of("-f");
  if (makefiles.empty()) makefiles = {"Makefile"};
  return std::ranges::all_of(makefiles, [&](const std::string& makefile) {
    return files.read(command.absolute(makefile)).starts_with("# CMAKE generated file");
  });
}

Arguments arguments_for_make(const Command& command, const FileView& files, const Widening& widening) {
  // One of CMake's checks, whose target has a name such as "cmTC_1a2b3", has only one file to compile.
  const auto names_check = [](const std::string& word) { return word.find("cmTC_") != std::string::npos; };
  if (std::ranges::any_of(command.args, names_check)) return {};

  if (job_count_of_make(command).value_or(1) >= widening.jobs) return {};
  if (!widening.includes_serial_make && is_serial_make(command, files)) return {};
  return {"-j" + std::to_string(widening.jobs)};
}

// Unlike a Makefile, a ninja file never relies on running one job at a time, so "-j1" is widened too.
Arguments arguments_for_ninja(const Command& command, const Widening& widening) {
  // The arguments after -t belong to a tool such as "restat".
  const auto names_tool = [](const std::string& word) { return word.starts_with("-t"); };
  if (std::ranges::any_of(command.args, names_tool)) return {};
  if (job_count_in(command.args, kNinjaOptionsWithValue).value_or(0) >= widening.jobs) return {};
  return {"-j" + std::to_string(widening.jobs)};
}

// Bazel also starts no more compiles than it believes the host to have cores.
Arguments arguments_for_bazel(const Command& command, const Widening& widening) {
  if (std::ranges::count(command.args, "build") == 0) return {};
  const std::string count = std::to_string(widening.jobs);
  return {"--jobs=" + count, "--local_cpu_resources=" + count};
}

}  // namespace

bool is_build_tool(std::string_view path) { return build_tool_at(path) != BuildTool::None; }

bool is_serial_make(const Command& command, const FileView& files) {
  if (build_tool_at(command.program) != BuildTool::Make) return false;
  if (job_count_of_make(command) > 1U) return false;
  return !runs_makefile_of_cmake(command, files);
}

std::optional<AddedArguments> widening_arguments(const Command& command, const FileView& files,
                                                 const Widening& widening) {
  if (widening.jobs == 0 || command.args.empty()) return std::nullopt;

  AddedArguments added{.position = static_cast<size_t>(end_of_options(command.args) - command.args.begin())};
  switch (build_tool_at(command.program)) {
    case BuildTool::Make: added.words = arguments_for_make(command, files, widening); break;
    case BuildTool::Ninja: added.words = arguments_for_ninja(command, widening); break;
    case BuildTool::Bazel: added.words = arguments_for_bazel(command, widening); break;
    case BuildTool::None: break;
  }
  if (added.words.empty()) return std::nullopt;
  return added;
}

}  // namespace slipway::compiles

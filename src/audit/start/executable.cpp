// Follows what execvp() and the kernel do with one program: search PATH, follow symlinks, check modes, and
// read the file's first bytes.

#include "audit/start/executable.hpp"

#include <elf.h>
#include <fmt/core.h>

#include "audit/lines.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Whether a processor of the image's platform runs a program with this e_machine.
bool platform_runs(const image::Platform& platform, uint16_t machine) {
  if (platform.architecture == "amd64") return machine == EM_X86_64 || machine == EM_386;
  if (platform.architecture == "arm64") return machine == EM_AARCH64 || machine == EM_ARM;
  return true;
}

}  // namespace

std::string ProcessState::variable(const std::string& name) const {
  return get_variable(env, name).value_or("");
}

ProcessState initial_state(const Inventory& inventory, const ImageUser& user) {
  ProcessState state{.env = inventory.config.value().env};
  std::erase_if(state.env, has_nul_byte);
  const std::string& directory = inventory.config.value().working_dir;
  if (!has_nul_byte(directory)) state.directory = RootPath(directory);
  if (!has_nul_byte(user.home())) set_variable(state.env, "HOME", user.home());
  if (!get_variable(state.env, "PATH")) set_variable(state.env, "PATH", image::kDefaultPath);
  return state;
}

std::optional<Shebang> Shebang::parse(std::string_view text) {
  if (!consume_prefix(text, "#!")) return std::nullopt;
  constexpr const char* kBlanks = " \t";
  text = text.substr(0, std::min(text.find('\n'), text.find('\0')));
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));

  const size_t interpreter_end = std::min(text.find_first_of(kBlanks), text.size());
  const size_t argument_start = std::min(text.find_first_not_of(kBlanks, interpreter_end), text.size());
  return Shebang{.interpreter = std::string(text.substr(0, interpreter_end)),
                 .argument = std::string(text.substr(argument_start))};
}

StartFault carriage_return_fault(const RootPath& script) {
  return {
      .cause = script.str() + " has Windows line ends (CRLF), and the carriage return becomes part of a word",
      .remedy = "convert the file with dos2unix, and set `text eol=lf` for the file in .gitattributes",
      .path = script};
}

std::optional<RootPath> Executables::find(const std::string& name, const ProcessState& state) const {
  if (name.find('/') != std::string::npos) return state.directory.resolve(name);

  std::optional<RootPath> first_existing;
  for (const std::string& directory : split(state.variable("PATH"), ':')) {
    const RootPath candidate = state.directory.resolve(directory) / name;
    if (!check_file(candidate, Permission::Execute)) return candidate;
    const bool exists =
        image::find(inventory_.root, inventory_.resolve(candidate.parent()) / name) != nullptr;
    if (exists && !first_existing && !name.empty()) first_existing = candidate;
  }
  return first_existing;
}

std::vector<RootPath> Executables::files_named(const std::string& name) const {
  std::vector<RootPath> paths;
  const std::string suffix = "/" + name;
  image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
    if (!node.is_directory() && path.str().ends_with(suffix)) paths.push_back(path);
  });
  return paths;
}

StartFault Executables::not_on_path(const std::string& name, const ProcessState& state) const {
  StartFault fault{.cause = fmt::format("there is no program {} in PATH, which is {}", quote(name),
                                        state.variable("PATH")),
                   .remedy = "install the program, or correct the command",
                   .is_absence = true};
  for (const std::string& directory : split(state.variable("PATH"), ':')) {
    // NVIDIA's images list such a directory, which only ever gets the driver's programs.
    const RootPath path = state.directory.resolve(directory) / name;
    if (is_mounted_at_run_time(inventory_, path) && !directory.starts_with("/usr/local/nvidia"))
      fault.path = path;
  }
  if (name.find(' ') != std::string::npos) fault.remedy = "make each word of the command an item of its own";
  if (name == "python" && find("python3", state))
    fault.remedy = "write python3, or add a symlink named python";
  for (const RootPath& path : files_named(name)) {
    if (!check_file(path, Permission::Execute)) fault.remedy = "add " + path.parent().str() + " to PATH";
  }
  return fault;
}

std::optional<StartFault> Executables::check_file(const RootPath& path, Permission permission) const {
  const RootPath real_path = inventory_.resolve(path);
  std::string subject = path.str();
  if (real_path != path) subject += " leads to " + real_path.str() + ", which";

  const image::NodePtr node = image::find(inventory_.root, real_path);
  if (!node) {
    return StartFault{.cause = subject + " does not exist",
                      .remedy =
                          "copy the file into the image, or correct the path; declare a VOLUME for files "
                          "that are mounted later",
                      .path = path,
                      .is_absence = true};
  }
  if (node->info.type != image::FileType::Regular) {
    return StartFault{.cause = subject + " is not a file", .remedy = "correct the path", .path = path};
  }

  const std::optional<Obstacle> obstacle = user_.obstacle_to(path, permission);
  if (!obstacle) return std::nullopt;
  const char* verb = permission == Permission::Execute ? "run" : "read";
  StartFault fault{.cause = fmt::format("{} cannot be {} by the user {}, because {}", subject, verb,
                                        user_.label(), obstacle->describe()),
                   .remedy = "change the mode, as with COPY --chmod=755",
                   .path = path};
  if (obstacle->node->is_directory())
    fault.remedy = "install the files outside that directory, or open the directory with chmod a+rx";
  return fault;
}

std::optional<StartFault> Executables::check(const RootPath& path) const {
  if (std::optional<StartFault> fault = check_file(path, Permission::Execute)) return fault;
  const FileFacts* facts = inventory_.facts_of(*inventory_.find(path));
  if (facts != nullptr && facts->executable) return check_elf(path, *facts);
  return check_script(path);
}

std::optional<StartFault> Executables::check_elf(const RootPath& path, const FileFacts& facts) const {
  // The kernel needs no section table, so a damaged file may well start. The rule DamagedBinary reports it.
  if (facts.damaged) return std::nullopt;
  const ExecutableInfo& executable = *facts.executable;
  if (inventory_.config && !platform_runs(inventory_.config->platform, executable.machine)) {
    return StartFault{.cause = fmt::format("{} is for another processor than the image's {}", path.str(),
                                           inventory_.config->platform.architecture),
                      .remedy = "build or download the program for the image's platform",
                      .path = path};
  }
  if (executable.interpreter.empty() || !inventory_.is_system()) return std::nullopt;

  std::optional<StartFault> fault = check_file(RootPath(executable.interpreter), Permission::Execute);
  if (!fault) return std::nullopt;
  return StartFault{
      .cause = path.str() + " needs a dynamic loader, but " + fault->cause,
      .remedy = "use a base image with the C library that the program was built for, glibc or musl",
      .path = path};
}

std::optional<StartFault> Executables::check_script(const RootPath& path) const {
  const std::string text = inventory_.read_script_at(path).text;
  if (text.starts_with(kByteOrderMark)) {
    return StartFault{.cause = path.str() + " starts with a byte order mark, which hides its #! line",
                      .remedy = "save the file as UTF-8 without a byte order mark",
                      .path = path};
  }

  const std::optional<Shebang> shebang = Shebang::parse(text);
  if (!shebang || shebang->interpreter.empty()) {
    return StartFault{.cause = path.str() + " is no binary, and does not start with a #! line",
                      .remedy = "make #!/bin/sh, or another interpreter, the very first line",
                      .path = path};
  }
  // Python and Perl ignore a carriage return after an option.
  const bool ends_in_option = shebang->argument.starts_with('-') && !shebang->interpreter.ends_with("sh");
  const bool has_carriage_return = shebang->interpreter.ends_with('\r') || shebang->argument.ends_with('\r');
  if (has_carriage_return && !ends_in_option) return carriage_return_fault(path);
  return std::nullopt;
}

}  // namespace slipway::audit

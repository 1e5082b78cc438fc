// Follows the start of an image, one execve() after another.

#include "audit/start/start.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "audit/lines.hpp"
#include "audit/start/arguments.hpp"
#include "audit/start/shell_script.hpp"
#include "base/text.hpp"
#include "check/shell_command.hpp"

namespace slipway::audit {
namespace {

// Ends scripts that start each other in a circle.
constexpr int kMaxInvocations = 200;

// Programs that start the rest of their arguments.
bool is_wrapper(const std::string& name) {
  static const RE2 pattern(R"(env|tini(?:-static)?|dumb-init|catatonit|nohup|setsid)");
  return RE2::FullMatch(name, pattern);
}

// Such a command only keeps a container alive for someone who will enter it.
bool only_waits(const std::string& name) { return name == "sleep" || name == "tail" || name == "sshd"; }

class StartFollower {
 public:
  StartFollower(const Inventory& inventory, const ImageUser& user)
      : inventory_(inventory), user_(user), executables_(inventory, user) {}

  Start follow_config(const image::Config& config) {
    Invocation first{.arguments = config.entrypoint, .state = initial_state(inventory_, user_)};
    first.arguments.insert(first.arguments.end(), config.cmd.begin(), config.cmd.end());
    start_.final_state = first.state;
    const image::NodePtr directory = inventory_.find(first.state.directory);
    if (directory && !directory->is_directory()) {
      fail(first, {.cause = "its working directory " + config.working_dir + " is a file",
                   .remedy = "correct WORKDIR",
                   .path = first.state.directory});
    }
    follow(first);
    return std::move(start_);
  }

 private:
  void fail(const Invocation& invocation, StartFault fault) {
    if (start_.problem || invocation.certainty == Certainty::Optional) return;
    if (fault.is_absence && is_mounted_at_run_time(inventory_, fault.path)) return;

    // Something unknown may have changed PATH or the directory. So only a file that is nowhere is suspect.
    if (fault.is_absence && invocation.certainty == Certainty::Changed) {
      const std::string name = fault.path.is_root() ? invocation.arguments.front() : fault.path.name();
      if (!executables_.files_named(name).empty()) return;
    }
    const Certainty certainty = fault.is_absence ? invocation.certainty : Certainty::Sure;
    start_.problem = {.fault = std::move(fault), .certainty = certainty};
  }

  void follow(const Invocation& invocation) {
    ++invocation_count_;
    if (invocation.arguments.empty() || invocation_count_ > kMaxInvocations) return;
    if (has_nul_byte(join(invocation.arguments, ""))) return;

    if (invocation.is_sourced) {
      read_shell_script(invocation, invocation.arguments.front());
      return;
    }

    // NVIDIA's runtime mounts the driver's programs.
    const std::string& name = invocation.arguments.front();
    if (fs::path(name).filename() == "nvidia-smi") return;
    const std::optional<RootPath> path = executables_.find(name, invocation.state);
    if (!path) {
      fail(invocation, executables_.not_on_path(name, invocation.state));
      return;
    }

    const std::optional<StartFault> fault = executables_.check(*path);
    const std::optional<Shebang> shebang = Shebang::parse(inventory_.read_script_at(*path).text);
    if (fault) {
      const bool shell_runs_it = invocation.is_from_shell && !shebang &&
                                 !executables_.check_file(*path, Permission::Execute) && !is_elf(*path);
      if (!shell_runs_it) fail(invocation, *fault);
    } else if (shebang) {
      follow_interpreter(invocation, *path, *shebang);
    } else {
      follow_binary(invocation, *path);
    }
  }

  bool is_elf(const RootPath& path) const {
    const FileFacts* facts = inventory_.facts_of(*inventory_.find(path));
    return facts != nullptr && facts->executable;
  }

  void follow_interpreter(const Invocation& invocation, const RootPath& script, const Shebang& shebang) {
    Invocation next = invocation;
    next.is_from_shell = false;
    next.arguments = {invocation.state.directory.resolve(shebang.interpreter).str()};
    if (!shebang.argument.empty()) next.arguments.emplace_back(trim(shebang.argument));
    next.arguments.push_back(script.str());
    next.arguments.insert(next.arguments.end(), invocation.arguments.begin() + 1, invocation.arguments.end());

    if (std::optional<StartFault> fault =
            executables_.check_file(RootPath(next.arguments.front()), Permission::Execute)) {
      if (is_mounted_at_run_time(inventory_, fault->path)) return;
      fail(
          invocation,
          {.cause = script.str() + " names an interpreter in its #! line, but " + fault->cause,
           .remedy =
               fault->is_absence
                   ? "install the interpreter; a virtual environment works only at the path where it was made"
                   : fault->remedy,
           .path = script});
      return;
    }
    follow(next);
  }

  void follow_binary(const Invocation& invocation, const RootPath& path) {
    if (invocation.certainty != Certainty::Optional) {
      start_.programs.push_back(inventory_.resolve(path));
      start_.final_state = invocation.state;
    }

    const std::string name = path.name();
    if (check::is_shell(name)) {
      follow_shell(invocation);
    } else if (is_python_name(name)) {
      follow_python(invocation, path);
    } else if (is_wrapper(name)) {
      follow_wrapper(invocation);
    } else if (!only_waits(name) && invocation.certainty != Certainty::Optional) {
      start_.has_purpose = true;
    }
  }

  void follow_wrapper(Invocation invocation) {
    invocation.arguments = command_of_wrapper(invocation.arguments, invocation.state.env);
    // These programs use execvp(), which treats a file without a "#!" line as a shell does.
    invocation.is_from_shell = true;
    follow(invocation);
  }

  void follow_shell(Invocation shell) {
    const ShellArguments arguments = ShellArguments::parse(shell.arguments);
    const bool reads_profile = arguments.reads_profile || !shell.state.variable("BASH_ENV").empty();
    if (reads_profile) shell.certainty = std::max(shell.certainty, Certainty::Changed);

    std::string text = arguments.code;
    if (!arguments.script.empty()) text = read_shell_script(shell, arguments.script);
    shell.arguments = arguments.parameters;
    const OnFailure on_failure = arguments.stops_at_failure ? OnFailure::Stop : OnFailure::Continue;
    for (const Invocation& invocation : invocations_in_script(inventory_, text, shell, on_failure))
      follow(invocation);
  }

  // Empty if the script cannot be followed.
  std::string read_shell_script(const Invocation& shell, const std::string& name) {
    // bash also looks for a script in PATH.
    RootPath path = shell.state.directory.resolve(name);
    if (!inventory_.find(path)) path = executables_.find(name, shell.state).value_or(path);
    if (!is_readable(shell, name, path)) return "";

    std::string text = inventory_.read_script_at(path).text;
    // A single carriage return may be meant, as in an `echo`.
    const auto line_count = std::ranges::count(text, '\n');
    if (line_count > 0 && replace_all(text, "\r\n", "\n").size() + line_count == text.size()) {
      fail(shell, carriage_return_fault(path));
      return "";
    }
    if (has_nul_byte(text)) return "";
    return text;
  }

  // `word` is the argument that names the script.
  bool is_readable(const Invocation& invocation, const std::string& word, const RootPath& script) {
    if (word.find_first_of("$*?~") != std::string::npos) return false;
    const std::optional<StartFault> fault = executables_.check_file(script, Permission::Read);
    if (fault) fail(invocation, *fault);
    return !fault;
  }

  void follow_python(const Invocation& invocation, const RootPath& interpreter) {
    const PythonInstallation installation =
        find_python_installation(inventory_, interpreter, invocation.state);
    if (installation.fault) {
      fail(invocation, *installation.fault);
      return;
    }

    const PythonArguments arguments = PythonArguments::parse(invocation.arguments);
    PythonRun run{.path = installation.path,
                  .module = arguments.module,
                  .code = scan_python(arguments.code),
                  .certainty = invocation.certainty};
    RootPath first_directory = invocation.state.directory;
    if (!arguments.script.empty()) {
      // Python can run a directory too.
      RootPath script = invocation.state.directory.resolve(arguments.script);
      const image::NodePtr node = inventory_.find(script);
      if (node && node->is_directory()) script = script / "__main__.py";
      if (!is_readable(invocation, arguments.script, script)) return;
      run.script = inventory_.resolve(script);
      run.code = inventory_.read_script_at(script).python;
      first_directory = run.script.parent();
    }
    run.path.directories.insert(run.path.directories.begin(), inventory_.resolve(first_directory));
    if (is_mounted_at_run_time(inventory_, first_directory)) run.path.is_complete = false;

    const bool is_prompt = arguments.script.empty() && arguments.module.empty() && arguments.code.empty();
    if (!is_prompt && invocation.certainty != Certainty::Optional) start_.has_purpose = true;
    start_.python_runs.push_back(std::move(run));
  }

  const Inventory& inventory_;
  const ImageUser& user_;
  Executables executables_;
  Start start_;
  int invocation_count_ = 0;
};

}  // namespace

Start follow_start(const Inventory& inventory, const ImageUser& user) {
  if (!inventory.config) return {.final_state = {.env = {"PATH=" + std::string(image::kDefaultPath)}}};
  return StartFollower(inventory, user).follow_config(*inventory.config);
}

}  // namespace slipway::audit

// Two audit rules. CannotStart reports why the image's command would not run. BrokenEnvironment reports a
// Python virtual environment that does not work where it is. check_start() is declared in
// audit/rules/rules.hpp.

#include <fmt/core.h>

#include <algorithm>

#include "audit/rules/rules.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

void report_start_problem(AuditContext& context, const StartProblem& problem) {
  const bool is_sure = problem.certainty == Certainty::Sure;
  const char* introduction = is_sure ? "the image cannot start: "
                                     : "unless its entrypoint provides the file, the image cannot start: ";
  context.add_finding({
      .rule = "CannotStart",
      .severity = is_sure ? Severity::Error : Severity::Warning,
      .message = introduction + problem.fault.cause,
      .remedy = problem.fault.remedy,
      .path = problem.fault.path.str(),
  });
}

// The Python that a script of an environment starts. Empty for any other file.
// For a long path, pip and uv write a shell script whose second line is '''exec' 'PYTHON' "$0" "$@".
std::string python_of_script(const Script& script) {
  const std::optional<Shebang> shebang = Shebang::parse(script.text);
  if (!shebang) return "";
  std::string interpreter = shebang->interpreter;
  constexpr std::string_view kExec = "\n'''exec' ";
  if (const size_t exec = script.text.find(kExec); exec != std::string::npos) {
    const std::string word = cut(std::string_view(script.text).substr(exec + kExec.size()), ' ').before;
    interpreter = replace_all(replace_all(word, "'", ""), "\"", "");
  }
  const bool is_python = interpreter.starts_with('/') && is_python_name(fs::path(interpreter).filename());
  return is_python ? interpreter : "";
}

class EnvironmentCheck {
 public:
  EnvironmentCheck(AuditContext& context, const RootPath& environment)
      : context_(context),
        inventory_(context.inventory),
        executables_(inventory_, context.user),
        programs_(environment / "bin") {}

  void run() {
    const image::NodePtr programs = inventory_.find(programs_);
    if (!programs) return;
    std::optional<StartFault> fault;
    for (const char* name : {"python", "python3"}) {
      if (!fault && inventory_.is_system() && programs->child(name))
        fault = check_interpreter(programs_ / name);
    }
    // One stale script among sound scripts does not show that the environment has moved.
    bool affects_all = true;
    if (!fault) fault = check_scripts(*programs, affects_all);

    // The command's own fault has been reported.
    const std::optional<StartProblem>& start_problem = context_.start.problem;
    if (!fault || (start_problem && inventory_.resolve(start_problem->fault.path.parent()) == programs_))
      return;
    context_.add_finding({
        .rule = "BrokenEnvironment",
        .severity = is_in_path() && affects_all ? Severity::Error : Severity::Warning,
        .message = "a Python environment does not work: " + fault->cause,
        .remedy = fault->remedy,
        .path = fault->path.str(),
    });
  }

 private:
  bool is_in_path() const {
    if (!inventory_.config) return false;
    return std::ranges::any_of(
        split(initial_state(inventory_, context_.user).variable("PATH"), ':'),
        [&](const std::string& entry) { return inventory_.resolve(RootPath(entry)) == programs_; });
  }

  std::optional<StartFault> check_interpreter(const RootPath& python) const {
    std::optional<StartFault> fault = executables_.check_file(python, Permission::Execute);
    if (fault && fault->is_absence)
      fault->remedy = "copy the Python that the environment was made with, to the same path";
    if (fault) return fault;
    const PythonInstallation installation = find_python_installation(inventory_, python, {});
    if (installation.fault || installation.path.standard_library.is_root()) return installation.fault;
    fault = executables_.check_file(installation.path.standard_library / "os.py", Permission::Read);
    if (fault && fault->is_absence) return std::nullopt;  // then there is os.pyc
    return fault;
  }

  // Returns the first fault. Clears `affects_all` if some script is sound.
  std::optional<StartFault> check_scripts(const image::Node& programs, bool& affects_all) const {
    std::optional<StartFault> fault;
    for (const auto& [name, child] : programs.children) {
      if (child->info.type != image::FileType::Regular) continue;
      const RootPath script = programs_ / name;
      const std::string python = python_of_script(inventory_.read_script_at(script));
      if (python.empty()) continue;

      // A directory of the host names its Python by a path of the host.
      const bool exists =
          inventory_.is_system() ? inventory_.find(RootPath(python)) != nullptr : is_file(python);
      if (exists) affects_all = false;
      if (exists || fault) continue;
      fault = {
          .cause = fmt::format("{} names {} in its #! line, which does not exist", script.str(), python),
          .remedy =
              "keep the environment at the path where it was made, or make it with uv venv --relocatable",
          .path = script};
    }
    return fault;
  }

  AuditContext& context_;
  const Inventory& inventory_;
  Executables executables_;
  RootPath programs_;
};

}  // namespace

void check_start(AuditContext& context) {
  if (const std::optional<Error>& error = context.user.lookup_error()) {
    report_start_problem(context, {.fault = {.cause = error->what(), .remedy = error->remedy()}});
  }
  if (context.start.problem) report_start_problem(context, *context.start.problem);

  std::set<RootPath> environments;
  for (const RootPath& site : context.reach.sites) environments.insert(site / "../../..");
  for (const std::string& directory : split(context.start.final_state.variable("PATH"), ':')) {
    environments.insert(context.inventory.resolve(RootPath(directory)).parent());
  }
  for (const RootPath& environment : environments) {
    const bool is_environment = context.inventory.find(environment / "pyvenv.cfg") ||
                                context.inventory.find(environment / "conda-meta");
    if (is_environment) EnvironmentCheck(context, environment).run();
  }
}

}  // namespace slipway::audit

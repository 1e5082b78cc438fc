// Turns a parsed RUN instruction into a build step, with its command line, environment and mounts.
// Variables are expanded here only in the mounts. The step's shell expands the variables in the command.
// The functions are declared in plan/steps.hpp.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "image/path_limits.hpp"
#include "plan/run_hints.hpp"
#include "plan/size_estimates.hpp"
#include "plan/steps.hpp"

namespace slipway::plan {
namespace {

void reject_unsupported_flags(const dockerfile::Run& instruction, const InstructionContext& context) {
  if (instruction.security == "insecure") {
    throw context.error("RUN --security=insecure is not supported", "--security")
        .remedy("a step never has more than a container's usual capabilities: remove the flag");
  }
  if (!instruction.devices.empty()) {
    throw context.error("RUN --device is not supported", "--device")
        .remedy("a step sees no devices: remove the flag, and name the GPUs to compile for in the command");
  }
}

Network parse_network(const std::string& flag_value) {
  if (flag_value == "none") return Network::None;
  if (flag_value == "host") return Network::Host;
  return Network::Default;
}

// Mounts a heredoc as an executable file, at the same path as BuildKit does.
Mount script_mount(const dockerfile::Heredoc& heredoc, const InstructionContext& context) {
  const RootPath directory("/dev/pipes");
  const RootPath path = directory / heredoc.name;
  if (path.parent() != directory) {
    throw context.error(quote(heredoc.name) + " cannot be the name of a script", heredoc.name)
        .remedy("use a plain name, such as EOF");
  }
  return {.target = path, .what = ScriptMount{.content = heredoc.body()}};
}

// The text that the shell gets for a RUN in the shell form. May append a mount to `mounts`.
std::string shell_script(const dockerfile::Run& instruction, const InstructionContext& context,
                         std::vector<Mount>& mounts) {
  // In a command such as "cat <<EOF", the shell handles the heredocs, so their lines are put back.
  if (!instruction.is_lone_heredoc) {
    std::string script = instruction.command.args.front();
    for (const dockerfile::Heredoc& heredoc : instruction.heredocs) {
      script += "\n" + heredoc.content + heredoc.name;
    }
    return script;
  }

  // A lone heredoc is itself the script.
  // A script with a shebang line must become a file, which the shell then starts.
  const dockerfile::Heredoc& heredoc = instruction.heredocs.front();
  if (!heredoc.content.starts_with("#!")) return heredoc.body();
  mounts.push_back(script_mount(heredoc, context));
  return mounts.back().target.str();
}

void require_valid_command(const std::vector<std::string>& args, const InstructionContext& context) {
  const auto contains_nul = [](const std::string& arg) { return arg.find('\0') != std::string::npos; };
  if (args.empty() || std::ranges::any_of(args, contains_nul)) {
    throw context.error("RUN needs a command, with no NUL character in it", "[")
        .remedy(R"(write RUN ["program", "argument"])");
  }
}

// All the text in which the command may refer to variables.
std::string command_and_heredocs(const dockerfile::Run& instruction) {
  std::string text = join(instruction.command.args, " ");
  for (const dockerfile::Heredoc& heredoc : instruction.heredocs) text += "\n" + heredoc.content;
  return text;
}

// For example: "RUN |2 A=1 B= /bin/sh -c make # buildkit". The "|2" is the number of ARGs that follow.
std::string run_history_text(const std::vector<std::string>& declared_args,
                             const std::vector<std::string>& command) {
  std::string text = "RUN ";
  if (!declared_args.empty()) text += fmt::format("|{} {} ", declared_args.size(), join(declared_args, " "));
  return text + join(command, " ") + " # buildkit";
}

}  // namespace

std::vector<std::string> command_line(const dockerfile::Command& command, const image::Config& config) {
  if (!command.is_shell_form) return command.args;
  std::vector<std::string> args = config.shell;
  if (args.empty()) args = {"/bin/sh", "-c"};
  args.push_back(command.args.front());
  return args;
}

PlannedAction<Run> plan_run(const dockerfile::Run& instruction, const InstructionContext& context) {
  reject_unsupported_flags(instruction, context);
  PlanState& state = context.scope.state();
  Run run{.env = context.scope.environment(),
          .directory = RootPath(context.config.working_dir),
          .user = context.config.user,
          .network = parse_network(instruction.network)};

  dockerfile::Command command = instruction.command;
  if (command.is_shell_form) command.args = {shell_script(instruction, context, run.mounts)};
  run.args = command_line(command, context.config);
  require_valid_command(run.args, context);

  for (Mount& mount : plan_mounts(instruction.mounts, context)) run.mounts.push_back(std::move(mount));
  for (const Mount& mount : run.mounts) image::check_path_length(mount.target.str());
  apply_run_hints(context, run);
  for (const std::string& entry : state.proxy_env) {
    if (std::ranges::count(run.env, entry) == 0) run.proxy_env.push_back(entry);
  }
  run.unset_variables = context.scope.check_script_variables(command_and_heredocs(instruction));

  const std::vector<std::string> declared_args = context.scope.declared_args();
  state.budget.spend(estimated_size(run.env) + estimated_size(run.args) + estimated_size(run.proxy_env) +
                     estimated_size(declared_args));
  std::string created_by = run_history_text(declared_args, run.args);
  return {.action = std::move(run), .created_by = std::move(created_by)};
}

}  // namespace slipway::plan

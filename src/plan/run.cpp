#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "plan/steps.hpp"

namespace slipway::plan {
namespace {

void refuse_unsupported(const dockerfile::Run& run, const InstructionContext& here) {
  if (run.security == "insecure") {
    throw here.error("RUN --security=insecure is not supported", "--security")
        .remedy("a step never has more than a container's usual capabilities: remove the flag");
  }
  if (!run.devices.empty()) {
    throw here.error("RUN --device is not supported", "--device")
        .remedy("a step sees no devices: remove the flag, and name the GPUs to compile for in the command");
  }
}

// The line for the shell. A heredoc that starts with "#!" becomes a mounted program.
std::string script_of(const dockerfile::Run& run, const InstructionContext& here,
                      std::vector<Mount>& mounts) {
  if (!run.only_heredoc) {
    std::string script = run.command.args.front();
    for (const auto& heredoc : run.heredocs) script.append("\n").append(heredoc.content).append(heredoc.name);
    return script;
  }
  const dockerfile::Heredoc& heredoc = run.heredocs.front();
  if (!heredoc.content.starts_with("#!")) return heredoc.body();
  const RootPath directory("/dev/pipes");
  const RootPath path = directory / heredoc.name;
  if (path.parent() != directory) {
    throw here.error(quote(heredoc.name) + " cannot be the name of a script", heredoc.name)
        .remedy("use a plain name, such as EOF");
  }
  mounts.push_back({path, ScriptMount{heredoc.body()}});
  return path.str();
}

std::vector<std::string> check_scripts(const dockerfile::Run& run, const InstructionContext& here) {
  std::string text = join(run.command.args, " ");
  for (const auto& heredoc : run.heredocs) text.append("\n").append(heredoc.content);
  return here.scope.check_script(text);
}

Network network_of(const dockerfile::Run& run) {
  if (run.network == "none") return Network::None;
  return run.network == "host" ? Network::Host : Network::Default;
}

size_t weight_of(const std::vector<std::string>& list) {
  size_t bytes = 0;
  for (const std::string& item : list) bytes += sizeof(std::string) + item.size();
  return bytes;
}

}  // namespace

std::vector<std::string> command_line(const dockerfile::Command& command, const image::Config& config) {
  if (!command.shell) return command.args;
  std::vector<std::string> args =
      config.shell.empty() ? std::vector<std::string>{"/bin/sh", "-c"} : config.shell;
  args.push_back(command.args.front());
  return args;
}

Planned<Run> plan_run(const dockerfile::Run& run, const InstructionContext& here) {
  refuse_unsupported(run, here);
  Planning& planning = here.scope.planning();
  Run step{.env = here.scope.environment(),
           .directory = RootPath(here.config.working_dir),
           .user = here.config.user,
           .network = network_of(run)};
  for (const auto& size : here.written.hints("job-memory")) step.job_memory = parse_size(size).value_or(0);
  dockerfile::Command command = run.command;
  if (command.shell) command.args = {script_of(run, here, step.mounts)};
  step.args = command_line(command, here.config);
  const auto has_nul = [](const std::string& arg) { return arg.find('\0') != std::string::npos; };
  if (step.args.empty() || std::ranges::any_of(step.args, has_nul)) {
    throw here.error("RUN needs a command, with no NUL character in it", "[")
        .remedy(R"(write RUN ["program", "argument"])");
  }
  for (Mount& mount : plan_mounts(run.mounts, here)) step.mounts.push_back(std::move(mount));
  for (const std::string& proxy : planning.proxies) {
    if (std::ranges::count(step.env, proxy) == 0) step.proxy_env.push_back(proxy);
  }
  step.blank_arguments = check_scripts(run, here);

  const std::vector<std::string> arguments = here.scope.arguments();
  planning.budget.spend(weight_of(step.env) + weight_of(step.args) + weight_of(step.proxy_env) +
                        weight_of(arguments));
  const std::string prefix =
      arguments.empty() ? "" : fmt::format("|{} {} ", arguments.size(), join(arguments, " "));
  std::string created_by = fmt::format("RUN {}{} # buildkit", prefix, join(step.args, " "));
  return {std::move(step), std::move(created_by)};
}

}  // namespace slipway::plan

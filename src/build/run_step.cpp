// RUN.

#include <fmt/core.h>

#include <csignal>

#include "base/text.hpp"
#include "build/redactor.hpp"
#include "build/run_mounts.hpp"
#include "build/step.hpp"
#include "sandbox/budget.hpp"

namespace slipway::build {
namespace {

Process process_of(const Engine& engine, const plan::Run& run) {
  const bool offline =
      run.network == plan::Network::None ||
      (run.network == plan::Network::Default && engine.options.network == sandbox::Network::None);
  return {.args = run.args,
          .env = run.env,
          .folder = run.folder,
          .user = run.user,
          .hostname = engine.hostname,
          .network = offline ? sandbox::Network::None : sandbox::Network::Host,
          .extra_hosts = engine.options.extra_hosts};
}

Facts facts_of(const Process& process) {
  Facts facts;
  facts.add("the command", join(process.args, "\n"));
  facts.add("the working folder", process.folder.str());
  facts.add("the user", process.user);
  facts.add("the network", process.network == sandbox::Network::None ? "none" : "host");
  for (const auto& entry : process.env) facts.add("the variable " + printable(cut(entry, '=').before), entry);
  return facts;
}

Error failure(int status) {
  Error error(Fault::Step, fmt::format("the command failed with exit status {}", status));
  switch (status) {
    case 126: return std::move(error).remedy("a program could not be run; check that it is executable");
    case 127:
      return std::move(error).remedy("a program was not found; install it in an earlier step, or check PATH");
    case 128 + SIGKILL:
      return std::move(error).remedy("it was killed, most often for lack of memory; run fewer jobs at once");
    default:
      return std::move(error).remedy(
          "its output is above; the steps that finished are kept for the next build");
  }
}

int run_redacted(const Engine& engine, const sandbox::Container& container, const Tasks::Running& task) {
  std::vector<std::string> secrets = engine.settings.secrets();
  for (const auto& [id, value] : engine.options.secrets) secrets.push_back(value);
  Redactor log(secrets, [&](std::string_view data) { task.print(data); });
  const int status = sandbox::run(container, [&](std::string_view data) { log.write(data); });
  log.flush();
  return status;
}

image::NodePtr execute(const StepContext& context, const plan::Run& run, const RunMounts& mounts,
                       const Tasks::Running& task, const Digest& key) {
  Engine& engine = context.engine;
  Process process = process_of(engine, run);
  for (const auto& entry : run.proxy_env) {
    const Cut variable = cut(entry, '=');
    image::set_variable(process.env, variable.before, variable.after.value_or(""));
  }
  if (run.job_memory > 0)
    image::set_variable(process.env, "SLIPWAY_JOBS",
                        std::to_string(sandbox::Budget::of_host().jobs(run.job_memory)));
  Workspace workspace(engine.workshop, context.state.snapshot, context.tree(), process);
  workspace.apply(engine.settings);
  {
    const RunMounts::Held held = mounts.attach(workspace, task);
    if (const int status = run_redacted(engine, workspace.container(), task); status != 0)
      throw failure(status);
  }
  image::NodePtr diff = workspace.commit(key);
  engine.chores.submit([leftovers = std::move(workspace).release()] { remove_tree(leftovers.path()); });
  return diff;
}

}  // namespace

PreparedStep prepare(const StepContext& context, const plan::Run& run) {
  const Process process = process_of(context.engine, run);
  KeyHasher key = context.key("run");
  key.add("processor", image::Platform::host().architecture)
      .add_all("args", process.args)
      .add_all("env", process.env);
  key.add("folder", process.folder.str()).add("user", process.user).add("hostname", process.hostname);
  key.add("network", process.network == sandbox::Network::None ? "none" : "host");
  for (const auto& host : process.extra_hosts) key.add("extra host", host.name);
  Facts facts = facts_of(process);
  const RunMounts mounts(context, run.mounts, key, facts);
  return {key.finish(),
          [&context, &run, mounts](const Tasks::Running& task, const Digest& salt) {
            return execute(context, run, mounts, task, salt);
          },
          std::move(facts)};
}

}  // namespace slipway::build

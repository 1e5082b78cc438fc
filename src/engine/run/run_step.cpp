// Computes the cache key of a RUN. If the key misses the cache, step_runner.cpp runs the command.
// prepare() is declared in engine/step.hpp.
//
// The strings given to KeyHasher, and the phrases given to KeyInputs (which explains cache misses), end up in
// stored records. Their words, such as "folder", must not change.

#include <string>
#include <utility>

#include "base/text.hpp"
#include "engine/run/process_spec.hpp"
#include "engine/run/run_mounts.hpp"
#include "engine/run/step_runner.hpp"
#include "engine/run/tmpfs_use.hpp"
#include "engine/run/tracked_reads.hpp"
#include "engine/step.hpp"

namespace slipway::engine {
namespace {

const char* network_name(const ProcessSpec& process) {
  return process.network == sandbox::Network::None ? "none" : "host";
}

void add_process_to_key(const ProcessSpec& process, KeyHasher& hash) {
  hash.add("processor", image::Platform::host().architecture);
  hash.add_all("args", process.args);
  hash.add_all("env", process.env);
  hash.add("folder", process.directory.str());
  hash.add("user", process.user);
  hash.add("hostname", process.hostname);
  hash.add("network", network_name(process));
  // The address of an --add-host entry may differ between hosts, so only the name is in the key.
  for (const HostEntry& host : process.extra_hosts) hash.add("extra host", host.name);
  if (process.limits.shm_size != 0) hash.add("shm size", process.limits.shm_size);
  for (const auto& [name, limit] : process.limits.ulimits) hash.add("ulimit " + name, limit.str());
}

KeyInputs key_inputs_of(const ProcessSpec& process) {
  KeyInputs key_inputs;
  key_inputs.add("the command", join(process.args, "\n"));
  key_inputs.add("the working folder", process.directory.str());
  key_inputs.add("the user", process.user);
  key_inputs.add("the network", network_name(process));
  if (process.limits.shm_size != 0) key_inputs.add("--shm-size", std::to_string(process.limits.shm_size));
  for (const auto& [name, limit] : process.limits.ulimits) key_inputs.add("--ulimit " + name, limit.str());
  for (const std::string& variable : process.env) {
    const std::string name = cut(variable, '=').before;
    key_inputs.add("the variable " + printable(name), variable);
  }
  return key_inputs;
}

StepOutput reuse_or_execute(const StepContext& context, const plan::Run& run, const RunMounts& mounts,
                            const events::Tasks::Running& task, const Digest& key) {
  KeyHasher command("command");
  add_process_to_key(process_of(run), command);
  mounts.add_to_key(command);
  const TrackedReads tracked(context, command.finish(), mounts.load());
  if (const std::optional<image::NodePtr> diff = tracked.find_reusable_diff())
    return {.diff = *diff, .is_reused = true};

  StepOutput output = execute_run(context, run, mounts, task, key);
  if (!output.resumed) tracked.remember(output.reads, key);
  return output;
}

}  // namespace

PreparedStep prepare(const StepContext& context, const plan::Run& run) {
  const ProcessSpec process = process_of(run);
  const RunMounts mounts(context, run.mounts);

  KeyHasher hash = context.begin_key("run");
  add_process_to_key(process, hash);
  mounts.add_to_key(hash);

  KeyInputs key_inputs = key_inputs_of(process);
  mounts.add_to_key_inputs(key_inputs);
  // Slipway 0.1.0 could lose the owners of files on a tmpfs. This field keeps its results from being reused.
  if (may_use_tmpfs(run)) hash.add("tmpfs owners", "kept");

  auto execute = [&context, &run, mounts](const events::Tasks::Running& task, const Digest& key) {
    if (run.tracks_reads) return reuse_or_execute(context, run, mounts, task, key);
    return execute_run(context, run, mounts, task, key);
  };
  return {.key = hash.finish(), .run = std::move(execute), .key_inputs = std::move(key_inputs)};
}

}  // namespace slipway::engine

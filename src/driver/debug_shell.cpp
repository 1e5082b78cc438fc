// Implements `slipway shell`: finds a RUN that failed in a recorded build, and starts a shell or a command in
// a container with the files that the RUN left.

#include "driver/debug_shell.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "driver/host_options.hpp"
#include "driver/past_build.hpp"
#include "driver/run_image.hpp"
#include "engine/run/attempt.hpp"
#include "engine/run/launch.hpp"

namespace slipway::driver {
namespace {

// Opens the attempt (one execution of a RUN, with the files that it left) of the step that ended the build,
// or else of any step that did not finish. If `stage` is not empty, only that stage's steps count.
std::optional<engine::Attempt> find_attempt(store::Store& store, const PastBuild& past,
                                            const std::string& stage) {
  std::vector<const Timeline::Entry*> candidates;
  if (past.failure() != nullptr) candidates.push_back(past.failure());
  for (const auto& [id, entry] : past.timeline.entries) {
    if (entry.is_unfinished()) candidates.push_back(&entry);
  }
  // A step whose files cannot be read must not pass for a step without files.
  const auto throw_error = [](const Error& error) { throw error; };
  for (const Timeline::Entry* entry : candidates) {
    if (!stage.empty() && lower(stage) != entry->task.stage) continue;
    if (std::optional<engine::Attempt> attempt =
            engine::Attempt::open(store, entry->task.attempt_name, throw_error)) {
      return attempt;
    }
  }
  return std::nullopt;
}

// Loads the secrets and SSH agents again, from the --secret and --ssh flags that the build recorded.
// Relative paths in those flags are resolved against the build's working directory.
engine::Options reload_credentials(const PastBuild& past, const site::Settings& settings,
                                   const ShellMessages& messages) {
  std::error_code ignored;
  const fs::path here = fs::current_path(ignored);
  fs::current_path(past.started_in, ignored);
  engine::Options options;
  try {
    HostRequest host;
    for (const std::string& flag : past.secrets) host.secrets.push_back(SecretSource::parse(flag));
    for (const std::string& flag : past.agents) host.ssh.push_back(SshSource::parse(flag));
    options = prepare_host(host, settings);
  } catch (const Error& error) {
    messages.warn({.message = std::string("the step's secrets are left out: ") + error.what()});
  }
  fs::current_path(here, ignored);
  return options;
}

std::vector<std::string> command_for(const ShellRequest& request, const image::NodePtr& files) {
  if (!request.command.empty()) return request.command;
  const RootPath bash = image::resolve_symlinks(files, RootPath("/bin/bash"), image::FinalSymlink::Follow);
  const std::string shell = image::find(files, bash) ? "/bin/bash" : "/bin/sh";
  if (request.script.empty()) return {shell};
  return {shell, "-c", request.script};
}

int enter_attempt(store::Store& store, const site::Settings& settings, const PastBuild& past,
                  const engine::Attempt& attempt, const ShellRequest& request,
                  const ShellMessages& messages) {
  engine::RunSpec spec = attempt.spec();
  const image::NodePtr files = attempt.files();
  const image::NodePtr changes = image::diff_trees(spec.snapshot->tree(store), files);
  spec.snapshot = store::Snapshot::on_top(spec.snapshot, {.diff = store.diffs().save(changes)});
  spec.process.args = command_for(request, files);
  pass_terminal_type(spec.process.env);

  const bool is_interactive =
      request.command.empty() && request.script.empty() && ::isatty(STDIN_FILENO) != 0;
  if (is_interactive) {
    messages.print(fmt::format("Build {}, stage {}; what you change here is dropped. The step was\n  {}\n",
                               past.timeline.build, attempt.place().stage, printable(attempt.place().title)));
  }
  const engine::Options options = reload_credentials(past, settings, messages);
  engine::LowerDirectoryCache lower_cache(store);
  const TempDir scratch = store.scratch();
  return engine::Launch(lower_cache, settings, options, spec, scratch.path(), {}, messages.print)
      .run_attached();
}

}  // namespace

int enter_failed_step(const ShellRequest& request, const ShellMessages& messages) {
  const site::Settings settings = site::Settings::load();
  store::Store store(store::default_store_path());

  std::vector<PastBuild> builds;
  if (request.build.empty()) {
    builds = PastBuild::all(store);
  } else {
    builds.push_back(PastBuild::find(store, request.build));
  }
  for (const PastBuild& past : builds) {
    // If this directory has builds of its own, another project's failure is not entered.
    if (past.is_from_here != builds.front().is_from_here) break;
    if (const std::optional<engine::Attempt> attempt = find_attempt(store, past, request.stage)) {
      return enter_attempt(store, settings, past, *attempt, request, messages);
    }
  }
  throw Error(Fault::Input, "no failed or interrupted step has left its files")
      .remedy(
          "a RUN's files are kept until the RUN succeeds or gc removes them; slipway run enters an image");
}

}  // namespace slipway::driver

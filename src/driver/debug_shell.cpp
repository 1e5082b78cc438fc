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
#include "engine/run/shared_attempt.hpp"
#include "events/warning_listener.hpp"

namespace slipway::driver {
namespace {

// What a RUN has left.
struct FailedRun {
  engine::StepPlace place;
  engine::RunSpec spec;
  image::NodePtr files;
};

// The step that ended the build, and then the other steps that did not finish.
// If `stage` is not empty, only that stage's steps count.
std::vector<const events::Task*> unfinished_steps(const PastBuild& past, const std::string& stage) {
  std::vector<const events::Task*> tasks;
  if (past.failure() != nullptr) tasks.push_back(&past.failure()->task);
  for (const auto& [id, entry] : past.timeline.entries) {
    if (entry.is_unfinished()) tasks.push_back(&entry.task);
  }
  std::erase_if(tasks,
                [&](const events::Task* task) { return !stage.empty() && lower(stage) != task->stage; });
  return tasks;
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

class ShellOpener {
 public:
  ShellOpener(const ShellRequest& request, const ShellMessages& messages)
      : request_(request), messages_(messages) {}

  store::Store& store() { return store_; }

  // Returns the shell's exit status, or nullopt if the step's files are gone.
  std::optional<int> enter(const PastBuild& past, const events::Task& step) {
    if (!step.shared_attempt.empty()) return enter_step_of_job(past, step);

    // A step whose files cannot be read must not pass for a step without files.
    const auto throw_error = [](const Error& error) { throw error; };
    const std::optional<engine::Attempt> attempt =
        engine::Attempt::open(store_, step.attempt_name, throw_error);
    if (!attempt) return std::nullopt;
    return run_shell(past, {.place = attempt->place(), .spec = attempt->spec(), .files = attempt->files()});
  }

 private:
  std::optional<int> enter_step_of_job(const PastBuild& past, const events::Task& step) {
    registry::Registries registries(settings_);
    events::WarningListener listener(messages_.warn);
    events::Tasks tasks(listener);
    cache::SharedCache cache(store_, registries,
                             {.from = {cache::Location::parse("--cache-to", past.jobs_cache)}}, tasks);

    const std::optional<engine::SharedAttempt> attempt =
        engine::SharedAttempt::find(store_, cache, Digest::parse("sha256:" + step.shared_attempt));
    if (!attempt) return std::nullopt;
    return run_shell(past,
                     {.place = attempt->place, .spec = attempt->spec, .files = attempt->end->tree(store_)});
  }

  int run_shell(const PastBuild& past, FailedRun run) {
    engine::RunSpec& spec = run.spec;
    const image::NodePtr changes = image::diff_trees(spec.snapshot->tree(store_), run.files);
    spec.snapshot = store::Snapshot::on_top(spec.snapshot, {.diff = store_.diffs().save(changes)});
    spec.process.args = command_for(request_, run.files);
    pass_terminal_type(spec.process.env);

    const bool is_interactive =
        request_.command.empty() && request_.script.empty() && ::isatty(STDIN_FILENO) != 0;
    if (is_interactive) {
      messages_.print(fmt::format("Build {}, stage {}; what you change here is dropped. The step was\n  {}\n",
                                  past.timeline.build, run.place.stage, printable(run.place.title)));
    }
    const engine::Options options = reload_credentials(past, settings_, messages_);
    engine::LowerDirectoryCache lower_cache(store_);
    const TempDir scratch = store_.scratch();
    return engine::Launch(lower_cache, settings_, options, spec, scratch.path(), {}, messages_.print)
        .run_attached();
  }

  const ShellRequest& request_;
  const ShellMessages& messages_;
  const site::Settings settings_ = site::Settings::load();
  store::Store store_{store::default_store_path()};
};

}  // namespace

int enter_failed_step(const ShellRequest& request, const ShellMessages& messages) {
  ShellOpener opener(request, messages);
  store::Store& store = opener.store();

  std::vector<PastBuild> builds;
  if (request.build.empty()) {
    builds = PastBuild::all(store);
  } else {
    builds.push_back(PastBuild::find(store, request.build));
  }
  for (const PastBuild& past : builds) {
    // If this directory has builds of its own, another project's failure is not entered.
    if (past.is_from_here != builds.front().is_from_here) break;
    for (const events::Task* step : unfinished_steps(past, request.stage)) {
      if (const std::optional<int> status = opener.enter(past, *step)) return *status;
    }
  }
  throw Error(Fault::Input, "no failed or interrupted step has left its files")
      .remedy(
          "a RUN's files are kept until the RUN succeeds or gc removes them; slipway run enters an image");
}

}  // namespace slipway::driver

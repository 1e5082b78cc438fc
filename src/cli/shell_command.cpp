#include <fmt/core.h>
#include <unistd.h>

#include "base/text.hpp"
#include "build/attempt.hpp"
#include "cli/commands.hpp"
#include "cli/journal.hpp"
#include "cli/messages.hpp"

namespace slipway::cli {
namespace {

class ShellCommand final : public Command {
 public:
  Description describe() const override {
    return {"shell", "Enter the files of the step that last failed, with its variables and mounts",
            "slipway shell ninja -C build"};
  }

  void declare(Arguments& arguments) override {
    arguments.rest("COMMAND", command_, "A command to run there; by default a shell");
    arguments.option("--build", "ID", build_,
                     "The build; by default the latest from this folder, else the latest");
    arguments.option("--stage", "STAGE", stage_, "Which stage's step, if several failed");
    arguments.option("-c", "SCRIPT", script_, "Give this to the shell");
  }

  int run() override {
    const site::Settings settings = site::Settings::load();
    store::Store store(store::default_store_path());
    const std::vector<PastBuild> builds =
        build_.empty() ? PastBuild::all(store) : std::vector{PastBuild::find(store, build_)};
    for (const PastBuild& past : builds) {
      if (past.is_from_here != builds[0].is_from_here) break;
      std::vector<const Timeline::Entry*> entries{past.failure()};
      for (const auto& entry : past.timeline.entries) entries.push_back(&entry.second);
      for (const Timeline::Entry* entry : entries) {
        if (entry == nullptr || !entry->is_unfinished() ||
            (!stage_.empty() && lower(stage_) != entry->task.stage))
          continue;
        if (const auto attempt = build::Attempt::open(store, entry->task.kept))
          return enter(store, settings, past, *attempt);
      }
    }
    throw Error(Fault::Input, "no failed or interrupted step has left its files")
        .remedy("they are kept for a RUN until it succeeds or gc takes them; slipway run enters an image");
  }

 private:
  // The secrets are read again from where the build found them.
  static build::Options options_of(const PastBuild& past, const site::Settings& settings) {
    std::error_code ignored;
    const fs::path here = fs::current_path(ignored);
    fs::current_path(past.started_in, ignored);
    build::Options options;
    try {
      options = BuildFlags{.secrets = past.secrets, .agents = past.agents}.build_options(settings);
    } catch (const Error& error) {
      show(render(Warning{.message = std::string("the step's secrets are left out: ") + error.what()}));
    }
    fs::current_path(here, ignored);
    return options;
  }

  int enter(store::Store& store, const site::Settings& settings, const PastBuild& past,
            const build::Attempt& attempt) const {
    build::Job job = attempt.job();
    const image::NodePtr left = attempt.files();
    job.snapshot = store::Snapshot::on_top(
        job.snapshot, {.diff = store.diffs().save(image::diff_trees(job.snapshot->tree(store), left))});
    const bool has_bash = image::find(left, image::resolve_links(left, RootPath("/bin/bash"),
                                                                 image::LastLink::Follow)) != nullptr;
    job.process.args =
        command_.empty() ? std::vector<std::string>{has_bash ? "/bin/bash" : "/bin/sh"} : command_;
    if (command_.empty() && !script_.empty())
      job.process.args.insert(job.process.args.end(), {"-c", script_});
    if (const auto terminal = host_variable("TERM"); terminal && ::isatty(1) != 0)
      image::set_variable(job.process.env, "TERM", *terminal);
    if (command_.empty() && script_.empty() && ::isatty(0) != 0)
      show(fmt::format("Build {}, stage {}; what you change here is dropped. The step was\n  {}\n",
                       past.timeline.build, attempt.place().stage, printable(attempt.place().title)));

    const build::Options options = options_of(past, settings);
    build::Workshop workshop(store);
    const TempDir scratch = store.scratch();
    build::Workspace workspace(workshop, job.snapshot, job.snapshot->tree(store), job.process,
                               scratch.path());
    workspace.apply(settings);
    const build::Attached held = build::attach_mounts(job, workspace, store, options, show);
    return sandbox::run_attached(workspace.container());
  }

  std::vector<std::string> command_;
  std::string build_;
  std::string stage_;
  std::string script_;
};

}  // namespace

std::unique_ptr<Command> make_shell_command() { return std::make_unique<ShellCommand>(); }

}  // namespace slipway::cli

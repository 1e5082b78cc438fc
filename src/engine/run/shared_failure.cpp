// Finds the failed attempt that a cluster job has left for a step, and keeps credentials out of the shared
// cache.

#include "engine/run/shared_failure.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/interrupt.hpp"
#include "engine/run/variable_secrets.hpp"

namespace slipway::engine {

SharedFailure::SharedFailure(const StepContext& context, const plan::Run& run, const PendingStep& step,
                             RunSpec spec)
    : context_(context),
      run_(run),
      spec_(std::move(spec)),
      entry_name_(SharedAttempt::entry_name(step.place.project, step.place.stage)) {
  Engine& engine = context.engine;
  if (!engine.options.resume && !engine.options.shares_failed_attempts) return;
  earlier_ = SharedAttempt::find(engine.store, engine.shared_cache, entry_name_);
  if (!earlier_ || earlier_->identity.key == step.identity.key) return;
  if (!context.step_finder().is_same_step(earlier_->place, context.stage, context.step_number))
    earlier_.reset();
}

void SharedFailure::withdraw_earlier() const {
  if (earlier_) withdraw_shared_attempt(context_.engine.shared_cache, entry_name_);
}

// A command often copies a credential to a file, and would have removed the file at its end.
bool SharedFailure::may_hold_credential() const {
  const Options& options = context_.engine.options;
  const auto is_given_secret = [&](const plan::Mount& mount) {
    const auto* secret = std::get_if<plan::SecretMount>(&mount.what);
    return secret != nullptr && options.secrets.contains(secret->id);
  };
  const auto holds_secret = [](const std::string& variable) {
    return !secrets_in_variable(variable).empty();
  };

  return options.has_credential_in_url || std::ranges::any_of(run_.mounts, is_given_secret) ||
         std::ranges::any_of(run_.proxy_env, holds_secret) ||
         std::ranges::any_of(options.env, holds_secret) || !context_.engine.settings.secrets().empty();
}

bool SharedFailure::allows_resuming(const events::Tasks::Running& task) const {
  if (!context_.engine.options.shares_failed_attempts || !may_hold_credential()) return true;
  task.print("slipway: a job does not resume this step, whose failed runs may hold a credential\n");
  return false;
}

void SharedFailure::share(const std::string& attempt_name, const events::Tasks::Running& task) const {
  Engine& engine = context_.engine;
  if (!engine.options.shares_failed_attempts) return;

  const std::string loss = "slipway shell and --resume cannot reach the failed step's files, ";
  if (may_hold_credential()) {
    engine.tasks.warn(
        {.message = loss + "which may hold a credential, and so are kept out of the shared cache",
         .remedy = "to debug the step, build it on this host; its finished compiles are cached"});
    return;
  }

  try {
    const std::optional<Attempt> attempt = Attempt::open(engine.store, attempt_name);
    if (!attempt) return;
    // The values of --build-env and of the proxy arguments are private.
    RunSpec public_spec = spec_;
    public_spec.process = process_of(run_);
    const Digest name = share_attempt(engine, *attempt, public_spec);
    task.change([&](events::Task& changed) { changed.shared_attempt = name.hex(); });
  } catch (const std::exception& exception) {
    throw_if_interrupted();
    engine.tasks.warn({.message = loss + "since sharing them has failed: " + to_error(exception).what()});
  }
}

}  // namespace slipway::engine

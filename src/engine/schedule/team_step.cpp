// Claims a step and the publishing of its result, or waits for the job that has claimed them.

#include "engine/schedule/team_step.hpp"

#include <chrono>
#include <thread>
#include <utility>
#include <variant>

#include "base/interrupt.hpp"
#include "engine/schedule/spread_rule.hpp"
#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

using team::Patience;

// A scheduler that stops a job signals all of the job's processes. The step may die before Slipway itself
// gets the signal, and is then not to blame.
constexpr std::chrono::milliseconds kLongestSignalDelay{300};

team::WorkId part_of_step(const char* part, const Digest& key) {
  return KeyHasher(part).add("step", key).finish().prefix();
}

}  // namespace

StepWork::StepWork(const Digest& key)
    : running(part_of_step("running", key)),
      compiling(part_of_step("compiling", key)),
      publishing(part_of_step("publishing", key)) {}

TeamStep::TeamStep(const StepContext& context, const Digest& key)
    : context_(context), team_(*context.engine.team), key_(key), work_(key) {}

const plan::Run* TeamStep::run() const {
  return std::get_if<plan::Run>(&context_.stage.steps[context_.step_number].action);
}

std::optional<store::StepResult> TeamStep::find_result() const {
  return find_cached(context_.engine, context_.state, key_);
}

// Asks the cache only after a job has said that it has published the result.
std::optional<store::StepResult> TeamStep::find_announced_result() const {
  if (!team_.is_finished(work_.publishing)) return std::nullopt;
  return find_result();
}

bool TeamStep::try_claim(team::WorkId work, Patience patience) {
  if (!team_.try_claim(work, patience)) return false;
  claims_.push_back(work);
  return true;
}

// With the hint, a job starts at once, and so does not lag behind by the time that the step takes to reach
// its first compile.
bool TeamStep::may_join() const {
  if (run() == nullptr || !may_spread(*run(), context_.engine.options)) return false;
  if (team_.is_taken(work_.publishing, Patience::Short)) return false;
  return run()->spread_hint == plan::SpreadHint::Spread || team_.is_taken(work_.compiling, Patience::Short);
}

// A waiting job fetches and unpacks the files that it will need for this step or the next.
void TeamStep::prepare_root_file_system() const {
  context_.tree();
  store::LowerDirectories& directories = context_.engine.host.lower_cache.directories();
  directories.of_snapshot(context_.state.snapshot, directories.large_files());
}

std::optional<store::StepResult> TeamStep::await_result_or_turn_to_run() {
  const bool is_repeatable = run() == nullptr || may_spread(*run(), context_.engine.options);
  const Patience patience = is_repeatable ? Patience::Short : Patience::Long;

  bool needs_root_file_system = run() != nullptr;
  while (true) {
    if (std::optional<store::StepResult> result = find_announced_result()) return result;
    const bool is_claimed = try_claim(work_.running, patience);
    if (team_.has_failed(work_.running)) {
      throw Error(Fault::Host, "the step has failed in another job of this stage")
          .remedy("see the output of that job, and start that job first if you start the jobs again");
    }
    if (is_claimed || may_join()) return find_result();

    if (std::exchange(needs_root_file_system, false)) prepare_root_file_system();
    team_.wait_for_news();
  }
}

std::optional<store::StepResult> TeamStep::await_result_or_turn_to_publish() {
  try {
    while (true) {
      if (std::optional<store::StepResult> result = find_announced_result()) return result;
      if (try_claim(work_.publishing, Patience::Short)) return find_result();
      team_.wait_for_news();
    }
  } catch (const Error&) {
    // The team cannot be reached. The finished step must be saved all the same.
    throw_if_interrupted();
    return std::nullopt;
  }
}

// After a fault of this host, such as a full disk, another job may well succeed.
void TeamStep::note_failure(const Error& error) {
  if (claims_.empty() || error.fault() == Fault::Host || error.fault() == Fault::Interrupted) return;
  std::this_thread::sleep_for(kLongestSignalDelay);
  if (!interrupted()) release_claims(team::Ending::Failed);
}

void TeamStep::release_claims(team::Ending ending) {
  // The latest claim goes first. A job that finds the step unclaimed then already knows of the result.
  for (; !claims_.empty(); claims_.pop_back()) team_.release(claims_.back(), ending);
}

}  // namespace slipway::engine

// Serves the compile cache to a step, counts hits and misses, and explains the misses.

#include "engine/run/step_compiles.hpp"

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway::engine {
namespace {

using compiles::Report;
using compiles::Role;

// A shorter time makes the display livelier, but redraws it for nearly every hit.
constexpr double kSecondsBetweenFigures = 0.5;

// Every reason goes into the JSON progress and the build's log, so reasons beyond this many are counted
// together.
constexpr size_t kMostCompileReasons = 50;

constexpr const char* kFirstCompileReason = "first compile of the file";
constexpr const char* kOtherJobReason = "compiled by another job of the stage";

}  // namespace

std::vector<std::string> StepCompiles::find_records(const Digest& key, Source source) {
  using CacheSource = cache::CompileCache::Source;
  return engine_.host.compile_cache.find_records(
      key, source == Source::Store ? CacheSource::Store : CacheSource::SharedCaches);
}

std::optional<std::vector<std::string>> StepCompiles::load_files(const Digest& key, const Digest& record) {
  return engine_.host.compile_cache.load_files(key, record, engine_.options.cache_destinations);
}

void StepCompiles::add(const Digest& key, compiles::Result result) {
  engine_.host.compile_cache.add(
      key, {.record = std::move(result.record), .files = std::move(result.files), .seconds = result.seconds},
      engine_.options.cache_destinations);
}

compiles::Turn StepCompiles::await_turn(const compiles::TurnRequest& request) {
  return pass_->queue().await_turn(request);
}

void StepCompiles::end_turn(uint64_t ticket, compiles::TurnEnding ending) {
  pass_->queue().end_turn(ticket, ending);
}

void StepCompiles::end_waits() {
  if (pass_ != nullptr) pass_->queue().end_waits();
}

// Says which part of the key differs from the last miss of the same source file, and remembers this miss.
std::string StepCompiles::compare_with_last_compile(const compiles::KeyParts& parts) const {
  const Digest name = KeyHasher("last compile 1").add("subject", parts.subject).finish();
  store::Index& index = engine_.store.index();
  std::optional<std::string> last;
  try {
    last = index.get(store::RecordKind::Shortcut, name.bytes());
    Encoder out;
    out.digest(parts.compiler).digest(parts.sources).digest(parts.arguments).digest(parts.variables);
    index.put(store::RecordKind::Shortcut, name.bytes(), out.bytes());
  } catch (const Error&) {
    // An explanation is not worth failing for, as on a full disk.
  }
  if (!last) return kFirstCompileReason;

  Decoder in(*last);
  if (in.digest() != parts.compiler) return "the compiler changed";
  if (in.digest() != parts.sources) return "the source file changed";
  if (in.digest() != parts.arguments) return "the arguments, the working directory or the user changed";
  if (in.digest() != parts.variables) return "a variable that the compiler reads changed";
  return "the result is no longer in the cache";
}

void StepCompiles::count_reason(std::map<std::string, unsigned>& counts, const std::string& reason) const {
  std::string redacted;
  Redactor redactor(secrets_, [&](std::string_view text) { redacted += text; });
  redactor.write(reason);
  redactor.flush();
  if (counts.size() >= kMostCompileReasons && !counts.contains(redacted)) redacted = "other reasons";
  ++counts[redacted];
}

void StepCompiles::count_compile_time(double seconds) {
  const double end = since_start_.seconds();
  time_compiling_.add(end - seconds, end);
  figures_.seconds_compiling = time_compiling_.seconds();
  figures_.longest_compile = std::max(figures_.longest_compile, seconds);
}

// The figures describe the team as a whole. So a file that any job has compiled in this step is one miss,
// however often this job finds the file in the cache. Returns whether the report needs no further counting.
bool StepCompiles::count_for_team(const Report& report) {
  team::Team& team = *engine_.team;
  if (report.outcome == Report::Outcome::Miss) {
    keys_compiled_by_team_.insert(report.key);
    share_ = {.compiles = share_.compiles + 1, .seconds = time_compiling_.seconds()};
    team.set_share(pass_->work().running, share_);
  }
  if (report.outcome != Report::Outcome::Hit) return false;
  if (keys_compiled_by_team_.contains(report.key)) return true;

  const team::WorkId work = report.key.prefix();
  if (!team.is_finished(work) && !team.is_taken(work, team::Patience::Short)) return false;
  keys_compiled_by_team_.insert(report.key);
  ++figures_.misses;
  count_reason(figures_.miss_reasons, kOtherJobReason);
  return true;
}

void StepCompiles::count(const Report& report) {
  if (report.role == Role::Whole) {
    if (report.outcome == Report::Outcome::Miss) count_compile_time(report.seconds_running);
    if (pass_ != nullptr && count_for_team(report)) return;
  }

  figures_.seconds_saved += report.seconds_saved;
  if (report.outcome == Report::Outcome::Mismatch) wrong_outputs_.push_back(report.reason);

  const bool is_hit = report.outcome == Report::Outcome::Hit || report.outcome == Report::Outcome::Verified;
  if (report.role == Role::Target) ++(is_hit ? figures_.target_hits : figures_.target_misses);
  if (report.role != Role::Whole) return;

  if (report.outcome == Report::Outcome::Verified) ++figures_.verified;
  if (is_hit) {
    ++figures_.hits;
  } else if (report.outcome == Report::Outcome::Uncached) {
    ++figures_.uncached;
    count_reason(figures_.uncached_reasons, report.reason);
  } else {
    ++figures_.misses;
    const bool is_mismatch = report.outcome == Report::Outcome::Mismatch;
    count_reason(figures_.miss_reasons, is_mismatch ? "the cached result was wrong" : report.reason);
  }
}

void StepCompiles::report(const Report& report) {
  if (report.outcome == Report::Outcome::Widened) return pass_->note_widened_tool();
  if (report.outcome == Report::Outcome::Unavailable) {
    if (engine_.host.has_warned_of_no_compile_cache.exchange(true)) return;
    engine_.tasks.warn(
        {.message = "the compile cache is off for some or all compiles: " + report.reason,
         .remedy = "see docs/compile-cache.md for what a host needs, or pass --no-compile-cache"});
    return;
  }

  Report explained = report;
  if (report.outcome == Report::Outcome::Miss && report.role == Role::Whole) {
    const std::string key_difference = compare_with_last_compile(report.key_parts);
    if (report.reason.empty()) explained.reason = key_difference;
  }

  const std::lock_guard lock(mutex_);
  count(explained);
  has_unshown_figures_ = true;
  if (since_shown_.seconds() >= kSecondsBetweenFigures) show_figures();
}

events::CompileStatistics StepCompiles::figures() {
  const std::lock_guard lock(mutex_);
  return figures_;
}

void StepCompiles::show_figures() {
  if (pass_ != nullptr) {
    figures_.nodes.clear();
    for (const auto& [node, share] : engine_.team->shares_of(pass_->work().running)) {
      figures_.nodes[node].compiles += share.compiles;
      figures_.nodes[node].seconds += share.seconds;
    }
  }
  task_.change([&](events::Task& task) { task.compiles = figures_; });
  has_unshown_figures_ = false;
  since_shown_ = Stopwatch();
}

void StepCompiles::finish() {
  const std::lock_guard lock(mutex_);
  if (pass_ != nullptr) pass_->queue().clear();
  if (has_unshown_figures_ || pass_ != nullptr) show_figures();
  if (wrong_outputs_.empty()) return;

  std::string files = quote(wrong_outputs_.front());
  if (wrong_outputs_.size() > 1) files += " and " + std::to_string(wrong_outputs_.size() - 1) + " more";
  throw Error(Fault::Step, "--verify-compiles: the cached result differs from a fresh compile for " + files)
      .remedy(
          "the next build will use the fresh result; if the compiler's output varies from run to run, "
          "or depends on what the cache cannot see, put \"# slipway: no-compile-cache\" above the RUN")
      .kind(ErrorKind::WrongCompile);
}

}  // namespace slipway::engine

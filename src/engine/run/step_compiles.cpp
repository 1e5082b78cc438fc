// Serves the compile cache to a step, counts hits and misses, and explains the misses.

#include "engine/run/step_compiles.hpp"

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

}  // namespace

std::vector<std::string> StepCompiles::find_records(const Digest& key, Source source) {
  using CacheSource = cache::CompileCache::Source;
  return engine_.compile_cache.find_records(
      key, source == Source::Store ? CacheSource::Store : CacheSource::SharedCaches);
}

std::optional<std::vector<std::string>> StepCompiles::load_files(const Digest& key, const Digest& record) {
  return engine_.compile_cache.load_files(key, record);
}

void StepCompiles::add(const Digest& key, compiles::Result result) {
  engine_.compile_cache.add(
      key, {.record = std::move(result.record), .files = std::move(result.files), .seconds = result.seconds});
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

void StepCompiles::count(const Report& report) {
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
  if (report.outcome == Report::Outcome::Unavailable) {
    if (engine_.has_warned_of_no_compile_cache.exchange(true)) return;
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

void StepCompiles::show_figures() {
  task_.change([&](events::Task& task) { task.compiles = figures_; });
  has_unshown_figures_ = false;
  since_shown_ = Stopwatch();
}

void StepCompiles::finish() {
  const std::lock_guard lock(mutex_);
  if (has_unshown_figures_) show_figures();
  if (wrong_outputs_.empty()) return;

  std::string files = quote(wrong_outputs_.front());
  if (wrong_outputs_.size() > 1) files += " and " + std::to_string(wrong_outputs_.size() - 1) + " more";
  throw Error(Fault::Step, "--verify-compiles: the cached result differs from a fresh compile for " + files)
      .remedy(
          "the next build will use the fresh result; if the compiler's output varies from run to run, "
          "or depends on what the cache cannot see, put \"# slipway: no-compile-cache\" above the RUN");
}

}  // namespace slipway::engine

// Parses the journals of builds (the records of their tasks, as lines of JSON), and picks the task that best
// explains why a build ended.

#include "driver/past_build.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "events/compile_report.hpp"
#include "store/gc/history.hpp"

namespace slipway::driver {
namespace {

constexpr size_t kMaxEventsFileSize = kGiB;

// Returns nullopt for a task that has not ended.
std::optional<events::Outcome> parse_outcome(const std::string& name) {
  using events::Outcome;
  for (const Outcome outcome : {Outcome::Done, Outcome::Cached, Outcome::Failed, Outcome::Interrupted}) {
    if (name == outcome_name(outcome)) return outcome;
  }
  return std::nullopt;
}

// The inverse of Journal::write_task().
Timeline::Entry parse_task(const Json& line) {
  return {.task = {.id = line.value("task", 0),
                   .stage = line.value("stage", ""),
                   .step = line.value("step", 0),
                   .steps = line.value("steps", 0),
                   .title = line.value("title", ""),
                   .line = line.value("line", 0),
                   .is_internal = line.value("internal", false),
                   .key = line.value("key", ""),
                   .attempt_name = line.value("kept", ""),
                   .shared_attempt = line.value("shared_attempt", ""),
                   .compiles = events::compiles_of_event(line)},
          .start = line.value("start", 0.0),
          .end = line.value("end", 0.0),
          .outcome = parse_outcome(line.value("outcome", ""))};
}

void parse_build_header(const Json& line, PastBuild& build) {
  build.started_in = line.value("folder", "");
  build.context = line.value("context", "");
  build.jobs_cache = line.value("jobs_cache", "");
  build.time = line.value("time", "");
  build.secrets = strings_at(line, "secrets");
  build.agents = strings_at(line, "ssh");
}

PastBuild read_journal(store::Store& store, uint64_t number) {
  PastBuild build{.directory = store.local() / store::kBuildsDirectory / std::to_string(number),
                  .timeline = {.build = number}};

  const fs::path events_file = build.directory / kJournalEventsFile;
  if (!is_file(events_file)) return build;

  // A killed build may leave an incomplete line. Such a line parses to a value without members.
  for (const std::string& text : split(read_file(events_file, kMaxEventsFileSize), '\n')) {
    const Json line = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
    if (line.contains("schema")) parse_build_header(line, build);
    if (line.contains("task")) {
      const Timeline::Entry entry = parse_task(line);
      build.timeline.entries[entry.task.id] = entry;
    }
  }

  std::error_code ignored;
  const fs::path working_directory = fs::current_path(ignored);
  build.is_from_here = build.started_in == working_directory || build.context == working_directory;
  return build;
}

// Whether the unfinished task `a` explains the end of a build better than the unfinished task `b` does.
bool is_better_explanation(const Timeline::Entry& a, const Timeline::Entry& b) {
  const bool a_failed = a.outcome == events::Outcome::Failed;
  const bool b_failed = b.outcome == events::Outcome::Failed;
  if (a_failed != b_failed) return a_failed;

  if (a.is_step() != b.is_step()) return a.is_step();

  // `slipway shell` can enter only a step that has left its files.
  const bool a_left_files = !a.task.attempt_name.empty();
  const bool b_left_files = !b.task.attempt_name.empty();
  if (a_left_files != b_left_files) return a_left_files;

  return a.end < b.end;
}

}  // namespace

std::vector<PastBuild> PastBuild::all(store::Store& store) {
  std::vector<PastBuild> builds;
  for (const uint64_t number : store::build_numbers(store)) {
    // A build that was rejected before its first task must not hide the logs of the previous build.
    PastBuild build = read_journal(store, number);
    if (!build.timeline.entries.empty()) builds.push_back(std::move(build));
  }
  std::ranges::stable_sort(builds, std::greater(), &PastBuild::is_from_here);
  return builds;
}

PastBuild PastBuild::find(store::Store& store, const std::string& id) {
  for (PastBuild& build : all(store)) {
    if (id.empty() || std::to_string(build.timeline.build) == id) return std::move(build);
  }

  if (id.empty()) {
    throw Error(Fault::Input, "this store has no record of a build")
        .remedy("build first, or check SLIPWAY_STORE");
  }
  throw Error(Fault::Input, "there is no build " + quote(id))
      .remedy("slipway logs --list shows the recorded builds");
}

const Timeline::Entry* PastBuild::failure() const {
  const Timeline::Entry* best = nullptr;
  for (const auto& [id, entry] : timeline.entries) {
    if (!entry.is_unfinished()) continue;
    if (best == nullptr || is_better_explanation(entry, *best)) best = &entry;
  }
  return best;
}

}  // namespace slipway::driver

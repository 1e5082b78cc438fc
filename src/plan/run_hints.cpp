// Reads the "# slipway:" comments above a RUN instruction, and warns of the comments that are mistaken.

#include "plan/run_hints.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::plan {
namespace {

void warn_of_hint(const InstructionContext& context, std::string message, std::string remedy) {
  context.scope.warn({.rule = "InvalidHint", .message = std::move(message), .remedy = std::move(remedy)});
}

void read_job_memory_hint(const std::string& value, const InstructionContext& context, Run& run) {
  const uint64_t size = parse_size(value).value_or(0);
  if (size > 0) {
    run.job_memory = size;
    return;
  }
  warn_of_hint(context, "the job-memory hint is ignored, because " + quote(value) + " is not a size",
               "write a size above zero, as in # slipway: job-memory 4GB");
}

void warn_if_hint_has_value(const std::string& name, const std::string& value,
                            const InstructionContext& context) {
  if (value.empty()) return;
  warn_of_hint(context, "the " + name + " hint takes no value, so " + quote(value) + " is ignored",
               "put each hint, and any other comment, on a line of its own");
}

// A step that is spread runs more than once, so a comment that may be prose does not count.
void read_spread_hint(const std::string& value, const InstructionContext& context, Run& run) {
  if (value.empty()) {
    run.spread_hint = SpreadHint::Spread;
    return;
  }
  warn_of_hint(context, "the spread hint is ignored, because it takes no value such as " + quote(value),
               "write only # slipway: spread, and give the number of nodes with --nodes");
}

// A step's reads are compared with the image's files, which say nothing of the network or of a cache mount.
void read_track_reads_hint(const InstructionContext& context, Run& run) {
  const auto is_cache = [](const Mount& mount) { return std::holds_alternative<CacheMount>(mount.what); };
  if (run.network != Network::None) {
    warn_of_hint(context, "the track-reads hint is ignored, because the step has a network",
                 "write RUN --network=none");
  } else if (std::ranges::any_of(run.mounts, is_cache)) {
    warn_of_hint(context, "the track-reads hint is ignored, because the step has a cache mount",
                 "copy the files that the step needs out of the cache mount in an earlier step");
  } else {
    run.tracks_reads = true;
    run.caches_compiles = false;
  }
}

// A name that resembles no hint draws no warning. The comment may be prose, or a hint of a later release.
void warn_if_misspelt_hint(const std::string& name, const InstructionContext& context) {
  const std::vector<std::string> known_names{"context",   "ignore", "job-memory", "no-compile-cache",
                                             "no-spread", "spread", "track-reads"};
  if (std::ranges::count(known_names, name) > 0) return;

  const std::string suggestion = suggest(name, known_names, /*fallback=*/"");
  if (!suggestion.empty()) warn_of_hint(context, "there is no hint " + quote(name), suggestion);
}

}  // namespace

void apply_run_hints(const InstructionContext& context, Run& run) {
  for (const dockerfile::Comment& comment : context.written.comments) {
    std::string_view text = comment.text;
    if (!consume_prefix(text, "slipway:")) continue;

    text = trim(text);
    const std::string name(text.substr(0, text.find_first_of(" \t")));
    const std::string value(trim(text.substr(name.size())));
    if (name == "job-memory") {
      read_job_memory_hint(value, context, run);
    } else if (name == "no-compile-cache") {
      run.caches_compiles = false;
      warn_if_hint_has_value(name, value, context);
    } else if (name == "no-spread") {
      run.spread_hint = SpreadHint::NoSpread;
      warn_if_hint_has_value(name, value, context);
    } else if (name == "spread") {
      read_spread_hint(value, context, run);
    } else if (name == "track-reads") {
      read_track_reads_hint(context, run);
      warn_if_hint_has_value(name, value, context);
    } else {
      warn_if_misspelt_hint(name, context);
    }
  }
}

}  // namespace slipway::plan

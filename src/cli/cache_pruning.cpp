// `slipway gc --cache`: reads the flags, has cache/prune.hpp prune the shared cache, and prints the result.

#include "cli/cache_pruning.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <optional>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/prune.hpp"
#include "cli/flag_values.hpp"
#include "site/settings.hpp"

namespace slipway::cli {
namespace {

// Parses an age such as "30d" or "1h30m", and returns the time that lies so far back, in nanoseconds.
int64_t parse_max_age_flag(const std::string& text) {
  static const std::map<char, int64_t> kSecondsPerUnit{
      {'s', 1}, {'m', 60}, {'h', 3600}, {'d', 24 * 3600}, {'w', 7 * 24 * 3600}};

  int64_t time = now();
  std::string_view rest = text;
  while (!rest.empty()) {
    const size_t digit_count = rest.find_first_not_of("0123456789");
    const std::optional<uint32_t> count = parse_number<uint32_t>(rest.substr(0, digit_count));
    if (!count || digit_count == std::string_view::npos || !kSecondsPerUnit.contains(rest[digit_count])) {
      throw Error(Fault::Input, "--max-age " + quote(text) + " is not an age")
          .remedy("write a whole number and a unit (s, m, h, d or w), as in --max-age 30d");
    }

    // No entry is older than 1970, and a longer age would overflow.
    const int64_t seconds =
        std::min(*count * kSecondsPerUnit.at(rest[digit_count]), time / kNanosecondsPerSecond);
    time -= seconds * kNanosecondsPerSecond;
    rest.remove_prefix(digit_count + 1);
  }
  return time;
}

// Beside the syntax of --cache-to, accepts a plain path, which must not be taken for the name of a
// repository.
cache::Location parse_cache_flag(const std::string& text) {
  const bool is_path = text.starts_with('/') || text.starts_with('.') || fs::is_directory(text);
  if (is_path) return cache::Location::parse("--cache", "type=local," + csv_field("dest=" + text));
  return cache::Location::parse("--cache", text);
}

cache::PruneResult prune_cache(const cache::Location& location, const cache::PruneOptions& options) {
  if (!location.name) return cache::prune_directory(location.directory, options);
  registry::Registries registries(site::Settings::load());
  return cache::prune_registry(location, registries, options);
}

void print_pruning_json(const cache::Location& location, const cache::PruneResult& result) {
  Json removed{{"entries", result.removed}};
  if (result.compiles > 0) removed["compiles"] = result.removed_compiles;

  const Json report{
      {"schema", 1},           {"cache", location.display_name()}, {"before", result.before},
      {"after", result.after}, {"entries", result.entries},        {"compiles", result.compiles},
      {"removed", removed}};
  fmt::print("{}\n", dump_json(report));
}

void print_pruning_text(const cache::Location& location, const cache::PruneOptions& options,
                        const cache::PruneResult& result) {
  if (result.removed > 0) fmt::print("entries: {} of {}\n", result.removed, result.entries);
  if (result.removed_compiles > 0)
    fmt::print("compiles: {} of {}\n", result.removed_compiles, result.compiles);
  const char* verb = options.dry_run ? "Would free" : "Freed";
  fmt::print("{} {}, leaving {}.\n", verb, format_size(result.before - result.after),
             format_size(result.after));

  if (location.name && result.removed + result.removed_compiles > 0) {
    fmt::print("The space returns when the registry next collects its garbage.\n");
  }
  if (options.limits.max_size && result.after > *options.limits.max_size) {
    fmt::print("The rest may be in use by running builds, or by other caches in the same place.\n");
  }
}

}  // namespace

void CachePruning::declare(Arguments& arguments) {
  arguments.option("--cache", "CACHE", location_,
                   "Prune this shared cache instead of the store; a directory, or a value of --cache-to");
  arguments.option("--max-age", "AGE", max_age_,
                   "With --cache, remove the entries that no build has used for this long, such as 30d");
}

int CachePruning::run(const CommonFlags& flags) const {
  if (location_.empty()) {
    throw Error(Fault::Input, "--max-age applies only to a shared cache")
        .remedy("name the cache with --cache, or limit the store with --max-size");
  }
  if (flags.verify) {
    throw Error(Fault::Input, "--verify applies only to the store")
        .remedy("omit --verify: builds verify all that they read from a shared cache");
  }

  const cache::Location location = parse_cache_flag(location_);
  cache::PruneOptions options{.dry_run = flags.dry_run};
  if (!flags.max_size.empty()) options.limits.max_size = parse_size_flag("--max-size", flags.max_size);
  if (!max_age_.empty()) options.limits.oldest_use = parse_max_age_flag(max_age_);

  const cache::PruneResult result = prune_cache(location, options);
  if (flags.format == OutputFormat::Json) {
    print_pruning_json(location, result);
  } else {
    print_pruning_text(location, options, result);
  }
  return 0;
}

}  // namespace slipway::cli

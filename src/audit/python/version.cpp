// Parses Python version numbers, and tests them against specifiers such as ">=2.5,!=2.6.*".
//
// A PEP 440 version has the form
//
//   [EPOCH!]RELEASE[{a|b|rc}N][.postN][.devN][+LOCAL]
//
// and versions of one release are ordered like this:
//
//   1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0b1 < 1.0rc1 < 1.0 < 1.0.post1.dev1 < 1.0.post1
//
// Missing release numbers count as zeros, so 1.0 equals 1.0.0.
// The local part, as in 2.5.0+cu124, matters only to "==" and "!=", and only if the clause has a local part.

#include "audit/python/version.hpp"

#include <re2/re2.h>

#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

// In ascending order. DevOnly is for a version such as 1.0.dev1, which precedes all alpha releases.
enum class ReleasePhase { DevOnly, Alpha, Beta, Candidate, Final };

// What follows the release numbers. The order of the members and their defaults give PEP 440's ordering.
struct VersionSuffix {
  static constexpr int64_t kNoPost = -1;
  static constexpr int64_t kNoDev = std::numeric_limits<int64_t>::max();

  ReleasePhase phase = ReleasePhase::Final;
  int64_t phase_number = 0;
  int64_t post = kNoPost;
  int64_t dev = kNoDev;

  auto operator<=>(const VersionSuffix&) const = default;
};

struct PythonVersion {
  std::vector<int64_t> numbers;  // the epoch, followed by the release numbers
  VersionSuffix suffix;
  std::string local;

  // Exactly `count` numbers, padded with zeros.
  std::vector<int64_t> first_numbers(size_t count) const {
    std::vector<int64_t> result = numbers;
    result.resize(count);
    return result;
  }

  bool is_pre_release() const {
    return suffix.phase != ReleasePhase::Final || suffix.dev != VersionSuffix::kNoDev;
  }
  bool is_post_release() const { return suffix.post != VersionSuffix::kNoPost; }
};

// The number at the end of a part such as ".post2". A missing number counts as 0.
int64_t trailing_number(const std::string& part) {
  const size_t digits_start = part.find_last_not_of("0123456789") + 1;
  return parse_number<int64_t>(part.substr(digits_start)).value_or(0);
}

ReleasePhase parse_release_phase(const std::string& name) {
  if (name.starts_with('a')) return ReleasePhase::Alpha;
  if (name.starts_with('b')) return ReleasePhase::Beta;
  return ReleasePhase::Candidate;  // spelled rc, c, pre or preview
}

std::optional<PythonVersion> parse_python_version(std::string_view text) {
  static const RE2 pattern(R"(v?(?:(\d+)!)?)"                                            // epoch
                           R"((\d+(?:\.\d+)*))"                                          // release
                           R"((?:[-_.]?(alpha|beta|preview|pre|rc|a|b|c)[-_.]?(\d*))?)"  // pre-release
                           R"((-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?)"                    // post-release
                           R"(([-_.]?dev[-_.]?\d*)?)"                                    // dev release
                           R"((?:\+([\w.-]+))?)");                                       // local part
  std::string epoch;
  std::string release;
  std::string phase;
  std::string phase_number;
  std::string post;
  std::string dev;
  std::string local;
  const bool is_valid = RE2::FullMatch(lower(trim(text)), pattern, &epoch, &release, &phase, &phase_number,
                                       &post, &dev, &local);
  if (!is_valid) return std::nullopt;

  // A local part is normalized like a package name: "-", "_" and "." are equivalent.
  PythonVersion version{.numbers = {trailing_number(epoch)}, .local = normalize_python_name(local)};
  for (const std::string& number : split(release, '.')) version.numbers.push_back(trailing_number(number));

  if (!phase.empty()) {
    version.suffix.phase = parse_release_phase(phase);
    version.suffix.phase_number = trailing_number(phase_number);
  } else if (post.empty() && !dev.empty()) {
    version.suffix.phase = ReleasePhase::DevOnly;
  }
  if (!post.empty()) version.suffix.post = trailing_number(post);
  if (!dev.empty()) version.suffix.dev = trailing_number(dev);
  return version;
}

// Compares only the epochs and the release numbers.
std::strong_ordering compare_releases(const PythonVersion& left, const PythonVersion& right) {
  // Both lists are padded to this length. Any further numbers are ignored.
  constexpr size_t kComparedNumbers = 16;
  return left.first_numbers(kComparedNumbers) <=> right.first_numbers(kComparedNumbers);
}

// Ignores the local parts.
std::strong_ordering compare_versions(const PythonVersion& left, const PythonVersion& right) {
  const std::strong_ordering release_order = compare_releases(left, right);
  if (std::is_neq(release_order)) return release_order;
  return left.suffix <=> right.suffix;
}

// "==1.4" allows any local part, but "==1.4+cpu" allows only that local part.
bool matches_exactly(const PythonVersion& version, const PythonVersion& bound) {
  const bool local_part_matches = bound.local.empty() || bound.local == version.local;
  return std::is_eq(compare_versions(version, bound)) && local_part_matches;
}

// For a clause such as "==1.4.*".
bool matches_wildcard(const PythonVersion& version, const PythonVersion& prefix) {
  return version.first_numbers(prefix.numbers.size()) == prefix.numbers;
}

// Evaluates every operator except the equality operators. Unset for an unknown operator.
std::optional<bool> satisfies_ordering(const PythonVersion& version, std::string_view comparison,
                                       const PythonVersion& bound) {
  const std::strong_ordering order = compare_versions(version, bound);
  const bool is_same_release = std::is_eq(compare_releases(version, bound));

  if (comparison == ">=") return std::is_gteq(order);
  if (comparison == "<=") return std::is_lteq(order);
  if (comparison == "~=") {
    // "~=1.4.2" means ">=1.4.2,==1.4.*".
    const size_t fixed_count = bound.numbers.size() - 1;
    return std::is_gteq(order) && version.first_numbers(fixed_count) == bound.first_numbers(fixed_count);
  }
  if (comparison == "<") {
    // "<2.0" excludes 2.0rc1.
    const bool is_pre_release_of_bound =
        is_same_release && version.is_pre_release() && !bound.is_pre_release();
    return std::is_lt(order) && !is_pre_release_of_bound;
  }
  if (comparison == ">") {
    // ">2.0" excludes 2.0.post1.
    const bool is_post_release_of_bound =
        is_same_release && version.is_post_release() && !bound.is_post_release();
    return std::is_gt(order) && !is_post_release_of_bound;
  }
  return std::nullopt;
}

}  // namespace

std::optional<bool> satisfies_clause(std::string_view version, std::string_view clause) {
  const std::string_view comparison = clause.substr(0, clause.find_first_not_of(kVersionOperatorCharacters));
  std::string_view bound_text = trim(clause.substr(comparison.size()));

  // "===" compares text, so neither side needs to be a valid version.
  if (comparison == "===") return lower(version) == lower(bound_text);

  constexpr std::string_view kWildcard = ".*";
  const bool has_wildcard = bound_text.ends_with(kWildcard);
  if (has_wildcard) bound_text.remove_suffix(kWildcard.size());

  const std::optional<PythonVersion> candidate = parse_python_version(version);
  const std::optional<PythonVersion> bound = parse_python_version(bound_text);
  if (!candidate || !bound) return std::nullopt;
  if (comparison != "==" && comparison != "!=") return satisfies_ordering(*candidate, comparison, *bound);

  const bool is_equal =
      has_wildcard ? matches_wildcard(*candidate, *bound) : matches_exactly(*candidate, *bound);
  if (comparison == "==") return is_equal;
  return !is_equal;
}

std::optional<bool> satisfies_specifier(std::string_view version, std::string_view specifier) {
  for (const std::string& clause : split(specifier, ',')) {
    if (clause.empty()) continue;
    const std::optional<bool> is_satisfied = satisfies_clause(version, trim(clause));
    if (!is_satisfied.has_value()) return std::nullopt;
    if (!is_satisfied.value()) return false;
  }
  return true;
}

}  // namespace slipway::audit

// Guesses which of a host's apt sources is Debian's own archive or a mirror of it, by scoring each source's
// keyring, suites and URL path.

#include "importer/debian_archive.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::importer {
namespace {

// The weights of the signs that a source is Debian's archive. Each sign outweighs all weaker signs together.
constexpr int kDebianKeyringScore = 4;
constexpr int kUpdatesSuiteScore = 2;
constexpr int kUsualPathScore = 1;

bool has_component(const AptSource& source, std::string_view component) {
  return std::ranges::find(source.components, component) != source.components.end();
}

bool uses_debian_keyring(const AptSource& source) {
  return source.signed_by.find("debian-archive-") != std::string::npos;
}

// A plain suite such as "bookworm", as opposed to "bookworm-updates" or the path of a flat repository.
bool is_release_suite(const AptSource& source) {
  return source.suite.find_first_of("-/") == std::string::npos;
}

bool is_security_suite(const AptSource& source) { return source.suite.ends_with("-security"); }

// Whether `sources` also has the suite SUITE-updates at the URL of `release`.
bool has_updates_suite(const AptSource& release, const std::vector<AptSource>& sources) {
  return std::ranges::any_of(sources, [&](const AptSource& source) {
    return source.suite == release.suite + "-updates" &&
           with_trailing_slash(source.url) == with_trailing_slash(release.url);
  });
}

// Rules out the sources that are certainly not a Debian archive on the network.
bool may_be_debian(const AptSource& source) {
  const Url url(source.url);
  const bool is_http = url.scheme == "http" || url.scheme == "https";
  const bool is_ubuntu =
      has_component(source, "universe") || lower(url.path).find("/ubuntu") != std::string::npos;
  const bool uses_other_keyring = !source.signed_by.empty() && !uses_debian_keyring(source);
  return is_http && has_component(source, "main") && !is_ubuntu && !uses_other_keyring;
}

int debian_score(const AptSource& source, const std::vector<AptSource>& sources) {
  const std::string path = with_trailing_slash(Url(source.url).path);

  int score = 0;
  if (uses_debian_keyring(source)) score += kDebianKeyringScore;
  if (has_updates_suite(source, sources)) score += kUpdatesSuiteScore;
  if (path.ends_with("/debian/") || path.ends_with("/debian-security/")) score += kUsualPathScore;
  return score;
}

// The source with the highest score among those whose suite is wanted, or null. The first source wins a tie.
const AptSource* most_likely_debian(const std::vector<AptSource>& sources,
                                    bool (*is_wanted_suite)(const AptSource&)) {
  const AptSource* best_source = nullptr;
  int best_score = -1;
  for (const AptSource& source : sources) {
    if (!may_be_debian(source) || !is_wanted_suite(source)) continue;

    const int score = debian_score(source, sources);
    if (score > best_score) {
      best_score = score;
      best_source = &source;
    }
  }
  return best_source;
}

}  // namespace

std::optional<DebianArchive> find_debian_archive(const std::vector<AptSource>& sources) {
  const AptSource* release = most_likely_debian(sources, is_release_suite);
  if (release == nullptr) return std::nullopt;

  DebianArchive archive{.url = release->url, .has_updates = has_updates_suite(*release, sources)};
  const AptSource* security = most_likely_debian(sources, is_security_suite);
  if (security != nullptr) archive.security_url = security->url;
  return archive;
}

}  // namespace slipway::importer

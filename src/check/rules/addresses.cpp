// Reads hosts, versions and branches out of URLs and git refs, for the rules of the Dockerfile linter.

#include "check/rules/addresses.hpp"

#include <optional>

#include "base/text.hpp"
#include "base/url.hpp"
#include "check/matching.hpp"

namespace slipway::check {

// The URLs here may contain unexpanded variables, so a strict URL parser would refuse them.
std::string host_of(const std::string& text) {
  const Url url(text);
  if (const std::optional<Url::Server> server = url.server()) return server->name;
  // The host holds a variable, or a git path follows the colon.
  return lower(cut(url.host, ':').before);
}

bool is_local_host(const std::string& host) {
  // Matches "localhost", "127.0.0.1", "0.0.0.0", "[::1]" and "[::]".
  static const Regex kLocalHost(R"(^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$)");
  return kLocalHost.matches(host);
}

Problem plain_http(const std::string& host, const std::string& word) {
  return {.rule = "PlainHttp",
          .word = word,
          .message = quote(host) + " is reached without TLS",
          .remedy = "use https://"};
}

bool is_official_installer(const std::string& url) {
  return url.starts_with("https://") &&
         is_one_of(host_of(url),
                   {"astral.sh", "bootstrap.pypa.io", "deb.nodesource.com", "install.python-poetry.org",
                    "micro.mamba.pm", "pixi.sh", "pyenv.run", "sh.rustup.rs"});
}

bool is_pinned_ref(const std::string& ref) {
  // Matches a commit such as "0123abc", a tag such as "refs/tags/a", and "FETCH_HEAD".
  // Also matches a ref with an unknown variable, such as "$REF", which gets the benefit of the doubt.
  static const Regex kCommitOrTag(R"(^[0-9a-f]{7,64}$|\$|^FETCH_HEAD$|^(refs/)?tags/)");
  // Matches branches that have a version in their name, such as "release/2.6", "origin/v2" and "1.x".
  static const Regex kVersionedBranch(R"(^(origin/|refs/heads/|release/)|\.x$)");

  if (kCommitOrTag.matches(ref)) return true;
  const bool has_version_number = ref.find_first_of("0123456789") != std::string::npos;
  return has_version_number && !kVersionedBranch.matches(ref);
}

bool names_a_version(const std::string& url) {
  // Matches "1.2", "/v3", "20250101", "0123abc" and "$VERSION" after the host.
  static const Regex kVersionInPath(R"(://[^/]+/.*(\d\.\d|\bv\d|\d{6}|\b[0-9a-f]{7,64}\b|\$))");
  // Matches the fixed places of releases, and versions such as "1_84_0" and "2024-07-02".
  static const Regex kRelease(R"(/releases/download/|/refs/tags/|/pool/|\d[-_]\d+[-_]\d)");
  return kVersionInPath.matches(url) || kRelease.matches(url);
}

std::string moving_part_of_download(const std::string& url) {
  // Matches the URL of a file, such as ".../install.sh" or ".../releases/latest/download/tool".
  static const Regex kFileDownload(R"(\.(sh|py|gz|tgz|xz|zip|whl|deb|rpm|run|txt|patch)$|latest/download)");
  // Matches a package repository, in which "main" is a section. EPEL's package only configures a repository.
  static const Regex kPackageRepository(R"(/(pool|pkgs|dists/[^/]+)/(updates/)?main/|/epel-release-latest)");
  // Captures "latest" from ".../tool-latest.sh" and ".../latest/tool.sh".
  static const Regex kLatest(R"(://[^/]+/(?:.*[-/_.])?(latest)[-/_.])");
  // Captures "main" from ".../main/a.py" and ".../main.tar.gz", but not from ".../main.py".
  static const Regex kBranch(R"(://[^/]+(?:/.*)?[-/](main|master|HEAD)(?:/|\.(?:tar|tgz|zip)))");
  // Captures "next" from ".../refs/heads/next/a.py" and ".../refs/heads/next.zip".
  static const Regex kNamedBranch(R"(/refs/heads/([\w-]+))");

  if (!kFileDownload.matches(url) || kPackageRepository.matches(url)) return "";
  if (kLatest.matches(url)) return kLatest.capture(url);
  if (kNamedBranch.matches(url)) return kNamedBranch.capture(url);
  return kBranch.capture(url);
}

}  // namespace slipway::check

// Decides from a file's path whether the file is searched for credentials. secrets.cpp does the search.
// The functions are declared in audit/secrets.hpp.

#include <re2/re2.h>

#include "audit/secrets.hpp"

namespace slipway::audit {
namespace {

// Matches the whole path of a file in which some program keeps credentials.
// Example: /root/.aws/credentials
constexpr const char* kCredentialsFileRegex =
    R"((?:.*/)?(?:)"  // in any directory
    R"([._]netrc|\.git-credentials)"
    R"(|\.pypirc|\.npmrc|\.?pip/pip\.conf|pip\.conf|\.condarc)"  // package managers
    R"(|\.env(?:\.(?:local|prod\w*|dev\w*|staging))?)"  // such as .env.production, but not .env.example
    R"(|kaggle\.json)"
    R"(|direct_url\.json|\.git/config)"  // record the URL of a package or clone, which may hold a token
    R"(|\.aws/credentials|\.docker/config\.json|containers/auth\.json|\.kube/config)"
    R"(|\.cargo/credentials(?:\.toml)?|huggingface/token|apt/auth\.conf(?:\.d/.*)?)"
    R"())";

// Matches a part of the path of a file that belongs to installed software, to documentation or to tests.
// Example: /venv/lib/python3.12/site-packages/requests/auth.py
constexpr const char* kThirdPartyFileRegex =
    // The directories of the operating system, such as /usr/share/ and /sbin/, and of the GPU toolkits.
    R"(^/(?:usr/(?:local/)?)?(?:lib\w*|share|include)/)"
    R"(|^/(?:usr/)?s?bin/)"
    R"(|^/var/lib/(?:dpkg|rpm|apt)/)"
    R"(|^/(?:opt/rocm|usr/local/cuda)[^/]*/)"
    // At any depth: the packages of a language, the caches of conda, Cargo, Go and uv, and docs and tests.
    R"(|/(?:site-packages|dist-packages|node_modules|python3\.\d+|lib/(?:tcl|tk)\d[\d.]*)"
    R"(|pkgs|registry/src|pkg/mod|archive-v\d)"
    R"(|third_party|docs?|man|tests?|testdata|examples?)/)"
    // Bytecode, documentation, C headers, Perl modules, and manual pages such as ssh.1.
    R"(|\.(?:pyc|md|rst|html|h|hpp|pod|pm|[0-9])$)"
    // The placeholder key that Debian's ssl-cert package generates.
    R"(|snakeoil)";

}  // namespace

bool is_credentials_file(std::string_view path) {
  static const RE2 credentials_file(kCredentialsFileRegex);
  return RE2::FullMatch({path.data(), path.size()}, credentials_file);
}

bool should_search_for_credentials(std::string_view path) {
  static const RE2 third_party_file(kThirdPartyFileRegex);
  // A credentials file is searched even inside an installed package, which is where direct_url.json lies.
  if (is_credentials_file(path)) return true;
  return !RE2::PartialMatch({path.data(), path.size()}, third_party_file);
}

}  // namespace slipway::audit

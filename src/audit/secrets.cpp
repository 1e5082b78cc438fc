#include "audit/secrets.hpp"

#include <re2/re2.h>

#include <array>

namespace slipway::audit {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

// In each, the first group comes before the credential and the second is the credential.
struct Look {
  Look(const char* what, const char* text) : kind(what), pattern(text, RE2::Latin1) {}
  const char* kind;
  RE2 pattern;
};

const std::array<Look, 8>& telling_looks() {
  static const std::array<Look, 8> looks{{
      {"a private key", R"((-----BEGIN [A-Z ]*PRIVATE KEY-----)((?:\s|\\n)+[A-Za-z0-9+/=:,\s\\-]{40,}))"},
      {"a GitHub token", R"((\b)(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}))"},
      {"a GitLab token", R"((\b)(glpat-[\w-]{20,}))"},
      {"a Hugging Face token", R"((\b)(hf_[A-Za-z0-9]{30,})\b)"},
      {"an AWS access key", R"((\b)((?:AKIA|ASIA)[A-Z0-9]{16})\b)"},
      {"a package index's token", R"((\b)(pypi-Ag[\w-]{40,}|npm_[A-Za-z0-9]{36}))"},
      {"an API key",
       R"((\b)(sk-(?:proj-|ant-)?[A-Za-z0-9_]{32,}[\w-]*|xox[abp]-[\w-]{20,}|nvapi-[\w-]{40,}))"},
      {"a password in a URL", R"((://[^/\s:@'"]*:)([^/\s@$'"{<%*][^/\s@'"]{2,})(@[\w\[]))"},
  }};
  return looks;
}

// A variable whose name says what it is, with a value that is neither a path, a switch nor another variable.
const RE2& named_secret() {
  static const RE2 pattern(
      R"((?i)(\b[\w.-]*(?:token|secret|password|passwd|api_?key|access_key|private_key|secret_key|credentials?)(?:=|\s*:\s+)["']?|--password[ =]["']?|authorization: *\w+ +)([^\s"'$/{(<*][^\s"']{4,}))",
      RE2::Latin1);
  return pattern;
}

bool is_placeholder(const std::string& value) {
  static const RE2 pattern(
      R"((?i)false|enabled|disabled|x+|pass|password|secret|changeme|token|.*example.*|id=.*|type=.*)");
  return RE2::FullMatch(value, pattern);
}

bool has_secret(std::string_view text, const RE2& pattern, std::string& before) {
  std::string value;
  for (re2::StringPiece rest = piece(text); RE2::FindAndConsume(&rest, pattern, &before, &value);) {
    if (!is_placeholder(value)) return true;
  }
  return false;
}

std::string telling_secret(std::string_view text) {
  std::string before;
  for (const Look& look : telling_looks()) {
    if (has_secret(text, look.pattern, before)) return look.kind;
  }
  return "";
}

bool is_credentials_file(std::string_view path) {
  static const RE2 pattern(
      R"((?:.*/)?(?:[._]netrc|\.git-credentials|\.pypirc|\.npmrc|\.?pip/pip\.conf|pip\.conf|\.condarc|\.env|\.aws/credentials|\.docker/config\.json|containers/auth\.json|\.kube/config|\.cargo/credentials(?:\.toml)?|huggingface/token|apt/auth\.conf(?:\.d/.*)?))");
  return RE2::FullMatch(piece(path), pattern);
}

}  // namespace

bool may_hold_secret(std::string_view path) {
  static const RE2 installed(
      R"(^/(?:usr/(?:local/)?)?(?:lib\w*|share|include|s?bin)/|^/var/lib/(?:dpkg|rpm|apt)/|^/(?:opt/rocm|usr/local/cuda)[^/]*/|/(?:site-packages|dist-packages|node_modules|python3\.\d+|pkgs|registry/src|pkg/mod|archive-v\d|third_party|docs?|man|tests?|testdata|examples?)/|\.(?:pyc|md|rst|html|h|hpp|pod|pm|[0-9])$|snakeoil)");
  return is_credentials_file(path) || !RE2::PartialMatch(piece(path), installed);
}

std::string secret_in_file(std::string_view path, std::string_view content) {
  if (content.substr(0, 512).find('\0') != std::string_view::npos) return "";
  if (std::string kind = telling_secret(content); !kind.empty() || !is_credentials_file(path)) return kind;
  static const RE2 login(
      R"re((?im)((?:password|_authToken|secret_access_key|token|secret|api_key|"auth"|client-key-data)"?\s*[=: ]\s*"?)([^\s"$]{3,}))re",
      RE2::Latin1);
  std::string before;
  return has_secret(content, login, before) || path.ends_with("/token") ? "a password or a token" : "";
}

std::string secret_in_text(std::string_view text) {
  std::string kind = telling_secret(text);
  std::string before;
  if (!has_secret(text, named_secret(), before)) return kind;
  const std::string name = before.substr(0, before.find_first_of("=: "));
  return (kind.empty() ? "a credential" : kind) + " in " + name;
}

std::string without_secrets(std::string text) {
  for (const Look& look : telling_looks())
    RE2::GlobalReplace(&text, look.pattern,
                       look.pattern.NumberOfCapturingGroups() == 3 ? "\\1****\\3" : "\\1****");
  RE2::GlobalReplace(&text, named_secret(), "\\1****");
  return text;
}

}  // namespace slipway::audit

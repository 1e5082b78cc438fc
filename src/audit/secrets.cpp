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

const std::array<Look, 10>& telling_looks() {
  static const std::array<Look, 10> looks{{
      {"a private key", R"((-----BEGIN [A-Z ]*PRIVATE KEY-----)((?:\s|\\n)+[A-Za-z0-9+/=:,\s\\-]{40,}))"},
      {"a GitHub token", R"((\b)(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}))"},
      {"a GitLab token", R"((\b)(glpat-[\w-]{20,}))"},
      {"a Hugging Face token", R"((\b)(hf_[A-Za-z0-9]{30,})\b)"},
      {"an AWS access key", R"((\b)((?:AKIA|ASIA)[A-Z0-9]{16})\b)"},
      {"a package index's token", R"((\b)(pypi-Ag[\w-]{40,}|npm_[A-Za-z0-9]{36}))"},
      {"an API key",
       R"((\b)(sk-(?:proj|ant)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}|xox[abp]-[\w-]{20,}|nvapi-[\w-]{40,}))"},
      {"a password in a URL", R"((://[^/\s:@'"]*:)([^/\s@$'"{<%*][^/\s@'"]{2,})(@[\w\[]))"},
      {"a token in a URL", R"((https?://)([\w-]{20,})(@\w))"},
      {"an authorization header", R"((?i)(authorization: *(?:basic|bearer|token) +)([\w+/=.-]{16,}))"},
  }};
  return looks;
}

// A variable whose name says what it is, with a value that is neither a path, a switch nor another variable.
const RE2& named_secret() {
  static const RE2 pattern(
      R"((?i)(\b[\w.-]*(?:token|secret|password|passwd|[_-]pass|[_-]pat|(?:api|access|private|secret|wandb|license)[_-]?key|apikey)(?:=|\s*:\s+)["']?)"
      R"(|--(?:password|token|api-key|hf-token)["']?[ =]["']?|wandb login +|curl\b[^;&|]* (?:-u|--user) +["']?[^\s:]+:|echo +["']?\w+:)"
      R"(|authorization: *\w+ +)([^\s"'${(<*=\[-][^\s"']{4,})(["']? *\| *(?:sudo )?chpasswd)?)",
      RE2::Latin1);
  return pattern;
}

// Switches, examples, paths, and the code that fetches a secret.
bool is_placeholder(const std::string& value) {
  static const RE2 pattern(
      R"((?i)(?:true|false|none|enabled|disabled)\b.*|x+|pass|pwd|password|secret|changeme|token|.*example.*|.*your.*|id=.*|type=.*)"
      R"(|/(?:run|etc|root|home|opt|var|usr|tmp|mnt|app)/.*|os\..*|.*\(.*)");
  return RE2::FullMatch(value, pattern);
}

bool has_secret(std::string_view text, const RE2& pattern, std::string& before) {
  static const RE2 of_a_tokenizer(R"((?i)(?:^|_)(?:pad|[be]os|unk|sep|cls|mask|stop)_token)");
  std::string value;
  std::string after;
  const bool has_after = pattern.NumberOfCapturingGroups() > 2;
  for (re2::StringPiece rest = piece(text); has_after
                                                ? RE2::FindAndConsume(&rest, pattern, &before, &value, &after)
                                                : RE2::FindAndConsume(&rest, pattern, &before, &value);) {
    const bool is_just_text = before.starts_with("echo") && after.empty();
    if (!is_placeholder(value) && !is_just_text && !RE2::PartialMatch(before, of_a_tokenizer)) return true;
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

}  // namespace

bool is_credentials_file(std::string_view path) {
  static const RE2 pattern(
      R"((?:.*/)?(?:[._]netrc|\.git-credentials|\.pypirc|\.npmrc|\.?pip/pip\.conf|pip\.conf|\.condarc|\.env(?:\.(?:local|prod\w*|dev\w*|staging))?|kaggle\.json|direct_url\.json|\.git/config|\.aws/credentials|\.docker/config\.json|containers/auth\.json|\.kube/config|\.cargo/credentials(?:\.toml)?|huggingface/token|apt/auth\.conf(?:\.d/.*)?))");
  return RE2::FullMatch(piece(path), pattern);
}

bool may_hold_secret(std::string_view path) {
  static const RE2 installed(
      R"(^/(?:usr/(?:local/)?)?(?:lib\w*|share|include)/|^/(?:usr/)?s?bin/|^/var/lib/(?:dpkg|rpm|apt)/|^/(?:opt/rocm|usr/local/cuda)[^/]*/|/(?:site-packages|dist-packages|node_modules|python3\.\d+|lib/(?:tcl|tk)\d[\d.]*|pkgs|registry/src|pkg/mod|archive-v\d|third_party|docs?|man|tests?|testdata|examples?)/|\.(?:pyc|md|rst|html|h|hpp|pod|pm|[0-9])$|snakeoil)");
  return is_credentials_file(path) || !RE2::PartialMatch(piece(path), installed);
}

std::string secret_in_file(std::string_view path, std::string_view content) {
  if (content.substr(0, 512).find('\0') != std::string_view::npos) return "";
  if (std::string kind = telling_secret(content); !kind.empty() || !is_credentials_file(path)) return kind;
  static const RE2 login(
      R"re((?im)(^[^#\n]*?(?:password +|(?:password|_authToken|secret_access_key|token|secret|api_key|"auth"|"key"|client-key-data)"? *[=:] *"?))([^\s"$]{3,}))re",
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
  if (std::string before; has_secret(text, named_secret(), before))
    RE2::GlobalReplace(&text, named_secret(), "\\1****\\3");
  return text;
}

}  // namespace slipway::audit

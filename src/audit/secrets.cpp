// Finds and redacts credentials in an image's files, commands and config, with regular expressions.
//
// A credential is recognised in one of two ways:
//   - By its format, such as a token that starts with "ghp_". Formats are searched for in every text.
//   - By the name that precedes it, as in "DB_PASSWORD=...". Source code has too many such names, so names
//     count only in commands, in the image's config and in known credentials files.
//
// Every regular expression that finds a credential has the same capture groups:
//   1. The prefix: the text before the credential. May be empty.
//   2. The credential itself.
//   3. The suffix: the text after the credential. Only some expressions have this group.
// Redaction keeps the prefix and the suffix, and replaces the credential.
//
// These expressions are compiled as Latin-1, so that they also match in text that is not valid UTF-8.

#include "audit/secrets.hpp"

#include <re2/re2.h>

#include <array>
#include <optional>

namespace slipway::audit {
namespace {

// Credentials with a recognisable format. In the examples, "..." stands for the random characters.

// A PEM header followed by base64 text. A line break may be written as "\n", as in a JSON string.
// Example: -----BEGIN RSA PRIVATE KEY----- ...
constexpr const char* kPrivateKeyRegex =
    R"((-----BEGIN [A-Z ]*PRIVATE KEY-----)((?:\s|\\n)+[A-Za-z0-9+/=:,\s\\-]{40,}))";

// Examples: ghp_...  github_pat_...
constexpr const char* kGitHubTokenRegex = R"((\b)(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}))";

// Example: glpat-...
constexpr const char* kGitLabTokenRegex = R"((\b)(glpat-[\w-]{20,}))";

// Example: hf_...
constexpr const char* kHuggingFaceTokenRegex = R"((\b)(hf_[A-Za-z0-9]{30,})\b)";

// Examples: AKIA... for a permanent key, and ASIA... for a temporary key
constexpr const char* kAwsAccessKeyRegex = R"((\b)((?:AKIA|ASIA)[A-Z0-9]{16})\b)";

// Examples: pypi-Ag...  npm_...
constexpr const char* kPackageIndexTokenRegex = R"((\b)(pypi-Ag[\w-]{40,}|npm_[A-Za-z0-9]{36}))";

// The keys of OpenAI, Anthropic, Slack and NVIDIA. Examples: sk-proj-...  sk-...  xoxb-...  nvapi-...
constexpr const char* kApiKeyRegex =
    R"((\b)(sk-(?:proj|ant)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}|xox[abp]-[\w-]{20,}|nvapi-[\w-]{40,}))";

// A password that starts like a variable or a template ($X, {x}, <x>, %s, ****) does not match.
// Example: https://me:PASSWORD@host/
constexpr const char* kUrlPasswordRegex = R"((://[^/\s:@'"]*:)([^/\s@$'"{<%*][^/\s@'"]{2,})(@[\w\[]))";

// A user name without a password is taken for a token if the name has at least 20 characters.
// Example: https://...@host/repository.git
constexpr const char* kUrlTokenRegex = R"((https?://)([\w-]{20,})(@\w))";

// Example: Authorization: Bearer ...
constexpr const char* kAuthorizationHeaderRegex =
    R"((?i)(authorization: *(?:basic|bearer|token) +)([\w+/=.-]{16,}))";

// Credentials that are recognised by the name before them.

// A credential in a shell command, an environment variable or a label.
constexpr const char* kNamedCredentialRegex =
    // The prefix has six alternatives. Examples of the first: DB_PASS=VALUE  api-key: "VALUE"
    R"((?i)(\b[\w.-]*)"
    R"((?:token|secret|password|passwd|[_-]pass|[_-]pat)"
    R"(|(?:api|access|private|secret|wandb|license)[_-]?key|apikey))"
    R"((?:=|\s*:\s+)["']?)"
    R"(|--(?:password|token|api-key|hf-token)["']?[ =]["']?)"  // --token VALUE
    R"(|wandb login +)"                                        // wandb login VALUE
    R"(|curl\b[^;&|]* (?:-u|--user) +["']?[^\s:]+:)"           // curl -u me:VALUE
    R"(|echo +["']?\w+:)"                                      // echo root:VALUE | chpasswd
    R"(|authorization: *\w+ +))"                               // Authorization: Basic VALUE
    // The credential has at least five characters, and does not start like a variable, a template or a flag.
    R"(([^\s"'${(<*=\[-][^\s"']{4,}))"
    // The suffix is a pipe into chpasswd, if there is such a pipe.
    R"((["']? *\| *(?:sudo )?chpasswd)?)";

// A setting in a credentials file. A setting after "#", and a value such as $TOKEN, do not match.
constexpr const char* kCredentialSettingRegex =
    R"((?im)(^[^#\n]*?)"
    // Example from .netrc: machine host login me password VALUE
    R"((?:password +)"
    // Examples from INI, JSON and YAML files: _authToken=VALUE  "auth": "VALUE"
    R"(|(?:password|_authToken|secret_access_key|token|secret|api_key|"auth"|"key"|client-key-data))"
    R"("? *[=:] *"?)))"
    R"(([^\s"$]{3,}))";

// Matches that are not credentials.

// A whole value that only stands where a credential could stand.
constexpr const char* kPlaceholderValueRegex =
    R"((?i)(?:true|false|none|enabled|disabled)\b.*)"                      // a switch: USE_TOKEN=false
    R"(|x+|pass|pwd|password|secret|changeme|token|.*example.*|.*your.*)"  // an example: TOKEN=your-token
    R"(|id=.*|type=.*)"                                                    // a flag's fields: --secret=id=hf
    R"(|/(?:run|etc|root|home|opt|var|usr|tmp|mnt|app)/.*)"                // a path: TOKEN=/run/secrets/hf
    R"(|os\..*|.*\(.*)";                                                   // code: token=os.environ[name]

// The name of a language model's special token, which is not a credential. Example: EOS_TOKEN
constexpr const char* kTokenizerTokenNameRegex = R"((?i)(?:^|_)(?:pad|[be]os|unk|sep|cls|mask|stop)_token)";

// A file with a NUL byte among this many leading bytes is taken for a binary, and is not searched.
constexpr size_t kBinaryProbeSize = 512;

struct CredentialFormat {
  CredentialFormat(const char* kind_name, const char* regex) : kind(kind_name), pattern(regex, RE2::Latin1) {}

  const char* kind;  // appears in the messages of findings, on which users' waiver files match
  RE2 pattern;
};

// If a text holds several formats, the earliest format in this list is reported.
const auto& credential_formats() {
  static const std::array<CredentialFormat, 10> formats{{
      {"a private key", kPrivateKeyRegex},
      {"a GitHub token", kGitHubTokenRegex},
      {"a GitLab token", kGitLabTokenRegex},
      {"a Hugging Face token", kHuggingFaceTokenRegex},
      {"an AWS access key", kAwsAccessKeyRegex},
      {"a package index's token", kPackageIndexTokenRegex},
      {"an API key", kApiKeyRegex},
      {"a password in a URL", kUrlPasswordRegex},
      {"a token in a URL", kUrlTokenRegex},
      {"an authorization header", kAuthorizationHeaderRegex},
  }};
  return formats;
}

const RE2& named_credential_pattern() {
  static const RE2 pattern(kNamedCredentialRegex, RE2::Latin1);
  return pattern;
}

// The three capture groups that the top of this file describes.
struct CredentialMatch {
  std::string prefix;
  std::string value;
  std::string suffix;
};

bool captures_suffix(const RE2& pattern) { return pattern.NumberOfCapturingGroups() == 3; }

// Finds the next match, and advances `unsearched` past that match. Returns false if there is no match.
bool consume_next_match(re2::StringPiece& unsearched, const RE2& pattern, CredentialMatch& match) {
  if (captures_suffix(pattern)) {
    return RE2::FindAndConsume(&unsearched, pattern, &match.prefix, &match.value, &match.suffix);
  }
  return RE2::FindAndConsume(&unsearched, pattern, &match.prefix, &match.value);
}

bool is_false_positive(const CredentialMatch& match) {
  static const RE2 placeholder_value(kPlaceholderValueRegex);
  static const RE2 tokenizer_token_name(kTokenizerTokenNameRegex);

  // "echo NAME:VALUE" sets a password only if its output is piped into chpasswd.
  const bool is_plain_echo = match.prefix.starts_with("echo") && match.suffix.empty();
  if (is_plain_echo) return true;
  if (RE2::FullMatch(match.value, placeholder_value)) return true;
  return RE2::PartialMatch(match.prefix, tokenizer_token_name);
}

// Returns the first match of `pattern` that is not a false positive.
std::optional<CredentialMatch> find_credential(std::string_view text, const RE2& pattern) {
  re2::StringPiece unsearched(text.data(), text.size());
  CredentialMatch match;
  while (consume_next_match(unsearched, pattern, match)) {
    if (!is_false_positive(match)) return match;
  }
  return std::nullopt;
}

// Returns the kind of a credential with a recognisable format, or an empty string.
std::string find_kind_by_format(std::string_view text) {
  for (const CredentialFormat& format : credential_formats()) {
    if (find_credential(text, format.pattern)) return format.kind;
  }
  return "";
}

// Redacts every match of `pattern`, including the false positives.
void redact_matches(std::string& text, const RE2& pattern) {
  const char* replacement = captures_suffix(pattern) ? R"(\1****\3)" : R"(\1****)";
  RE2::GlobalReplace(&text, pattern, replacement);
}

}  // namespace

std::string credential_kind_in_file(std::string_view path, std::string_view content) {
  const bool is_binary = content.substr(0, kBinaryProbeSize).find('\0') != std::string_view::npos;
  if (is_binary) return "";

  std::string kind = find_kind_by_format(content);
  if (!kind.empty()) return kind;
  if (!is_credentials_file(path)) return "";

  static const RE2 credential_setting(kCredentialSettingRegex, RE2::Latin1);
  // The file huggingface/token holds only the token, without the name of a setting.
  const bool is_token_file = path.ends_with("/token");
  if (is_token_file || find_credential(content, credential_setting)) return "a password or a token";
  return "";
}

std::string describe_credential_in_text(std::string_view text) {
  std::string kind = find_kind_by_format(text);
  const std::optional<CredentialMatch> named_match = find_credential(text, named_credential_pattern());
  if (!named_match) return kind;

  // The first word of the prefix is the name of a variable, a flag or a command.
  const std::string& prefix = named_match->prefix;
  const std::string name = prefix.substr(0, prefix.find_first_of("=: "));
  if (kind.empty()) kind = "a credential";
  return kind + " in " + name;
}

std::string redact_credentials(std::string text) {
  for (const CredentialFormat& format : credential_formats()) redact_matches(text, format.pattern);

  // Names often match harmless values, as in USE_TOKEN=false. A text with only such matches stays readable.
  const RE2& named_credential = named_credential_pattern();
  if (find_credential(text, named_credential)) redact_matches(text, named_credential);
  return text;
}

}  // namespace slipway::audit

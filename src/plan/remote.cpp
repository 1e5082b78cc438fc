// Parses the git addresses that ADD and build contexts accept, such as "https://host/a.git#ref:directory".
// Also derives from a remote source's URL a name without credentials, which is safe to show to others.

#include "plan/remote.hpp"

#include <algorithm>
#include <vector>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::plan {
namespace {

// Recognises git's scp-like syntax, such as "git@github.com:user/project".
bool is_scp_address(std::string_view source) {
  const std::string user_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const std::string_view user = dockerfile::take_while(source, user_characters);
  if (user.empty() || !consume_prefix(source, "@")) return false;
  const std::string_view host = dockerfile::take_while(source, user_characters + ".");
  return !host.empty() && source.starts_with(':');
}

bool is_git_remote(std::string_view remote) {
  if (!is_url(remote)) {
    return remote.starts_with("git://") || remote.starts_with("ssh://") || is_scp_address(remote);
  }
  // In "https://example.git", the ".git" belongs to the host name.
  const std::string_view host_and_path = remote.substr(remote.find("//") + 2);
  const bool has_path = host_and_path.find('/') != std::string_view::npos;
  return has_path && remote.ends_with(".git");
}

// Several parts of an address can set the same field, but their values must agree.
// `plural_name` names the field in the error message.
void set_git_field(std::string& field, const std::string& value, const std::string& plural_name) {
  if (!field.empty() && field != value) {
    throw Error(Fault::Input,
                "the git address names two " + plural_name + ", " + quote(field) + " and " + quote(value))
        .remedy("remove one of the two values");
  }
  field = value;
}

std::string with_ref_prefix(const std::string& prefix, const std::string& name) {
  return name.starts_with(prefix) ? name : prefix + name;
}

Error invalid_git_option(const std::string& key, const std::string& value) {
  return Error(Fault::Input, "the option " + key + " of a git address cannot be " + quote(value));
}

// A boolean option without a value is true.
bool parse_boolean_git_option(const std::string& key, const std::string& value) {
  if (value.empty()) return true;
  const std::optional<bool> boolean = parse_bool(value);
  if (!boolean.has_value()) throw invalid_git_option(key, value).remedy("use true or false");
  return *boolean;
}

void apply_git_option(const std::string& key, const std::string& value, GitAddress& address) {
  const std::vector<std::string> known_keys{"ref",      "tag",    "branch",       "subdir",
                                            "checksum", "commit", "keep-git-dir", "submodules"};
  if (std::ranges::count(known_keys, key) == 0) {
    throw Error(Fault::Input, "a git address has no option " + quote(key))
        .remedy(suggest(key, known_keys, "its options are " + join(known_keys, ", ")));
  }

  GitInput& input = address.input;
  if (key == "keep-git-dir") {
    address.keep_git_dir = parse_boolean_git_option(key, value);
    return;
  }
  if (key == "submodules") {
    input.submodules = parse_boolean_git_option(key, value);
    return;
  }

  if (value.empty()) throw invalid_git_option(key, value).remedy("give the option a value");
  if (key == "ref") set_git_field(input.ref, value, "refs");
  if (key == "tag") set_git_field(input.ref, with_ref_prefix("refs/tags/", value), "refs");
  if (key == "branch") set_git_field(input.ref, with_ref_prefix("refs/heads/", value), "refs");
  if (key == "subdir") set_git_field(input.directory, value, "directories");
  if (key == "checksum" || key == "commit") set_git_field(input.commit, value, "commits");
}

// The remote and the ref become arguments of git, which would take a leading "-" for an option.
bool is_safe_for_command_line(const GitInput& input) {
  return !input.remote.starts_with('-') && !input.ref.starts_with('-') &&
         input.ref.find('\0') == std::string::npos;
}

}  // namespace

std::optional<GitAddress> parse_git_address(std::string_view source) {
  const auto [before_fragment, fragment] = cut(source, '#');
  const auto [remote, query] = cut(before_fragment, '?');
  if (!is_git_remote(remote)) return std::nullopt;

  const auto [ref, directory] = cut(percent_decoded(fragment.value_or("")), ':');
  GitAddress address{.input = {.remote = remote, .ref = ref, .directory = directory.value_or("")}};
  for (const std::string& option : split(query.value_or(""), '&')) {
    if (option.empty()) continue;
    const auto [key, value] = cut(option, '=');
    apply_git_option(key, percent_decoded(value.value_or("")), address);
  }

  GitInput& input = address.input;
  if (input.ref.empty()) input.ref = input.commit;
  // Normalising the directory keeps a ".." from leaving the repository.
  input.directory = RootPath(input.directory).relative();
  if (!is_safe_for_command_line(input)) {
    throw Error(Fault::Input, quote(redacted_url(source)) + " is not a git address")
        .remedy("neither the repository nor the ref may start with \"-\"");
  }
  return address;
}

std::string public_name(std::string_view source) {
  // 64 bits of the digest tell queries apart, and keep the name short enough to read.
  constexpr size_t kQueryDigestDigits = 16;

  std::string name = redacted_url(source);
  const size_t query_start = name.find('?');
  const size_t query_end = std::min(name.find('#'), name.size());
  const bool has_query = is_url(source) && query_start < query_end;
  if (!has_query) return name;

  const std::string query = name.substr(query_start, query_end - query_start);  // includes the "?"
  const std::string digest = Digest::of(query).hex().substr(0, kQueryDigestDigits);
  return name.replace(query_start, query.size(), "?" + digest);
}

}  // namespace slipway::plan

#include "plan/remote.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"

namespace slipway::plan {
namespace {

bool is_scp_address(std::string_view source) {
  constexpr std::string_view kWord = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const size_t at = source.find_first_not_of(kWord);
  if (at == 0 || at == std::string_view::npos || source[at] != '@') return false;
  const size_t colon = source.find_first_not_of(std::string(kWord) + '.', at + 1);
  return colon != std::string_view::npos && colon > at + 1 && source[colon] == ':';
}

bool is_git_remote(std::string_view remote) {
  if (!is_url(remote))
    return remote.starts_with("git://") || remote.starts_with("ssh://") || is_scp_address(remote);
  return remote.ends_with(".git") && remote.find('/', remote.find("//") + 2) != std::string_view::npos;
}

void set_once(std::string& field, const std::string& value, const std::string& what) {
  if (!field.empty() && field != value) {
    throw Error(Fault::Input,
                "the git address names two " + what + ", " + quote(field) + " and " + quote(value))
        .remedy("keep one of them");
  }
  field = value;
}

void apply_option(const std::string& key, const std::string& value, GitAddress& address) {
  const std::vector<std::string> keys{"ref",      "tag",    "branch",       "subdir",
                                      "checksum", "commit", "keep-git-dir", "submodules"};
  if (std::ranges::count(keys, key) == 0) {
    throw Error(Fault::Input, "a git address has no option " + quote(key))
        .remedy(suggest(key, keys, "its options are " + join(keys, ", ")));
  }
  const bool is_switch = key == "keep-git-dir" || key == "submodules";
  const std::optional<bool> truth = value.empty() ? true : parse_bool(value);
  if (is_switch ? !truth : value.empty()) {
    throw Error(Fault::Input, "the option " + key + " of a git address cannot be " + quote(value))
        .remedy(is_switch ? "use true or false" : "give it a value");
  }
  const auto under = [&](const std::string& prefix) {
    return value.starts_with(prefix) ? value : prefix + value;
  };
  GitInput& input = address.input;
  if (key == "ref") set_once(input.ref, value, "refs");
  if (key == "tag") set_once(input.ref, under("refs/tags/"), "refs");
  if (key == "branch") set_once(input.ref, under("refs/heads/"), "refs");
  if (key == "subdir") set_once(input.directory, value, "directories");
  if (key == "checksum" || key == "commit") set_once(input.commit, value, "commits");
  if (key == "keep-git-dir") address.keep_git_dir = truth;
  if (key == "submodules") input.submodules = truth.value_or(true);
}

}  // namespace

std::optional<GitAddress> parse_git_address(std::string_view source) {
  const auto [location, fragment] = cut(source, '#');
  const auto [remote, query] = cut(location, '?');
  if (!is_git_remote(remote)) return std::nullopt;
  const auto [ref, directory] = cut(percent_decoded(fragment.value_or("")), ':');
  GitAddress address{{.remote = remote, .ref = ref, .directory = directory.value_or("")}};
  for (const std::string& option : split(query.value_or(""), '&')) {
    const auto [key, value] = cut(option, '=');
    if (!option.empty()) apply_option(key, percent_decoded(value.value_or("")), address);
  }
  GitInput& input = address.input;
  if (input.ref.empty()) input.ref = input.commit;
  input.directory = RootPath(input.directory).relative();
  if (input.remote.starts_with('-') || input.ref.starts_with('-') ||
      input.ref.find('\0') != std::string::npos) {
    throw Error(Fault::Input, quote(redacted_url(source)) + " is not a git address")
        .remedy("neither the repository nor the ref may start with \"-\"");
  }
  return address;
}

std::string public_name(std::string_view source) {
  std::string text = redacted_url(source);
  const size_t end = std::min(text.find('#'), text.size());
  const size_t query = text.find('?');
  if (!is_url(source) || query >= end) return text;
  return text.replace(query + 1, end - query - 1,
                      Digest::of(text.substr(query, end - query)).hex().substr(0, 16));
}

}  // namespace slipway::plan

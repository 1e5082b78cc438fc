// Parses image references by Docker's rules.
//
// The grammar is ambiguous in two places:
//   - A colon may start a tag or a port. It starts a tag only if no slash follows.
//   - The text before the first slash may be a registry or a part of the repository.
//     looks_like_registry() decides.
//
// The parser therefore removes the digest, the tag and the registry, in that order. The repository remains.

#include "image/reference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

constexpr std::string_view kDockerHub = "docker.io";
constexpr std::string_view kDockerHubAlias = "index.docker.io";
// Docker Hub keeps its official images, such as "debian", under this prefix.
constexpr std::string_view kOfficialImagePrefix = "library/";

// These limits are Docker's.
constexpr size_t kMaxTagLength = 128;
constexpr size_t kMaxRepositoryLength = 255;

// The functions of <cctype> are avoided, because their results depend on the locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower_or_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'z'); }
bool is_alphanumeric(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }
bool is_tag_character(char c) { return is_alphanumeric(c) || c == '_' || c == '.' || c == '-'; }
bool is_host_character(char c) { return is_alphanumeric(c) || c == '-'; }

bool has_upper_case(std::string_view text) { return lower(text) != text; }

bool is_valid_tag(std::string_view text) {
  if (text.empty() || text.size() > kMaxTagLength) return false;
  if (text.front() == '.' || text.front() == '-') return false;
  return std::ranges::all_of(text, is_tag_character);
}

// A separator is ".", "_", "__" or any number of "-".
bool is_valid_separator(std::string_view text) {
  const bool has_only_hyphens = text.find_first_not_of('-') == std::string_view::npos;
  return has_only_hyphens || text == "." || text == "_" || text == "__";
}

// A component is the text between two slashes of a repository.
// It consists of runs of lower-case letters and digits, with a separator between each two runs.
bool is_valid_repository_component(std::string_view text) {
  if (text.empty() || !is_lower_or_digit(text.front()) || !is_lower_or_digit(text.back())) return false;

  auto position = text.begin();
  while (position != text.end()) {
    const auto separator_start = std::find_if_not(position, text.end(), is_lower_or_digit);
    const auto separator_end = std::find_if(separator_start, text.end(), is_lower_or_digit);
    if (!is_valid_separator(std::string_view(separator_start, separator_end))) return false;
    position = separator_end;
  }
  return true;
}

// A label is the text between two dots of a host name.
bool is_valid_host_label(std::string_view text) {
  if (text.empty() || text.front() == '-' || text.back() == '-') return false;
  return std::ranges::all_of(text, is_host_character);
}

// A host is a DNS name, an IPv4 address, or an IPv6 address in brackets.
bool is_valid_host(std::string_view text) {
  const bool is_bracketed = text.size() > 2 && text.front() == '[' && text.back() == ']';
  if (is_bracketed) {
    const std::string_view address = text.substr(1, text.size() - 2);
    return address.find_first_not_of("0123456789abcdefABCDEF:") == std::string_view::npos;
  }
  return !text.empty() && std::ranges::all_of(split(text, '.'), is_valid_host_label);
}

// A registry is HOST or HOST:PORT.
bool is_valid_registry(std::string_view text) {
  // In text that ends with a bracket, the last colon belongs to an IPv6 address.
  const size_t colon = text.rfind(':');
  const bool has_port = colon != std::string_view::npos && !text.ends_with(']');
  if (!has_port) return is_valid_host(text);

  const std::string_view port = text.substr(colon + 1);
  if (port.empty() || !std::ranges::all_of(port, is_digit)) return false;
  return is_valid_host(text.substr(0, colon));
}

// In "team/trainer", "team" is a user of Docker Hub. In "ghcr.io/trainer", "ghcr.io" is a registry.
bool looks_like_registry(std::string_view first_component) {
  const bool has_dot_or_port = first_component.find_first_of(".:") != std::string_view::npos;
  return has_dot_or_port || first_component == "localhost" || has_upper_case(first_component);
}

}  // namespace

Reference Reference::parse(std::string_view text) {
  Reference reference;
  if (const SyntaxError error = reference.parse_fields(text)) {
    throw Error(Fault::Input, fmt::format("{} is not an image name: {}", quote(text), *error))
        .remedy("write [REGISTRY/]NAME[:TAG][@DIGEST], such as team/trainer:1.2");
  }
  return reference;
}

std::optional<Reference> Reference::try_parse(std::string_view text) {
  Reference reference;
  if (reference.parse_fields(text).has_value()) return std::nullopt;
  return reference;
}

Reference::SyntaxError Reference::parse_fields(std::string_view text) {
  const bool is_image_id = Digest::try_parse("sha256:" + std::string(text)).has_value();
  if (is_image_id) return "64 hexadecimal digits would be mistaken for an image id";

  if (const SyntaxError error = take_digest(text)) return error;
  if (const SyntaxError error = take_tag(text)) return error;
  if (tag_.empty() && !digest_) tag_ = "latest";
  if (const SyntaxError error = take_registry(text)) return error;
  return set_repository(text);
}

Reference::SyntaxError Reference::take_digest(std::string_view& text) {
  const size_t at_sign = text.find('@');
  if (at_sign == std::string_view::npos) return std::nullopt;

  digest_ = Digest::try_parse(text.substr(at_sign + 1));
  if (!digest_) return "a digest is sha256: and 64 lower-case hexadecimal digits";
  text = text.substr(0, at_sign);
  return std::nullopt;
}

Reference::SyntaxError Reference::take_tag(std::string_view& text) {
  const size_t separator = text.find_last_of(":/");
  const bool has_tag = separator != std::string_view::npos && text[separator] == ':';
  if (!has_tag) return std::nullopt;

  tag_ = text.substr(separator + 1);
  if (!is_valid_tag(tag_)) {
    return "a tag is 1 to 128 letters, digits, '_', '.' and '-', not starting with . or -";
  }
  text = text.substr(0, separator);
  return std::nullopt;
}

Reference::SyntaxError Reference::take_registry(std::string_view& text) {
  registry_ = kDockerHub;
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::string_view first_component = text.substr(0, slash);
  if (!looks_like_registry(first_component)) return std::nullopt;

  if (!is_valid_registry(first_component)) return "the registry is not HOST or HOST:PORT";
  if (first_component != kDockerHubAlias) registry_ = first_component;
  text.remove_prefix(slash + 1);
  return std::nullopt;
}

Reference::SyntaxError Reference::set_repository(std::string_view text) {
  if (text.empty()) return "the repository is missing";
  if (has_upper_case(text)) return "a repository's name must be in lower case";
  if (!std::ranges::all_of(split(text, '/'), is_valid_repository_component)) {
    return "a repository's name is letters and digits, joined by '.', '_', '-' or '/'";
  }

  const bool is_official_image = registry_ == kDockerHub && text.find('/') == std::string_view::npos;
  if (is_official_image) repository_ = kOfficialImagePrefix;
  repository_ += text;
  if (repository_.size() > kMaxRepositoryLength) return "the repository exceeds the limit of 255 characters";
  return std::nullopt;
}

std::string Reference::tag_and_digest() const {
  std::string text;
  if (!tag_.empty()) text += ":" + tag_;
  if (digest_) text += "@" + digest_->str();
  return text;
}

std::string Reference::unversioned() const { return registry_ + "/" + repository_; }

std::string Reference::str() const { return unversioned() + tag_and_digest(); }

std::string Reference::familiar() const {
  if (registry_ != kDockerHub) return str();

  // "library/a/b" keeps its prefix, because "a/b" would name a different repository.
  std::string_view name = repository_;
  if (std::ranges::count(name, '/') == 1) consume_prefix(name, kOfficialImagePrefix);
  return std::string(name) + tag_and_digest();
}

Reference parse_tag(std::string_view text) {
  Reference reference = Reference::parse(text);
  if (reference.digest()) {
    throw Error(Fault::Input,
                quote(text) + " has a digest, which is computed from an image and cannot be assigned")
        .remedy("write NAME or NAME:TAG");
  }
  return reference;
}

}  // namespace slipway::image

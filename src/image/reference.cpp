#include "image/reference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

constexpr std::string_view kDefaultRegistry = "docker.io";
constexpr std::string_view kOfficial = "library/";
constexpr size_t kLongestTag = 128;
constexpr size_t kLongestRepository = 255;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower_or_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'z'); }
bool is_alphanumeric(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

bool is_tag(std::string_view text) {
  return !text.empty() && text.size() <= kLongestTag && text[0] != '.' && text[0] != '-' &&
         std::ranges::all_of(text,
                             [](char c) { return is_alphanumeric(c) || c == '_' || c == '.' || c == '-'; });
}

// Words of lower-case letters and digits, joined by ".", "_", "__" or any number of "-".
bool is_path_part(std::string_view text) {
  if (text.empty() || !is_lower_or_digit(text.front()) || !is_lower_or_digit(text.back())) return false;
  for (auto at = text.begin(); at != text.end();) {
    const auto start = std::find_if_not(at, text.end(), is_lower_or_digit);
    at = std::find_if(start, text.end(), is_lower_or_digit);
    const std::string_view joint(start, at);
    if (joint != "." && joint != "_" && joint != "__" && joint.find_first_not_of('-') != std::string::npos) {
      return false;
    }
  }
  return true;
}

bool is_host_label(std::string_view text) {
  return !text.empty() && text.front() != '-' && text.back() != '-' &&
         std::ranges::all_of(text, [](char c) { return is_alphanumeric(c) || c == '-'; });
}

bool is_registry(std::string_view text) {
  if (const size_t colon = text.rfind(':'); colon != std::string::npos && !text.ends_with(']')) {
    const std::string_view port = text.substr(colon + 1);
    if (port.empty() || !std::ranges::all_of(port, is_digit)) return false;
    text = text.substr(0, colon);
  }
  if (text.size() > 2 && text.front() == '[' && text.back() == ']') {
    return text.find_first_not_of("0123456789abcdefABCDEF:", 1) == text.size() - 1;
  }
  return !text.empty() && std::ranges::all_of(split(text, '.'), is_host_label);
}

bool looks_like_registry(std::string_view first_part) {
  return first_part == "localhost" || first_part.find_first_of(".:") != std::string::npos ||
         lower(first_part) != first_part;
}

}  // namespace

std::string_view Reference::read(std::string_view text) {
  if (Digest::try_parse("sha256:" + std::string(text))) return "64 hexadecimal digits would read as an id";
  if (const size_t at = text.find('@'); at != std::string::npos) {
    digest_ = Digest::try_parse(text.substr(at + 1));
    if (!digest_) return "a digest is sha256: and 64 lower-case hexadecimal digits";
    text = text.substr(0, at);
  }
  if (const size_t colon = text.find_last_of(":/"); colon != std::string::npos && text[colon] == ':') {
    tag_ = text.substr(colon + 1);
    if (!is_tag(tag_)) return "a tag is 1 to 128 letters, digits, '_', '.' and '-', not starting with . or -";
    text = text.substr(0, colon);
  }
  if (tag_.empty() && !digest_) tag_ = "latest";

  registry_ = kDefaultRegistry;
  if (const size_t slash = text.find('/');
      slash != std::string::npos && looks_like_registry(text.substr(0, slash))) {
    if (!is_registry(text.substr(0, slash))) return "its registry is not HOST or HOST:PORT";
    if (!text.starts_with("index.docker.io/")) registry_ = text.substr(0, slash);
    text.remove_prefix(slash + 1);
  }
  if (text.empty()) return "it names no repository";
  if (lower(text) != text) return "a repository's name must be in lower case";
  if (!std::ranges::all_of(split(text, '/'), is_path_part)) {
    return "a repository's name is letters and digits, joined by '.', '_', '-' or '/'";
  }
  if (registry_ == kDefaultRegistry && text.find('/') == std::string::npos) repository_ = kOfficial;
  repository_ += text;
  return repository_.size() > kLongestRepository ? "it passes the limit of 255 characters" : "";
}

Reference Reference::parse(std::string_view text) {
  Reference reference;
  const std::string_view fault = reference.read(text);
  if (fault.empty()) return reference;
  throw Error(Fault::Input, fmt::format("{} is not an image name: {}", quote(text), fault))
      .remedy("write [REGISTRY/]NAME[:TAG][@DIGEST], such as team/trainer:1.2");
}

std::optional<Reference> Reference::try_parse(std::string_view text) {
  Reference reference;
  if (!reference.read(text).empty()) return std::nullopt;
  return reference;
}

std::string Reference::suffix() const {
  return (tag_.empty() ? "" : ":" + tag_) + (digest_ ? "@" + digest_->str() : "");
}

std::string Reference::unversioned() const { return registry_ + "/" + repository_; }

std::string Reference::str() const { return unversioned() + suffix(); }

std::string Reference::familiar() const {
  if (registry_ != kDefaultRegistry) return str();
  std::string_view name = repository_;
  if (std::ranges::count(name, '/') == 1) consume_prefix(name, kOfficial);
  return std::string(name) + suffix();
}

Reference parse_tag(std::string_view text) {
  Reference reference = Reference::parse(text);
  if (reference.digest()) {
    throw Error(Fault::Input, quote(text) + " has a digest, which follows from an image and cannot be given")
        .remedy("write NAME or NAME:TAG");
  }
  return reference;
}

}  // namespace slipway::image

// Finds the credentials in the URLs of a Dockerfile and its build arguments, and replaces them by
// placeholders.

#include "cluster/url_credentials.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <variant>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"

namespace slipway::cluster {
namespace {

constexpr std::string_view kVariableNameCharacters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// GitHub's password for a URL whose user name is a token.
constexpr std::string_view kDummyPassword = "x-oauth-basic";

// The names in the "$NAME" and "${NAME}" of a text.
std::vector<std::string> variables_in(std::string_view text) {
  std::vector<std::string> names;
  for (size_t dollar = text.find('$'); dollar != std::string_view::npos;
       dollar = text.find('$', dollar + 1)) {
    std::string_view rest = text.substr(dollar + 1);
    consume_prefix(rest, "{");
    const std::string_view name = rest.substr(0, rest.find_first_not_of(kVariableNameCharacters));
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

// Whether the text is exactly "$NAME" or "${NAME}".
bool is_lone_variable(const std::string& text) {
  const std::vector<std::string> names = variables_in(text);
  return names.size() == 1 && (text == "$" + names.front() || text == "${" + names.front() + "}");
}

// A variable, or a command such as $(cat /run/secrets/token), only says where the credential is.
bool holds_credential(const std::string& text) {
  return !text.empty() && text != kDummyPassword && !is_lone_variable(text) && !text.starts_with("$(");
}

// The queries of the URLs that ADD downloads, each with its "?".
std::set<std::string> queries_of_downloads(const plan::Graph& graph) {
  std::set<std::string> queries;
  for (const plan::Stage& stage : graph.stages) {
    for (const plan::Step& step : stage.steps) {
      const auto* copy = std::get_if<plan::Copy>(&step.action);
      if (copy == nullptr) continue;
      for (const plan::Input& input : copy->inputs) {
        if (const auto* download = std::get_if<plan::UrlInput>(&input))
          queries.insert(Url(download->url).query);
      }
    }
  }
  return queries;
}

// The values in each "NAME=value" of a text, without their quotes.
std::vector<TextRange> find_assigned_values(std::string_view text, const std::string& name) {
  std::vector<TextRange> values;
  const std::string assignment = name + "=";
  for (size_t at = text.find(assignment); at != std::string_view::npos; at = text.find(assignment, at + 1)) {
    const bool starts_word = at == 0 || text[at - 1] == ' ' || text[at - 1] == '\t' || text[at - 1] == '\n';
    size_t start = at + assignment.size();
    if (!starts_word || start == text.size()) continue;

    std::string terminators = " \t\r\n;";
    if (text[start] == '"' || text[start] == '\'') {
      terminators = {text[start], '\n'};
      ++start;
    }
    const size_t end = std::min(text.find_first_of(terminators, start), text.size());
    if (end > start) values.push_back({.offset = start, .size = end - start});
  }
  return values;
}

class CredentialMasker {
 public:
  explicit CredentialMasker(const plan::Graph& graph) : download_queries_(queries_of_downloads(graph)) {}

  MaskedBuildText run(const BuildText& original) {
    BuildText text = original;
    text.dockerfile = mask_urls(original.dockerfile);
    for (auto& [name, value] : text.build_args) value = mask_urls(value);

    // Masking a variable's values may add the variables that those values refer to.
    for (size_t i = 0; i < secret_variables_.size(); ++i) {
      const std::string name = secret_variables_[i];
      text.dockerfile = mask_ranges(text.dockerfile, find_assigned_values(text.dockerfile, name));
      const auto argument = original.build_args.find(name);
      if (argument != original.build_args.end() && !argument->second.empty()) {
        text.build_args[name] = placeholder_for(argument->second);
      }
    }
    return {.text = std::move(text), .credentials = credentials_};
  }

 private:
  std::string mask_urls(const std::string& text) {
    std::vector<TextRange> ranges;
    for (const TextRange& url : find_urls(text)) {
      const std::string_view url_text = std::string_view(text).substr(url.offset, url.size);
      const Url parts(url_text);
      // Before an empty or a dummy password, a variable in the place of the user name holds the secret.
      const auto [user, password] = cut(parts.credentials, ':');
      if (password && (password->empty() || password == kDummyPassword)) note_variables(user);

      const bool is_download = parts.query.size() > 1 && download_queries_.contains(parts.query);
      const SecretQuery secret_query = is_download ? SecretQuery::Whole : SecretQuery::ByParameterName;
      for (const TextRange& secret : find_url_secrets(url_text, secret_query)) {
        ranges.push_back({.offset = url.offset + secret.offset, .size = secret.size});
      }
    }
    return mask_ranges(text, ranges);
  }

  // The ranges must be in ascending order. A variable stays in place, and its values are masked instead.
  std::string mask_ranges(const std::string& text, const std::vector<TextRange>& ranges) {
    std::string masked;
    size_t copied = 0;
    for (const TextRange& range : ranges) {
      const std::string secret = text.substr(range.offset, range.size);
      note_variables(secret);
      if (!holds_credential(secret) || range.offset < copied) continue;
      masked += text.substr(copied, range.offset - copied) + placeholder_for(secret);
      copied = range.offset + range.size;
    }
    return masked + text.substr(copied);
  }

  void note_variables(const std::string& secret) {
    for (const std::string& name : variables_in(secret)) {
      if (std::ranges::count(secret_variables_, name) == 0) secret_variables_.push_back(name);
    }
  }

  std::string placeholder_for(const std::string& credential) {
    const auto [entry, is_new] = numbers_.try_emplace(credential, credentials_.size() + 1);
    if (is_new) credentials_.push_back(credential);
    return "withheld-" + std::to_string(entry->second);
  }

  std::set<std::string> download_queries_;
  std::vector<std::string> secret_variables_;
  std::vector<std::string> credentials_;
  std::map<std::string, size_t> numbers_;  // of each credential's placeholder
};

}  // namespace

MaskedBuildText mask_url_credentials(const BuildText& original, const plan::Graph& graph) {
  // A Dockerfile may be in UTF-16, in which no URL would be found.
  BuildText decoded = original;
  decoded.dockerfile = decode_text(original.dockerfile, "Dockerfile");

  MaskedBuildText masked = CredentialMasker(graph).run(decoded);
  if (masked.text.dockerfile == decoded.dockerfile) masked.text.dockerfile = original.dockerfile;
  return masked;
}

}  // namespace slipway::cluster

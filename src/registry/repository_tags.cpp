// Inspects, lists and deletes the tags and manifests of one registry repository, without downloading any
// manifest. Registries that limit the rate of pulls count downloads of manifests, and none of these requests.
//
// The endpoints of the OCI distribution specification that this file uses, relative to /v2/REPOSITORY:
//
//   HEAD, DELETE  /manifests/TAG_OR_DIGEST
//   GET           /tags/list

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "net/address.hpp"
#include "registry/errors.hpp"
#include "registry/repository.hpp"
#include "registry/repository_requests.hpp"

namespace slipway::registry {
namespace {

// A registry may send all its tags as one page. This size allows for about two million tags.
constexpr size_t kMaxTagPageSize = 256 * kMiB;

// A tag that no repository is expected to have.
constexpr const char* kUnusedTag = "slipway-no-such-tag";

// The URL in the header `Link: <URL>; rel="next"`, which a registry sends if a list has more pages.
std::optional<std::string> next_page_url(const net::Response& response) {
  const Cut link = cut(response.header("Link").value_or(""), '<');
  if (!link.after) return std::nullopt;
  const Cut target = cut(*link.after, '>');
  if (target.after.value_or("").find("next") == std::string::npos) return std::nullopt;
  return net::resolve_url(response.url, target.before);
}

}  // namespace

ManifestStatus Repository::manifest_status(const std::string& version, Role role) {
  if (role == Role::Writer) return manifest_status_on(*upstream_, version, push_scope_);

  return pull_from_any_server([&](const std::shared_ptr<Server>& server) {
    const ManifestStatus status = manifest_status_on(*server, version, pull_scope_);
    const bool is_final = server == upstream_ || status.state == ManifestStatus::State::Present;
    if (!is_final) throw Error(Fault::Host, "the mirror lacks " + quote(version));
    return status;
  });
}

ManifestStatus Repository::manifest_status_on(Server& server, const std::string& version,
                                              const std::string& scope) const {
  const auto head = [&](const std::string& wanted) {
    const std::string url = pull_url(server, "/manifests/" + wanted);
    return server.send_once({.method = "HEAD", .url = url, .headers = manifest_request_headers()}, {scope});
  };

  // A registry answers 500 for a manifest that is corrupt on its disk, and no retry helps with that.
  // So after a 500, ask for a tag that does not exist. If the registry answers that with 404, and then fails
  // on the manifest again, the manifest is at fault and not the registry.
  bool is_unreadable = false;
  const auto attempt = [&] {
    net::Response response = head(version);
    if (response.status != kInternalServerError || head(kUnusedTag).status != kNotFound) return response;
    response = head(version);
    is_unreadable = response.status == kInternalServerError;
    if (is_unreadable) response.status = kNotFound;  // ends the retries
    return response;
  };
  net::Response response = server.with_retries(attempt);

  using State = ManifestStatus::State;
  if (is_unreadable) return {.state = State::Unreadable};
  if (response.status == kNotFound) return {.state = State::Absent};
  if (!response.ok()) throw server.error_for(response);
  return {.state = State::Present, .digest = digest_header(response), .size = response.content_length()};
}

std::vector<std::string> Repository::list_tags() {
  std::vector<std::string> tags;
  std::optional<std::string> url = push_url("/tags/list");
  while (url) {
    net::Response response = upstream_->send({.url = *url}, {pull_scope_});
    if (response.status == kNotFound) break;
    if (!response.ok()) throw upstream_->error_for(response);

    const std::string text = response.body->read_all(kMaxTagPageSize, "the list of tags");
    const std::vector<std::string> page = strings_at(parse_json(text, "the list of tags"), "tags");
    // A server that ignores the position in the URL would otherwise be asked forever.
    if (page.empty() || (!tags.empty() && page.back() == tags.back())) break;
    tags.insert(tags.end(), page.begin(), page.end());
    url = next_page_url(response);
  }
  return tags;
}

void Repository::delete_manifest(const std::string& version) {
  // Registries disagree about the name of the permission to delete, so only the push scope is asked for.
  // The registry's 401 challenge names any further scope, which the authenticator then adds.
  const net::Request request{.method = "DELETE", .url = push_url("/manifests/" + version)};
  net::Response response = upstream_->send(request, {push_scope_});
  if (!response.ok() && response.status != kNotFound) throw upstream_->error_for(response);
}

}  // namespace slipway::registry

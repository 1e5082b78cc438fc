#pragma once

// What the source files of Repository share: the headers of requests for manifests, and the order in which a
// pull tries the mirrors and the "upstream" registry that the image name refers to.

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>

#include "image/media_types.hpp"
#include "registry/repository.hpp"
#include "registry/server.hpp"

namespace slipway::registry {

inline net::Headers manifest_request_headers() {
  const std::string media_types = fmt::format("{}, {}, {}, {}", image::kOciIndex, image::kOciManifest,
                                              image::kDockerIndex, image::kDockerManifest);
  return {{"Accept", media_types}};
}

// The digest that the server claims for a manifest, if the server sent that header.
inline std::optional<Digest> digest_header(const net::Response& response) {
  return Digest::try_parse(response.header("Docker-Content-Digest").value_or(""));
}

inline bool is_network_error(const Error& error) {
  return dynamic_cast<const net::NetworkError*>(&error) != nullptr;
}

// Returns the result of `pull(server)` for the first server where `pull` does not throw.
// If every server fails, throws the upstream registry's error with the mirrors' errors appended.
template <class Pull>
auto Repository::pull_from_any_server(const Pull& pull) {
  std::string mirror_errors;
  for (const std::shared_ptr<Server>& mirror : mirrors_) {
    if (mirror->is_down()) continue;
    try {
      return pull(mirror);
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      if (is_network_error(error)) mirror->mark_down();
      mirror_errors += fmt::format(" (from a mirror: {})", error.what());
    }
  }

  try {
    return pull(upstream_);
  } catch (Error& error) {
    // An error with a source location concerns a local file, such as an auth file, and not the mirrors.
    if (mirror_errors.empty() || error.place()) throw;
    // The error is changed in place, so that it keeps its subclass.
    error = Error(error.fault(), error.what() + mirror_errors).remedy(error.remedy());
    throw;
  }
}

}  // namespace slipway::registry

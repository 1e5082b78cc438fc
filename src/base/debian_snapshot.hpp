#pragma once

// The addresses of Debian's snapshot service, which serves Debian's archive as it was at a given time.
// A timestamp is in UTC, and has the form 20250401T000000Z.

#include <string>

namespace slipway {

// Images always name this URL. The site settings can send the requests to another server.
// The URL has no TLS, since a base may lack CA certificates. apt verifies Debian's signatures.
constexpr const char* kSnapshotServiceUrl = "http://snapshot.debian.org/archive/";

inline std::string snapshot_archive_url(const std::string& timestamp) {
  return std::string(kSnapshotServiceUrl) + "debian/" + timestamp;
}

inline std::string snapshot_security_url(const std::string& timestamp) {
  return std::string(kSnapshotServiceUrl) + "debian-security/" + timestamp;
}

}  // namespace slipway

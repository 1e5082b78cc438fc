#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway::site {

// Where Debian and Alpine, Red Hat, and SUSE keep the authorities that the system trusts.
constexpr std::array<std::string_view, 4> kSystemBundles = {"/etc/ssl/certs/ca-certificates.crt",
                                                            "/etc/pki/tls/certs/ca-bundle.crt",
                                                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

// Each certificate of the PEM texts once, and nothing else of them: no comment and no private key.
std::string merge_certificates(const std::vector<std::string_view>& texts);

// The certificates of a PEM file. A file with none, or with a damaged one, is an input error.
std::string read_certificates(const fs::path& file);

// PEM of the system's bundle and of $SSL_CERT_FILE. Empty if the host has neither.
std::string host_certificates();

}  // namespace slipway::site

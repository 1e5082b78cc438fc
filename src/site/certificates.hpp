#pragma once

// CA certificates in PEM form. A "bundle" is a file that holds several certificates in sequence.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway::site {

// Where distributions keep the system's CA bundle. The first existing file is used.
constexpr std::array<std::string_view, 4> kSystemBundles = {
    "/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu and Alpine
    "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat
    "/etc/ssl/ca-bundle.pem",              // SUSE
    "/etc/ssl/cert.pem",
};

// Joins the certificates of several PEM texts into one bundle, without duplicates.
// Everything else in the texts is dropped, including comments and private keys.
std::string merge_certificates(const std::vector<std::string_view>& pem_texts);

// Reads and validates the certificates of a PEM file.
// A missing file, a file without certificates and a damaged certificate are input errors.
std::string read_certificates(const fs::path& file);

// The text of the host's system bundle and of $SSL_CERT_FILE. Empty if the host has neither file.
std::string host_certificates();

}  // namespace slipway::site

#pragma once

// Tells the Dockerfile linter what a URL or a git ref reveals about a source.
// A source is "pinned" if it names one fixed version. The URLs may contain unexpanded variables.

#include <string>

#include "check/report.hpp"

namespace slipway::check {

// Returns "example.org" for "https://user@example.org:443/a" and for "git@example.org:a".
std::string host_of(const std::string& text);
bool is_local_host(const std::string& host);
// The problem of a host that is reached without TLS.
Problem plain_http(const std::string& host, const std::string& word);

// Whether the URL is the address that a well-known tool documents for its own install script.
bool is_official_installer(const std::string& url);

// Guesses from the name alone whether a git ref always means the same commit.
bool is_pinned_ref(const std::string& ref);

// Whether the path of the URL has a version, a date, a commit, or an expansion that may give any of these.
bool names_a_version(const std::string& url);

// If `url` downloads a file from a branch or from the latest release, returns the telltale word, such as
// "main" or "latest". Otherwise returns empty text.
std::string moving_part_of_download(const std::string& url);

}  // namespace slipway::check

// Writes the apt.conf with which mmdebstrap downloads a Debian base image's packages. The file combines the
// host's own apt network settings with the mirrors and CA certificates of the "site", which is the user's
// organisation or cluster.

#include "importer/bootstrap_apt_config.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/url.hpp"
#include "site/apt_config.hpp"

namespace slipway::importer {
namespace {

// The image's sources list has the archive's URLs without credentials, so that no password gets into the
// image. A mirror rule adds the credentials back for the duration of the bootstrap.
std::vector<site::Mirror> with_archive_credentials(std::vector<site::Mirror> mirrors,
                                                   const DebianArchive& archive) {
  for (const std::string& archive_url : {archive.url, archive.security_url}) {
    const std::string private_url = with_trailing_slash(archive_url);
    const Url url(private_url);
    if (url.credentials.empty()) continue;

    const std::string public_url = url.without_credentials();
    const auto applies = [&](const site::Mirror& mirror) { return public_url.starts_with(mirror.from); };
    if (std::ranges::none_of(mirrors, applies)) mirrors.push_back({.from = public_url, .to = private_url});
  }
  return mirrors;
}

// The settings with which the host's apt reaches its sources, as lines of apt.conf.
std::string host_network_settings(const site::Settings& settings) {
  std::vector<std::string> dump_command = {"apt-config", "dump", "--no-empty", "Acquire::ForceIPv4"};

  // The site's proxies arrive through environment variables, which the host's settings would override.
  const bool site_has_proxy = !settings.proxies.http.empty() || !settings.proxies.https.empty();
  if (!site_has_proxy) {
    dump_command.emplace_back("Acquire::http::Proxy");
    dump_command.emplace_back("Acquire::https::Proxy");
  }

  std::string text = run_command({.args = dump_command}).output;
  text += site::host_apt_date_checks();
  text += "Dir::Etc::netrc \"/etc/apt/auth.conf\";\n";
  text += "Dir::Etc::netrcparts \"/etc/apt/auth.conf.d\";\n";
  return text;
}

// Returns the path of the file, or an empty string if there are no CA certificates to write.
std::string write_ca_bundle(const site::Settings& settings, const fs::path& directory) {
  const std::string& certificates = settings.trusted_certificates();
  if (certificates.empty()) return "";

  const fs::path bundle = directory / "ca-bundle.pem";
  write_file(bundle, certificates);
  return bundle.string();
}

}  // namespace

fs::path write_bootstrap_apt_config(const site::Settings& settings, const DebianArchive& archive,
                                    const fs::path& directory) {
  const std::string ca_bundle = write_ca_bundle(settings, directory);
  const std::vector<site::Mirror> mirrors = with_archive_credentials(settings.apt_mirrors, archive);
  const site::AptConfig site_config = site::apt_config(mirrors, ca_bundle, directory.string());
  for (const site::SiteFile& method : site_config.methods) {
    write_file(directory / method.name, method.content, 0700);
  }

  // apt usually downloads as the user _apt, who cannot read the private directory.
  std::string text = host_network_settings(settings) + site_config.text;
  text += "APT::Sandbox::User \"root\";\n";
  text += "Acquire::Retries \"3\";\n";

  fs::path config_file = directory / "apt.conf";
  write_file(config_file, text);
  return config_file;
}

}  // namespace slipway::importer

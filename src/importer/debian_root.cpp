// Builds the root file system of a minimal Debian base image. "Site settings" are the user's configuration of
// the local network's mirrors, proxies and CA certificates.
//
// mmdebstrap installs Debian's essential packages into a new directory, and packs the directory as a tar
// archive. This file writes mmdebstrap's three inputs into a temporary directory, and then runs mmdebstrap:
//
//   - A sources list. The list stays in the image, so it must contain no password.
//   - An apt configuration with the site's settings. The configuration is removed from the image.
//   - A hook script that makes the result resemble Debian's official container images.

#include "importer/debian_root.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <iterator>
#include <string_view>
#include <vector>

#include "base/debian_snapshot.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "importer/bootstrap_apt_config.hpp"
#include "importer/debian_archive.hpp"

namespace slipway::importer {
namespace {

// The keyring has this path both on the host, where it verifies the bootstrap, and in the image, where it
// verifies later runs of apt-get update.
constexpr const char* kDebianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg";

// With this variable, mmdebstrap makes the same archive from the same packages. The time is 2 January 1980,
// which is before the time of any package's file, and which a zip archive can hold in every time zone.
constexpr const char* kFixedBootstrapTime = "SOURCE_DATE_EPOCH=315619200";

// Runs after all packages are installed, with the new root directory as $1. The hook removes the site's apt
// configuration and the host's identity, stops daemons from starting, and keeps apt's caches out of layers.
// The files have the same names as in Debian's official images, because Dockerfiles edit and remove them.
constexpr const char* kCustomizeHook = R"sh(#!/bin/sh
set -e
cd "$1"
rm -f etc/apt/apt.conf.d/99mmdebstrap var/cache/apt/*.bin
mv etc/apt/sources.list.d/*.sources etc/apt/sources.list.d/debian.sources
for file in etc/resolv.conf etc/hostname; do rm -f $file; : >$file; done
printf '#!/bin/sh\n# No daemon starts when its package is installed.\nexit 101\n' >usr/sbin/policy-rc.d
chmod 755 usr/sbin/policy-rc.d
echo 'Acquire::Languages "none";' >etc/apt/apt.conf.d/docker-no-languages
cat >etc/apt/apt.conf.d/docker-clean <<END
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb || true"; };
END
)sh";

// The suite becomes an argument of mmdebstrap and a part of the sources list, so only letters are allowed.
void validate_suite(const std::string& suite) {
  constexpr size_t kMaxSuiteLength = 32;
  const bool has_only_letters = std::ranges::all_of(suite, [](char c) { return c >= 'a' && c <= 'z'; });
  if (has_only_letters && !suite.empty() && suite.size() <= kMaxSuiteLength) return;

  throw Error(Fault::Input, quote(suite) + " is not the name of a Debian suite")
      .remedy("write a code name in lower case, such as bookworm or trixie");
}

void require_bootstrap_packages() {
  require_program("mmdebstrap", "mmdebstrap");
  if (!fs::exists(kDebianKeyring)) {
    throw Error(Fault::Host, fmt::format("Debian's keyring {} is missing", kDebianKeyring))
        .remedy("run apt-get install debian-archive-keyring");
  }
}

// Searches the sources file that the site settings name, or else the host's apt sources.
DebianArchive require_debian_archive(const site::Settings& settings) {
  const std::string remedy =
      "write the line \"deb URL bookworm main\" in a file, and name that file as apt.bootstrap_sources "
      "in the site settings";

  const fs::path& file = settings.bootstrap_sources;
  if (file.empty()) {
    if (const auto archive = find_debian_archive(read_sources_directory("/etc/apt"))) return *archive;
    throw Error(Fault::Host, "no Debian repository is in this host's apt sources").remedy(remedy);
  }

  if (const auto archive = find_debian_archive(read_sources(file))) return *archive;
  throw Error(Fault::Input, "no Debian repository is in " + quote(file.string())).remedy(remedy);
}

DebianArchive snapshot_archive(const std::string& timestamp) {
  std::tm time{};
  const char* end = ::strptime(timestamp.c_str(), "%Y%m%dT%H%M%SZ", &time);
  const bool has_full_length = timestamp.size() == std::string_view("YYYYMMDDThhmmssZ").size();
  if (end == nullptr || *end != '\0' || !has_full_length || timestamp.find(' ') != std::string::npos) {
    throw Error(Fault::Input, quote(timestamp) + " is not the timestamp of a snapshot")
        .remedy("write the suite and the time as in bookworm@20250401T000000Z");
  }
  return {.url = snapshot_archive_url(timestamp),
          .has_updates = true,
          .security_url = snapshot_security_url(timestamp),
          .is_snapshot = true};
}

std::string sources_paragraph(const DebianArchive& archive, const std::string& url,
                              const std::string& suites) {
  std::string text = fmt::format("Types: deb\nURIs: {}\nSuites: {}\nComponents: main\nSigned-By: {}\n",
                                 Url(url).without_credentials(), suites, kDebianKeyring);
  if (archive.is_snapshot) text += "Check-Valid-Until: no\n";
  return text;
}

// The image's sources list, in the deb822 format.
std::string sources_list(const DebianArchive& archive, const std::string& suite) {
  // Debian's unstable suite has no separate suites for updates and security fixes.
  if (suite == "sid" || suite == "unstable") return sources_paragraph(archive, archive.url, suite);

  std::string suites = suite;
  if (archive.has_updates) suites += " " + suite + "-updates";

  std::string text = sources_paragraph(archive, archive.url, suites);
  if (!archive.security_url.empty()) {
    text += "\n" + sources_paragraph(archive, archive.security_url, suite + "-security");
  }
  return text;
}

// The changes to mmdebstrap's environment. As in Command::env, a name without a value removes the variable.
std::vector<std::string> mmdebstrap_environment(const site::Settings& settings, const fs::path& temporary) {
  std::vector<std::string> env = {"APT_CONFIG", "TMPDIR=" + temporary.string(), kFixedBootstrapTime};

  // Replace this process's proxy variables with the site's.
  for (const std::string name : {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"}) {
    env.push_back(name);
    env.push_back(upper(name));
  }
  std::ranges::move(settings.proxies.variables(), std::back_inserter(env));

  // An ordinary user's PATH lacks the sbin directories.
  env.push_back("PATH=" + environment_variable("PATH").value_or("/usr/bin:/bin") + ":/usr/sbin:/sbin");
  // Recent versions of mount(8) prefer the kernel's new mount API, which bypasses the sandbox's emulation of
  // root for an unprivileged user.
  env.emplace_back("LIBMOUNT_FORCE_MOUNT2=always");
  return env;
}

// mmdebstrap either omits /dev, or writes /dev with device nodes that only root could unpack.
// So mmdebstrap is told to omit /dev, and this function appends an empty directory to the archive.
void append_empty_dev_directory(const fs::path& tar_file) {
  const fs::path directory = tar_file.parent_path();
  fs::create_directory(directory / "dev");

  const CommandResult result =
      run_command({.args = {"tar", "--append", "--file", tar_file, "--mode=u=rwx,go=rx,a-s", "--owner=0",
                            "--group=0", "--numeric-owner", "--mtime=@0", "./dev"},
                   .env = {"TAR_OPTIONS"},
                   .directory = directory});
  if (result.status != 0) {
    throw Error(Fault::Host, "cannot add /dev to the bootstrapped root file system: " + result.errors);
  }
}

// The first error that apt or mmdebstrap printed. Both programs start such a line with "E: ".
std::string first_error_line(const CommandResult& result) {
  for (const std::string& line : split(result.errors, '\n')) {
    std::string_view text = line;
    if (consume_prefix(text, "E: ")) return mask_credentials(std::string(text));
  }
  return fmt::format("mmdebstrap ended with status {}", result.status);
}

Error mmdebstrap_error(const std::string& suite, const CommandResult& result) {
  const std::string cause = first_error_line(result);
  const std::string message = fmt::format("cannot bootstrap Debian {}: {}", suite, cause);

  // apt has no separate exit status for an unknown suite, so only apt's message identifies that case.
  const bool is_unknown_suite = cause.find("does not have a Release file") != std::string::npos;
  if (is_unknown_suite) {
    return Error(Fault::Input, message)
        .remedy("check the suite's name, and that the repository has the suite");
  }
  return Error(Fault::Host, message)
      .remedy(
          "check that apt-get update works on this host, and check the site's mirrors, proxies and "
          "CA certificates");
}

}  // namespace

void bootstrap_root(const site::Settings& settings, const std::string& release, const fs::path& tar_file,
                    const OutputCallback& log, const RunAsRoot& run_as_root) {
  const auto [suite, timestamp] = cut(release, '@');
  validate_suite(suite);
  require_bootstrap_packages();
  const DebianArchive archive = timestamp ? snapshot_archive(*timestamp) : require_debian_archive(settings);

  // Work next to the result, since the system's temporary directory may be small or mounted with noexec.
  const TempDir temporary(fs::absolute(tar_file).parent_path());
  const fs::path sources = temporary.path() / "host.sources";
  const fs::path hook = temporary.path() / "finish";
  const fs::path output = temporary.path() / "root.tar";
  write_file(sources, sources_list(archive, suite));
  write_file(hook, kCustomizeHook, 0700);
  const fs::path apt_config = write_bootstrap_apt_config(settings, archive, temporary.path());

  // For root, --mode=unshare only adds a mount namespace, so that no mount outlives a killed mmdebstrap.
  const CommandResult result =
      run_as_root({.args = {"mmdebstrap", "--mode=unshare", "--variant=minbase", "--include=ca-certificates",
                            "--format=tar", "--skip=output/dev", "--dpkgopt=force-unsafe-io",
                            "--aptopt=" + apt_config.string(), "--customize-hook=" + hook.string(), suite,
                            output, sources},
                   .env = mmdebstrap_environment(settings, temporary.path()),
                   .on_output = log,
                   .on_errors = log});
  if (result.status != 0) throw mmdebstrap_error(release, result);

  append_empty_dev_directory(output);
  fs::rename(output, tar_file);
}

}  // namespace slipway::importer

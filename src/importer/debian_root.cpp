#include "importer/debian_root.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "importer/apt_sources.hpp"
#include "site/apt_config.hpp"

namespace slipway::importer {
namespace {

// The same path on the host, where it checks the bootstrap, and in the root, where it checks later updates.
constexpr const char* kKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg";

// Runs last, with the root as $1. Files have the names that they have in Debian's container images, because
// Dockerfiles edit and remove them by name.
constexpr const char* kFinish = R"sh(#!/bin/sh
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

void check_suite(const std::string& suite) {
  constexpr size_t kLongest = 32;
  const bool letters = std::ranges::all_of(suite, [](char c) { return c >= 'a' && c <= 'z'; });
  if (letters && !suite.empty() && suite.size() <= kLongest) return;
  throw Error(Fault::Input, quote(suite) + " is not the name of a Debian suite")
      .remedy("write a code name in lower case, such as bookworm or trixie");
}

void check_host() {
  require_program("mmdebstrap", "mmdebstrap");
  if (!fs::exists(kKeyring)) {
    throw Error(Fault::Host, fmt::format("Debian's keys are not in {}", kKeyring))
        .remedy("install them: apt-get install debian-archive-keyring");
  }
}

DebianArchive find_archive(const site::Settings& settings) {
  const fs::path& file = settings.bootstrap_sources;
  if (auto archive =
          find_debian_archive(file.empty() ? read_sources_directory("/etc/apt") : read_sources(file))) {
    return *archive;
  }
  throw Error(
      file.empty() ? Fault::Host : Fault::Input,
      "no Debian repository is in " + (file.empty() ? "this host's apt sources" : quote(file.string())))
      .remedy(
          "write the line \"deb URL bookworm main\" in a file, and name that file as apt.bootstrap_sources "
          "in the site settings");
}

std::string sources_text(const DebianArchive& archive, const std::string& suite) {
  const auto paragraph = [](const std::string& url, const std::string& suites) {
    return fmt::format("Types: deb\nURIs: {}\nSuites: {}\nComponents: main\nSigned-By: {}\n",
                       Url(url).without_credentials(), suites, kKeyring);
  };
  if (suite == "sid" || suite == "unstable") return paragraph(archive.url, suite);
  std::string text = paragraph(archive.url, archive.has_updates ? suite + " " + suite + "-updates" : suite);
  if (!archive.security_url.empty()) text += "\n" + paragraph(archive.security_url, suite + "-security");
  return text;
}

// A password in the host's sources stays out of the root's: it is put back as a mirror would be.
std::vector<site::Mirror> mirrors_for(const DebianArchive& archive, std::vector<site::Mirror> mirrors) {
  for (const auto& text : {archive.url, archive.security_url}) {
    const Url url(with_final_slash(text));
    const std::string from = url.without_credentials();
    const bool mirrored =
        std::ranges::any_of(mirrors, [&](const site::Mirror& m) { return from.starts_with(m.from); });
    if (!url.credentials.empty() && !mirrored) mirrors.push_back({from, with_final_slash(text)});
  }
  return mirrors;
}

// How the host's own apt gets at its sources. The site's proxies come before the host's.
std::string host_apt_config(const site::Settings& settings) {
  std::vector<std::string> args = {"apt-config", "dump", "--no-empty", "Acquire::ForceIPv4"};
  if (settings.proxies.http.empty() && settings.proxies.https.empty()) {
    args.insert(args.end(), {"Acquire::http::Proxy", "Acquire::https::Proxy"});
  }
  return run_command({.args = args}).output + site::host_apt_date_checks() +
         "Dir::Etc::netrc \"/etc/apt/auth.conf\";\nDir::Etc::netrcparts \"/etc/apt/auth.conf.d\";\n";
}

fs::path write_apt_config(const site::Settings& settings, const DebianArchive& archive,
                          const fs::path& directory) {
  const std::string& trusted = settings.trusted_certificates();
  const std::string bundle = trusted.empty() ? "" : directory / "ca-bundle.pem";
  if (!trusted.empty()) write_file(bundle, trusted);
  const site::AptConfig config =
      site::apt_config(mirrors_for(archive, settings.apt_mirrors), bundle, directory.string());
  for (const auto& method : config.methods) write_file(directory / method.name, method.content, 0700);
  // The directory may hold passwords, so it is closed to apt's own user.
  write_file(directory / "apt.conf", host_apt_config(settings) + config.text +
                                         "APT::Sandbox::User \"root\";\nAcquire::Retries \"3\";\n");
  return directory / "apt.conf";
}

std::vector<std::string> environment(const site::Settings& settings, const fs::path& directory) {
  std::vector<std::string> env = {"APT_CONFIG", "TMPDIR=" + directory.string()};
  for (const std::string name : {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"}) {
    env.insert(env.end(), {name, upper(name)});
  }
  std::ranges::move(settings.proxies.variables(), std::back_inserter(env));
  // An ordinary user's PATH lacks sbin, and newer versions of mount would pass their options past the
  // emulation.
  env.push_back("PATH=" + environment_variable("PATH").value_or("/usr/bin:/bin") + ":/usr/sbin:/sbin");
  env.emplace_back("LIBMOUNT_FORCE_MOUNT2=always");
  return env;
}

// mmdebstrap writes /dev with its device nodes, which only root could unpack, or not at all.
void append_dev_directory(const fs::path& tar) {
  fs::create_directory(tar.parent_path() / "dev");
  const CommandResult result =
      run_command({.args = {"tar", "--append", "--file", tar, "--mode=u=rwx,go=rx,a-s", "--owner=0",
                            "--group=0", "--numeric-owner", "--mtime=@0", "./dev"},
                   .env = {"TAR_OPTIONS"},
                   .directory = tar.parent_path()});
  if (result.status != 0) throw Error(Fault::Host, "cannot finish the bootstrapped root: " + result.errors);
}

Error failure(const std::string& suite, const CommandResult& result) {
  std::string cause = fmt::format("mmdebstrap ended with status {}", result.status);
  for (const auto& line : split(result.errors, '\n')) {
    if (!line.starts_with("E: ")) continue;
    cause = mask_credentials(line.substr(3));
    break;
  }
  cause = fmt::format("cannot bootstrap Debian {}: {}", suite, cause);
  if (cause.find("does not have a Release file") != std::string::npos) {
    return Error(Fault::Input, cause).remedy("check the suite's name, and that the repository carries it");
  }
  return Error(Fault::Host, cause)
      .remedy(
          "check that apt-get update works on this host, and the site's mirrors, proxies and authorities");
}

}  // namespace

void bootstrap_root(const site::Settings& settings, const std::string& suite, const fs::path& tar_file,
                    const std::function<void(std::string_view)>& log,
                    const std::function<CommandResult(const Command&)>& run_as_root) {
  check_suite(suite);
  check_host();
  const DebianArchive archive = find_archive(settings);
  // Beside the result, since the system's temporary directory may be small or forbid programs.
  const TempDir work(fs::absolute(tar_file).parent_path());
  const fs::path sources = work.path() / "host.sources";
  write_file(sources, sources_text(archive, suite));

  const fs::path finish = work.path() / "finish";
  write_file(finish, kFinish, 0700);
  const fs::path tar = work.path() / "root.tar";

  // As root, the mode "unshare" only adds a mount namespace, so that no mount outlives a killed run.
  const CommandResult result =
      run_as_root({.args = {"mmdebstrap", "--mode=unshare", "--variant=minbase", "--include=ca-certificates",
                            "--format=tar", "--skip=output/dev", "--dpkgopt=force-unsafe-io",
                            "--aptopt=" + write_apt_config(settings, archive, work.path()).string(),
                            "--customize-hook=" + finish.string(), suite, tar, sources},
                   .env = environment(settings, work.path()),
                   .on_output = log,
                   .on_errors = log});
  if (result.status != 0) throw failure(suite, result);
  append_dev_directory(tar);
  fs::rename(tar, tar_file);
}

}  // namespace slipway::importer

// The parts of a Debian bootstrap that need neither mmdebstrap nor the network.

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "importer/apt_sources.hpp"
#include "importer/debian_archive.hpp"
#include "importer/debian_root.hpp"

namespace slipway::importer {
namespace {

// The samples of both formats hide the same Debian mirror among other entries.
void expect_sample_mirror(const std::vector<AptSource>& sources) {
  const std::optional<DebianArchive> archive = find_debian_archive(sources);
  ASSERT_TRUE(archive);
  EXPECT_EQ(archive->url, "http://a.test/pub");
  EXPECT_TRUE(archive->has_updates);
  EXPECT_EQ(archive->security_url, "http://b.test/sec");
}

TEST(DebianArchive, IsFoundInTheOneLineFormat) {
  expect_sample_mirror(
      parse_one_line_sources("deb cdrom:[Debian 12]/ bookworm main\n"
                             "# deb http://old.test/debian bookworm main\n"
                             "deb https://vendor.test/apt bookworm main\n"
                             "deb [ arch=amd64 signed-by=/k.gpg ] https://other.test/debian bookworm main\n"
                             "deb-src http://source.test/debian bookworm main\n"
                             "deb\thttp://a.test/pub  bookworm main contrib # comment\n"
                             "deb [arch=amd64] http://a.test/pub/ bookworm-updates main\n"
                             "deb http://b.test/sec bookworm-security main\n"
                             "deb\n"
                             "deb [\n"));
}

TEST(DebianArchive, IsFoundInTheDeb822Format) {
  const std::string disabled =
      "Types: deb\nURIs: http://off.test/debian\nSuites: stable stable-updates\n"
      "Components: main\nEnabled: no\n\n";
  const std::string release_with_crlf =
      "types: deb-src deb\r\n# comment\r\nURIs: http://a.test/pub\r\nSuites: stable\r\n"
      " stable-updates\r\nComponents: main\r\n\r\n";
  const std::string security =
      "Types: deb\nURIs: http://b.test/sec\nSuites: stable-security\nComponents: main\n"
      "Signed-By: /usr/share/keyrings/debian-archive-keyring.pgp";

  expect_sample_mirror(parse_deb822_sources(disabled + release_with_crlf + security));
}

TEST(DebianArchive, IsNotFoundOnUbuntu) {
  EXPECT_FALSE(find_debian_archive(parse_one_line_sources("deb http://a.test/ubuntu noble main universe")));
}

TEST(AptSources, IgnoresBackupFilesAndResolvesMirrorLists) {
  const TempDir apt_directory;
  const fs::path mirror_list = apt_directory.path() / "mirrors";
  const fs::path list_directory = apt_directory.path() / "sources.list.d";
  fs::create_directory(list_directory);
  write_file(mirror_list, "# nearest first\nhttps://a.test/debian\tpriority:1\n");
  write_file(list_directory / "a.list.bak", "deb http://old.test/debian sid main");
  write_file(list_directory / "a.list", "deb mirror+file://" + mirror_list.string() + " sid main");

  const std::vector<AptSource> sources = read_sources_directory(apt_directory.path());

  ASSERT_EQ(sources.size(), 1);
  EXPECT_EQ(sources[0].url, "https://a.test/debian");
}

TEST(Bootstrap, RejectsInvalidSuiteNames) {
  for (const std::string suite : {"", "--help", "../x", "Bookworm", "sid main", "sid\n"}) {
    try {
      bootstrap_root(site::Settings(), suite, "unused.tar", OutputCallback(), RunAsRoot());
      ADD_FAILURE() << "accepted " << suite;
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::Input) << suite;
    }
  }
}

}  // namespace
}  // namespace slipway::importer

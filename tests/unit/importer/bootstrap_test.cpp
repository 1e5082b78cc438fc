#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "importer/apt_sources.hpp"
#include "importer/debian_root.hpp"

namespace slipway::importer {
namespace {

TEST(AptSources, FindsDebianAmongOtherRepositories) {
  const std::vector<std::vector<AptSource>> hosts = {
      parse_one_line_sources("deb cdrom:[Debian 12]/ bookworm main\n"
                             "# deb http://old.test/debian bookworm main\n"
                             "deb https://vendor.test/apt bookworm main\n"
                             "deb [ arch=amd64 signed-by=/k.gpg ] https://other.test/debian bookworm main\n"
                             "deb-src http://source.test/debian bookworm main\n"
                             "deb\thttp://a.test/pub  bookworm main contrib # comment\n"
                             "deb [arch=amd64] http://a.test/pub/ bookworm-updates main\n"
                             "deb http://b.test/sec bookworm-security main\ndeb\ndeb [\n"),
      parse_deb822_sources("Types: deb\nURIs: http://off.test/debian\nSuites: stable stable-updates\n"
                           "Components: main\nEnabled: no\n\n"
                           "types: deb-src deb\r\n# comment\r\nURIs: http://a.test/pub\r\nSuites: stable\r\n"
                           " stable-updates\r\nComponents: main\r\n\r\n"
                           "Types: deb\nURIs: http://b.test/sec\nSuites: stable-security\nComponents: main\n"
                           "Signed-By: /usr/share/keyrings/debian-archive-keyring.pgp")};
  for (const auto& sources : hosts) {
    const DebianArchive archive = find_debian_archive(sources).value_or(DebianArchive());
    EXPECT_EQ(archive.url, "http://a.test/pub");
    EXPECT_TRUE(archive.has_updates);
    EXPECT_EQ(archive.security_url, "http://b.test/sec");
  }
  EXPECT_FALSE(find_debian_archive(parse_one_line_sources("deb http://a.test/ubuntu noble main universe")));
}

TEST(AptSources, ReadsADirectoryAndFollowsAListOfMirrors) {
  const TempDir etc;
  fs::create_directory(etc.path() / "sources.list.d");
  write_file(etc.path() / "mirrors", "# nearest first\nhttps://a.test/debian\tpriority:1\n");
  write_file(etc.path() / "sources.list.d/a.list.bak", "deb http://old.test/debian sid main");
  write_file(etc.path() / "sources.list.d/a.list",
             "deb mirror+file://" + (etc.path() / "mirrors").string() + " sid main");
  const auto sources = read_sources_directory(etc.path());
  ASSERT_EQ(sources.size(), 1);
  EXPECT_EQ(sources[0].url, "https://a.test/debian");
}

TEST(Bootstrap, RefusesWhatIsNoSuite) {
  for (const std::string suite : {"", "--help", "../x", "Bookworm", "sid main", "sid\n"}) {
    try {
      bootstrap_root({}, suite, "unused.tar", {}, {});
      ADD_FAILURE() << "accepted " << suite;
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::Input) << suite;
    }
  }
}

}  // namespace
}  // namespace slipway::importer

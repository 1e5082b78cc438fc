#include "site/settings.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "site/certificates.hpp"

namespace slipway::site {
namespace {

using Strings = std::vector<std::string>;

Settings load(const std::string& text) {
  const TempDir directory;
  write_file(directory.path() / "config.toml", text);
  write_file(directory.path() / "text.pem", "no certificate\n");
  write_file(directory.path() / "damaged.pem",
             "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
  return Settings::load(directory.path() / "config.toml");
}

template <class Action>
Error error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {Fault::Step, "nothing was thrown"};
}

TEST(Settings, ReadsEveryKeyWithByteOrderMarkAndCrlf) {
  const Settings settings = load("\xEF\xBB\xBF" + replace_all(R"(schema = 1
[proxy]
https = "http://me:p%40ss@proxy.test:3128"
no_proxy = ["localhost", ".test"]
[apt.mirrors]
"http://origin.test" = "https://mirror.test/all"
"http://origin.test/debian/" = "https://mirror.test/debian"
[git.mirrors]
"git@origin.test:" = "ssh://git@mirror.test/"
[python]
index = "https://a-token-of-some-length@index.test/simple"
extra_indexes = ["https://me@more.test/simple"]
[conda]
channel_alias = "https://conda.test"
mirrors = { conda-forge = "https://conda.test/forge" }
[registry."Registry.test:5000"]
mirrors = ["https://cache.test"]
plain_http = true
)",
                                                              "\n", "\r\n"));
  EXPECT_EQ(settings.proxies.no_proxy, "localhost,.test");
  EXPECT_EQ(settings.proxies.http, "");
  EXPECT_EQ(settings.apt_mirrors.at(0).to, "https://mirror.test/debian/");
  EXPECT_EQ(settings.apt_mirrors.at(1).from, "http://origin.test/");
  EXPECT_EQ(settings.git_mirrors.at(0).from, "git@origin.test:");
  EXPECT_EQ(settings.conda_mirrors.at("conda-forge"), "https://conda.test/forge");
  EXPECT_TRUE(settings.registries.at("registry.test:5000").plain_http);
  EXPECT_EQ(settings.secrets(), (Strings{"p%40ss", "p@ss", "a-token-of-some-length"}));
}

TEST(Settings, TheCompileCacheIsOnUnlessTurnedOff) {
  EXPECT_TRUE(load("").compile_cache);
  EXPECT_TRUE(load("[build]\ncompile_cache = true").compile_cache);
  EXPECT_FALSE(load("[build]\ncompile_cache = false").compile_cache);
}

TEST(Settings, FaultsHavePlaceCauseAndRemedy) {
  struct Case {
    std::string text;
    int line;
    int column;
    std::string said;
  };
  const std::vector<Case> cases = {
      {"\nca_certificate = []", 2, 1, "did you mean \"ca_certificates\""},
      {"[build]\ncompile-cache = false", 2, 1, "did you mean \"compile_cache\""},
      {"[pyhton]", 1, 2, "did you mean \"python\""},
      {"[python]\nzzz = 1", 2, 1, "index, extra_indexes"},
      {"ca_certificates = \"a.pem\"", 1, 19, "must be a list, not a string"},
      {"ca_certificates = [1.5]", 1, 20, "an item of ca_certificates must be a string"},
      {"ca_certificates = [\"absent.pem\"]", 1, 20, "there is no certificate file"},
      {"ca_certificates = [\"text.pem\"]", 1, 20, "holds no PEM certificate"},
      {"ca_certificates = [\"damaged.pem\"]", 1, 20, "is damaged"},
      {"schema = 2\nnew_key = 1", 1, 10, "schema 2"},
      {"proxy = \"http://proxy.test\"", 1, 9, "must be a table"},
      {"[proxy]\nhttp = \"proxy.test:3128\"", 2, 8, "http://host:port"},
      {"[python]\nindex = \"https://a.test/\\nb\"", 2, 9, "not an http or https URL"},
      {"[apt.mirrors]\n\"origin.test\" = \"https://a.test\"", 2, 1, "not an http or https URL"},
      {"[registry.\"https://a.test\"]", 1, 11, "host of a registry"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.text.substr(0, 80));
    const Error error = error_of([&] { load(test.text); });
    EXPECT_EQ(error.fault(), Fault::Input);
    EXPECT_EQ(error.place().value_or(SourceLocation()).line, test.line);
    EXPECT_EQ(error.place().value_or(SourceLocation()).column, test.column);
    EXPECT_NE(error.remedy(), "");
    EXPECT_NE((error.what() + error.remedy()).find(test.said), std::string::npos) << error.what();
  }
}

TEST(Settings, AFaultyLineIsShownWithoutItsPassword) {
  const Error error = error_of([] { load("[proxy]\nhtp = \"http://me:a/b c@proxy.test\""); });
  EXPECT_EQ(error.place().value_or(SourceLocation()).text, "htp = \"http://********@proxy.test\"");
}

TEST(Certificates, MergingKeepsEachCertificateOnceAndNothingElse) {
  const auto block = [](const std::string& kind, const std::string& body) {
    return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----\n";
  };
  const std::string a = block("CERTIFICATE", "a");
  const std::string b = block("CERTIFICATE", "b");
  EXPECT_EQ(merge_certificates({"# note\n" + a + block("PRIVATE KEY", "k"), a.substr(0, 30) + b + a}), a + b);
}

}  // namespace
}  // namespace slipway::site

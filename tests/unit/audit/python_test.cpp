#include <gtest/gtest.h>

#include "audit/python/metadata.hpp"
#include "audit/python/requirement.hpp"
#include "audit/python/version.hpp"
#include "fake_image.hpp"

namespace slipway::audit {
namespace {

constexpr std::optional<bool> kUnknown;

TEST(PythonVersions, AreOrderedAsInPep440) {
  const Strings ascending{"0.9", "1.0.dev1",       "1.0a1.dev1", "1.0a1", "1.0a2", "1.0b1", "1.0rc1",
                          "1.0", "1.0.post1.dev1", "1.0.post1",  "1.0.1", "1.9",   "1.10",  "1!0.1"};
  for (size_t i = 0; i < ascending.size(); ++i) {
    for (size_t j = 0; j < ascending.size(); ++j) {
      EXPECT_EQ(satisfies_clause(ascending[i], ">=" + ascending[j]), std::optional(i >= j))
          << ascending[i] << " >= " << ascending[j];
    }
  }
}

TEST(PythonVersions, SatisfySpecifiers) {
  const struct {
    const char* version;
    const char* specifier;
    std::optional<bool> expected;
  } cases[] = {
      {"1.0", "", true},
      {"1.0", "==1.0.0", true},
      {"V1.0-ALPHA.1", "==1.0a1", true},
      {"1.0-2", "==1.0.post2", true},
      {"2.5.0+cu124", "==2.5.0", true},
      {"2.5.0+cu124", "==2.5.0+cpu", false},
      {"2.5.0+cu124", ">2.5.0", false},
      {"2.5.0a0+git", ">=2.5", false},
      {"1.4.9", "==1.4.*", true},
      {"1.40", "==1.4.*", false},
      {"1.4.9", ">=1, !=1.4.*", false},
      {"1.9", "~=1.4", true},
      {"1.5", "~=1.4.2", false},
      {"2.0rc1", "<2.0", false},
      {"2.0rc1", "<2.0rc2", true},
      {"2.0.post1", ">2.0", false},
      {"2.0.post2", ">2.0.post1", true},
      {"2.0", "<=2", true},
      {"Nightly", "===nightly", true},
      {"nightly", ">=1", kUnknown},
      {"1.0", "=>1", kUnknown},
  };
  for (const auto& [version, specifier, expected] : cases) {
    EXPECT_EQ(satisfies_specifier(version, specifier), expected) << version << " " << specifier;
  }
}

TEST(PythonRequirements, AreSplitIntoNameExtrasSpecifierAndMarker) {
  const auto parts = [](const char* text) {
    const Requirement requirement = Requirement::parse(text);
    return Strings{requirement.name, join(requirement.extras, ","), requirement.specifier,
                   requirement.marker};
  };
  EXPECT_EQ(parts("Flash_Attn"), (Strings{"flash-attn", "", "", ""}));
  EXPECT_EQ(parts("torch (>= 2.5, <3)"), (Strings{"torch", "", ">=2.5,<3", ""}));
  EXPECT_EQ(parts("jax[CUDA_12, tpu]==1;extra=='a'"), (Strings{"jax", "cuda-12,tpu", "==1", "extra=='a'"}));
  EXPECT_EQ(parts("a @ file:///a;b.whl ;os_name=='nt'"), (Strings{"a", "", "", "os_name=='nt'"}));
  EXPECT_EQ(parts("a ((1))"), (Strings{"", "", "", ""}));
}

TEST(PythonMarkers, AreEvaluated) {
  const MarkerVariables variables{{"os_name", "posix"}, {"python_version", "3.12"}, {"extra", "a-b"}};
  const struct {
    std::string marker;
    std::optional<bool> expected;
  } cases[] = {
      {" ", true},
      {"python_version > '3.9'", true},
      {R"("3.13" <= python_version)", false},
      {"extra == 'A_B'", true},
      {"os_name != 'nt' and extra == 'c'", false},
      {"os_name == 'posix' or extra == 'c' and extra == 'd'", true},
      {"(os_name == 'posix' or extra == 'c') and extra == 'd'", false},
      {"os_name in 'nt posix'", true},
      {"'six' not in os_name", false},
      {"os_name == 'posix' or platform_release == '6'", kUnknown},
      {"os_name < 'z'", kUnknown},
      {"(os_name == 'posix'", kUnknown},
      {"os_name == 'posix' trailing", kUnknown},
      {std::string(100, '(') + "os_name == 'posix'" + std::string(100, ')'), kUnknown},
  };
  for (const auto& [marker, expected] : cases) {
    EXPECT_EQ(evaluate_marker(marker, variables), expected) << marker;
  }
}

TEST(PythonMetadata, IsParsed) {
  const Package package = parse_python_metadata(
      "Metadata-Version: 2.4\r\nName: Foo.Bar\r\nVersion: 1.0\r\nLicense-Expression: MIT\r\n"
      "Requires-Dist: a>=1\r\nName: other\r\nRequires-Dist: b");
  EXPECT_EQ((Strings{package.name, package.version, package.license}), (Strings{"foo-bar", "1.0", "MIT"}));
  EXPECT_EQ(package.requirements, (Strings{"a>=1", "b"}));

  EXPECT_EQ(parse_requires_txt("a\nb>1\n\n[test]\nc\n"), (Strings{"a", "b>1"}));
  EXPECT_EQ(parse_requires_txt("[test]\nc\n"), Strings{});
  EXPECT_EQ(parse_record_line(R"("a,""b.py",sha256=x,1)").value().path, R"(a,"b.py)");
  EXPECT_FALSE(parse_record_line("a.py,1").has_value());
}

TEST(Packages, OwnTheFilesThatTheyList) {
  FakeImage image;
  image.symlink("/lib", "usr/lib");
  image.text_file("/usr/lib/libz.so", "12345");
  image.text_file("/var/lib/dpkg/info/zlib:amd64.list", "/.\n/lib/libz.so\n");
  image.text_file("/var/lib/dpkg/status",
                  "Package: gone\nStatus: deinstall ok config-files\n\n"
                  "Package: zlib\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1:1.3\n");
  image.distribution("cv", "1", {}, "cv2/same.py,sha256=a,1\ncv2/a.py,sha256=a,1\n../../../bin/cv,,\n");
  image.distribution("cv_headless", "2", {}, "cv2/same.py,sha256=a,1\ncv2/a.py,sha256=b,1\n");
  image.text_file(kSite + "pip/_vendor/vendored-1.dist-info/METADATA", "Name: vendored\n");
  image.text_file(kSite + "dev.egg-link", "/src");
  image.text_file("/src/dev.egg-info/PKG-INFO", "Name: dev\nVersion: 3\n\nRequires-Dist: not a header\n");
  const Packages packages(image.finish());

  Strings installed;
  for (const Package& package : packages.installed()) {
    installed.push_back(package.name + " " + package.version);
  }
  ASSERT_EQ(installed, (Strings{"zlib 1:1.3", "cv 1", "cv-headless 2", "dev 3"}));
  EXPECT_EQ(packages.installed_with_sizes().front().size, 5U);
  EXPECT_EQ(packages.installed().back().requirements, Strings{});
  ASSERT_EQ(packages.file_conflicts().size(), 1U);
  EXPECT_EQ(packages.file_conflicts().begin()->second, kSite + "cv2/a.py");

  EXPECT_EQ(packages.name_for(RootPath("/usr/lib/libz.so")), "zlib");
  EXPECT_EQ(packages.name_for(RootPath("/venv/bin/cv")), "cv");
  EXPECT_EQ(packages.name_for(RootPath(kSite + "cv2/a.py")), "cv-headless");
  EXPECT_EQ(packages.name_for(RootPath(kSite + "No_Owner.libs/a.so")), "no-owner");
  EXPECT_EQ(packages.name_for(RootPath("/opt/gemm_sm90a.cubin")), "gemm");
}

TEST(Packages, SkipListedPathsWithANulByte) {
  const std::string nul(1, '\0');
  FakeImage image;
  image.text_file("/var/lib/dpkg/info/zlib.list", "/usr/a" + nul + "b\n/usr/libz.so\n");
  image.text_file("/var/lib/dpkg/status",
                  "Package: zlib\nStatus: install ok installed\nArchitecture: amd" + nul + "64\n");
  image.distribution("cv", "1", {}, "a" + nul + "b.py,,\ncv2/a.py,,\n");
  const Packages packages(image.finish());

  EXPECT_EQ(packages.name_for(RootPath("/usr/libz.so")), "zlib");
  EXPECT_EQ(packages.name_for(RootPath(kSite + "cv2/a.py")), "cv");
  EXPECT_EQ(packages.owner(RootPath("/usr/a")), nullptr);
}

}  // namespace
}  // namespace slipway::audit

#include "dockerfile/patterns.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "dockerfile/file_mode.hpp"
#include "support.hpp"

namespace slipway::dockerfile {
namespace {

TEST(PathFilter, ExcludesAsDockerDoes) {
  struct Case {
    std::string ignore_file;
    std::string excluded_paths;  // separated by spaces
    std::string kept_paths;
  };
  const std::vector<Case> cases{
      {"a", "a a/b a/b/c", "ab b/a"},
      {"/a/\n./b//c\nd/../e", "a/x b/c e", "b d"},
      {"*.md", "a.md a.md/b .md", "a/b.md amd"},
      {"*/t?p", "a/tmp a/tép/x", "tmp a/b/tmp a/t/p"},
      {"**/*.o", "a.o a/b/c.o", "a.os"},
      {"**/x", "x a/x a/b/x/y", "ax a/bx"},
      {"a/**/b", "a/b a/x/y/b", "ab a/xb"},
      {"a/**", "a/b a/b/c", "a"},
      {"**.txt", "a.txt a/b.txt", "a.txts"},
      {"**", "a a/b", ""},
      {"[a-c]x\n[^a]y\n\\*", "bx by *", "dx ay z"},
      {"a+(b)|$", "a+(b)|$", "aab"},
      {"*\n!src\nsrc/*.o", "a src/a.o", "src src/a.c"},
      {"*.md\n! /README*.md\nREADME-x.md", "a.md README-x.md", "README.md"},
      {"\xef\xbb\xbf"
       "a\r\n#b\r\n\r\n  c  \r\n #d",
       "a c #d", "#b b"},
      {".\n/\n../a", "", "a"},
  };
  for (const Case& test : cases) {
    const PathFilter filter = PathFilter::parse_ignore_file(test.ignore_file, ".dockerignore");
    for (const std::string& path : split(test.excluded_paths, ' ')) {
      EXPECT_TRUE(filter.excludes(path)) << test.ignore_file << ": " << path;
    }
    for (const std::string& path : split(test.kept_paths, ' ')) {
      EXPECT_FALSE(filter.excludes(path)) << test.ignore_file << ": " << path;
    }
  }
  EXPECT_TRUE(PathFilter::parse_ignore_file("# none\n", "f").empty());
  EXPECT_FALSE(PathFilter().excludes("a"));
  EXPECT_TRUE(PathFilter::parse_ignore_file(std::string("\xff\xfe\xe9\0", 4), "f").excludes("é"));
}

TEST(PathFilter, TellsWhereAWalkMayStop) {
  const PathFilter filter({"*", "!a/b/*.c", "!d/**/e", "d/x"});
  for (const char* directory : {"", "a", "a/b", "a/b/x.c", "d", "d/y/z"}) {
    EXPECT_TRUE(filter.may_include_below(directory)) << directory;
  }
  for (const char* directory : {"b", "ab", "a/c", "a/b/c", "d/x"}) {
    EXPECT_FALSE(filter.may_include_below(directory)) << directory;
  }
}

TEST(PathFilter, DoesNotBacktrack) {
  EXPECT_FALSE(PathFilter({repeat("**/a/", 60) + "[b]"}).excludes(repeat("a/", 200) + "a"));
  EXPECT_FALSE(match_name(repeat("*a", 60) + "[b]", repeat("a", 250)));
}

TEST(PathFilter, RefusesMalformedPatterns) {
  for (const std::string pattern : {"[", "a[]", "[a-]", "[-a]", "[^", "a\\", "!"}) {
    EXPECT_TRUE(
        input_error_of([&] { PathFilter::parse_ignore_file("a\n" + pattern, "f"); }).starts_with("2:"))
        << pattern;
  }
  EXPECT_THROW(match_name("a[", "b"), Error);
}

TEST(Wildcards, MatchOneName) {
  EXPECT_TRUE(match_name("a**[[]?", "abc[é"));
  EXPECT_TRUE(match_name("*", ".hidden"));
  EXPECT_FALSE(match_name("a\\*", "ab"));
  EXPECT_TRUE(has_wildcards("a/b?"));
  EXPECT_FALSE(has_wildcards("a\\*"));
}

TEST(FileMode, AppliesOctalAndSymbolicModes) {
  struct Case {
    const char* text;
    uint16_t before;
    bool is_directory;
    uint16_t after;
  };
  for (const Case& c : std::vector<Case>{{"4755", 0644, false, 04755},
                                         {"0", 07777, true, 0},
                                         {"+x", 0644, false, 0755},
                                         {"=w", 0644, false, 0222},
                                         {"a=rX,u+ws,+t", 0644, false, 05644},
                                         {"a=rX", 0700, false, 0555},
                                         {"a=rX", 0600, true, 0555},
                                         {"u+x,g+X", 0644, false, 0744},
                                         {"go=u,o-w", 0644, false, 0664},
                                         {"o+t,o+s", 0644, false, 0644},
                                         {"u-w+x,go=", 0644, false, 0500}}) {
    EXPECT_EQ(FileMode::parse(c.text).apply(c.before, c.is_directory), c.after) << c.text;
  }
  for (const char* text : {"", "10000", "789", "-1", "u", "u+q", "u+x,", "0x1"}) {
    EXPECT_THROW(FileMode::parse(text), Error) << text;
  }
}

}  // namespace
}  // namespace slipway::dockerfile

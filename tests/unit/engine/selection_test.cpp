#include "engine/inputs/selection.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "trees.hpp"

namespace slipway::engine {
namespace {

const Entries kContext{"README=readme", "docs/a.md", "escape>../../README", "link>src",    "dangling>gone",
                       "src/a.c",       "src/a.h",   "src/alias>a.c",       "src/lib/b.c", "src/lib/keep.h",
                       "star*=literal"};

// Lists each match by its name, with the entries of a matched directory below that name.
Entries selected(const FileRequest& request) {
  TreeSource source(make_tree(kContext));
  Entries entries;
  for (const SelectedFile& file : select(source, request)) {
    if (file.node->children.empty()) entries.push_back(file.name + suffix_of(*file.node));
    for (const std::string& entry : list_tree(file.node)) entries.push_back(file.name + "/" + entry);
  }
  return entries;
}

TEST(Selection, FindsTheRequestedFiles) {
  struct Case {
    FileRequest request;
    Entries expected;
  };
  const std::vector<Case> cases{
      // Paths and wildcards
      {{.pattern = "src/lib"}, {"lib/b.c", "lib/keep.h"}},
      {{.pattern = "../README"}, {"README=readme"}},
      {{.pattern = "src/a.?"}, {"a.c", "a.h"}},
      {{.pattern = "src/*/*.[ch]"}, {"b.c", "keep.h"}},
      {{.pattern = "src/*.rs"}, {}},
      {{.pattern = "star*", .wildcards = false}, {"star*=literal"}},
      // A symlink is followed if it is the match or comes before the first wildcard, and stays in the source.
      {{.pattern = "escape"}, {"escape=readme"}},
      {{.pattern = "link/*.c"}, {"a.c"}},
      {{.pattern = "src/al*"}, {"alias"}},
      {{.pattern = "*/a.c"}, {"a.c"}},
      // --exclude
      {{.pattern = "src", .excludes = {"a.*", "lib"}}, {"src/alias>a.c"}},
      {{.pattern = "src", .excludes = {"*", "!lib/keep.h"}}, {"src/lib/keep.h"}},
      {{.pattern = "src/*.c", .excludes = {"*.c"}}, {"a.c"}},
      // --parents
      {{.pattern = "src/lib/b.c", .parents = true}, {"/src/lib/b.c"}},
      {{.pattern = "**/*.c", .parents = true}, {"/src/a.c", "/src/lib/b.c"}},
      {{.pattern = "link/./lib/*.c", .parents = true}, {"src/lib/b.c"}},
      {{.pattern = "src/./lib", .parents = true, .excludes = {"**/*.h"}}, {"src/lib/b.c"}},
      {{.pattern = "*.rs", .parents = true}, {"/"}},
  };
  for (const Case& test : cases) EXPECT_EQ(selected(test.request), test.expected) << test.request.pattern;
}

TEST(Selection, ReportsAMissingPath) {
  struct Case {
    FileRequest request;
    std::string message;
  };
  const std::vector<Case> cases{
      {{.pattern = "absent"}, R"("/absent" is not found)"},
      {{.pattern = "absent/*.c"}, R"("/absent" is not found)"},
      {{.pattern = "README/*"}, R"("/README/*" is not found)"},
      {{.pattern = "src/*.c", .wildcards = false}, R"("/src/*.c" is not found)"},
      {{.pattern = "src/./absent", .parents = true}, R"("/src/absent" is not found)"},
      {{.pattern = "dangling"}, R"("/dangling" is not found (the path leads to "/gone"))"},
  };
  for (const Case& test : cases) {
    try {
      selected(test.request);
      ADD_FAILURE() << test.request.pattern << " was found";
    } catch (const Error& error) {
      EXPECT_EQ(error.what(), test.message);
    }
  }
}

TEST(Selection, DigestCoversNamesAndContentButNotTimes) {
  const auto digest = [](const std::string& name, const image::NodePtr& tree) {
    return digest_of(std::vector<SelectedFile>{{name, tree}}).hex();
  };
  const std::string original = digest("src", make_tree({"a=1"}));
  EXPECT_EQ(digest("src", make_tree({"a=1"}, /*mtime=*/99)), original);
  EXPECT_NE(digest("src", make_tree({"a=2"})), original);
  EXPECT_NE(digest("lib", make_tree({"a=1"})), original);
}

}  // namespace
}  // namespace slipway::engine

#include "compiles/renaming.hpp"

#include <gtest/gtest.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "compiles/object_file.hpp"

namespace slipway::compiles {
namespace {

RandomNames names_in(const std::string& directory) {
  return RandomNames(Command{.tool = Tool::Gcc, .directory = directory});
}

Renaming renaming_of(const std::string& earlier, const std::string& present) {
  return {names_in(earlier).list(), names_in(present).list()};
}

std::string object_of(const std::string& source, const std::string& flag = "-O2") {
  const TempDir directory;
  write_file(directory.path() / "a.c", source);
  const CommandResult result =
      run_command({.args = {"cc", "-c", flag, "a.c"}, .directory = directory.path()});
  EXPECT_EQ(result.status, 0) << result.errors;
  return read_file(directory.path() / "a.o");
}

constexpr const char* kEarlier = "/tmp/pip-req-build-k3v9x_2a";
constexpr const char* kPresent = "/tmp/pip-req-build-70qwmzpe";

TEST(RandomNames, TwoRunsOfABuildToolHideToTheSameText) {
  const std::pair<std::string, std::string> runs[] = {
      {kEarlier, kPresent},
      {"/tmp/pip-install-aaaaaaaa/x_0123456789abcdef0123456789abcdef",
       "/tmp/pip-install-bbbbbbbb/x_ffff456789abcdef0123456789abcdef"},
      {"/c/uv/builds-v0/.tmpAb12Cd/lib", "/c/uv/builds-v0/.tmpZz99Yy/lib"},
      {"/c/uv/sdists-v9/pypi/x/1.0/Ab12Cd-_Ab12Cd-_Ab12C/src",
       "/c/uv/sdists-v9/pypi/x/1.0/Zz12Cd-_Ab12Cd-_Ab12z/src"},
      {"/o/sandbox/processwrapper-sandbox/7/execroot/w", "/o/sandbox/processwrapper-sandbox/1234/execroot/w"},
      {"/tmp/tmpa1b2c3d4.build-temp", "/tmp/tmpzzzzzzzz.build-temp"}};
  for (const auto& [first, second] : runs) {
    const std::string hidden = names_in(first).hide(first);
    EXPECT_EQ(hidden, names_in(second).hide(second));
    EXPECT_EQ(names_in(second).reveal(hidden), second);
  }
  EXPECT_TRUE(names_in("/tmp/build-1/src").list().empty());
}

TEST(RandomNames, TheLongestReplacementWinsAndNoResultIsReplacedAgain) {
  EXPECT_EQ(replace_each("ab abc b", {{"ab", "b"}, {"abc", "x"}, {"b", "ab"}}), "b x ab");
}

TEST(Renaming, AWholeStringGivesTheObjectOfThePresentDirectory) {
  const auto source = [](const std::string& directory) {
    return "const char* f = \"" + directory + "/a.c\";";
  };
  std::string object = object_of(source(kEarlier));
  ASSERT_TRUE(renaming_of(kEarlier, kPresent).apply_to_output("a.o", object));
  EXPECT_EQ(object, object_of(source(kPresent)));
}

TEST(Renaming, ANameInPiecesOrInAnEncodedFormIsRefused) {
  const Renaming renaming = renaming_of(kEarlier, kPresent);
  std::string pieces = object_of(R"(const char *a = "/tmp/pip-req-build-k3v9", *b = "x_2a";)");
  EXPECT_FALSE(renaming.apply_to_output("a.o", pieces));
  std::string optimised_later = object_of("int a;", "-flto");
  EXPECT_FALSE(renaming.apply_to_output("a.o", optimised_later));
  std::string assembly = ".quad 8101820099227317295";
  EXPECT_FALSE(renaming.apply_to_output("a.s", assembly));
}

TEST(ObjectFile, RenamingASymbolLeavesASymbolThatSharesItsEnd) {
  std::string object = object_of("int unit_abc, abc;");
  rename_symbols(
      object, [](std::string_view name) { return name == "unit_abc" ? "unit_longer" : std::string(name); });

  const TempDir directory;
  write_file(directory.path() / "a.o", object);
  EXPECT_EQ(run_command({.args = {"nm", "--format=just-symbols", directory.path() / "a.o"}}).output,
            "abc\nunit_longer\n");
}

TEST(ObjectFile, ATruncatedFileIsNoObject) {
  const std::string object = object_of("int a;");
  EXPECT_TRUE(sections_of(object));
  for (size_t size = 0; size < object.size(); ++size)
    EXPECT_FALSE(sections_of(object.substr(0, size))) << size;
}

}  // namespace
}  // namespace slipway::compiles

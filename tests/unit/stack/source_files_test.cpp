// What locking finds in a component's source: native code, and the headers of PKG-INFO.

#include "stack/lock/source_files.hpp"

#include <gtest/gtest.h>

#include "base/process.hpp"
#include "stack/lock/project.hpp"
#include "support.hpp"

namespace slipway::stack {
namespace {

const std::string kDynamicPyproject = "[project]\nname = 'lib'\ndynamic = ['dependencies']\n";

Project project_in(const SourceFiles& files) {
  return read_project({.name = "lib"}, files, ProjectDepth::Full);
}

TEST(SourceFiles, NativeCodeIsFoundBehindManyPaths) {
  const StackDirectory directory;
  const fs::path source = directory.write("lib/pyproject.toml", kDynamicPyproject).parent_path();

  // In any order of listing, one of the two directories comes after all the files of the other.
  for (const char* name : {"a", "b"}) {
    const fs::path module = directory.write(std::string("lib/") + name + "/deep/module.py", "");
    for (int i = 0; i < 20'001; ++i) fs::create_hard_link(module, module.parent_path() / std::to_string(i));
  }
  EXPECT_TRUE(project_in(files_of_directory(source)).pure);
  for (const char* name : {"a", "b"}) {
    const fs::path kernel = directory.write(std::string("lib/") + name + "/deep/kernel.cu", "");
    EXPECT_FALSE(project_in(files_of_directory(source)).pure) << name;
    fs::remove(kernel);
  }
}

TEST(SourceFiles, NativeCodeIsFoundInAPatch) {
  const StackDirectory directory;
  const fs::path source = directory.write("lib/pyproject.toml", kDynamicPyproject).parent_path();
  const Patch patch{.name = "add.patch",
                    .text = "--- /dev/null\n+++ b/kernel.cu\t2026\n@@ -0,0 +1 @@\n+//\n"};
  EXPECT_FALSE(project_in(with_patches(files_of_directory(source), {patch}, source)).pure);
}

TEST(SourceFiles, HeadersOfPkgInfoEndAtTheEmptyLine) {
  const std::string text =
      "Name: lib\nVersion: 2\nLicense: long\n        \n        Version: 3\nrequires-dist:six;\n os_name\n\n"
      "Name: other\nRequires-Dist: example\n";
  for (const char* line_ending : {"\n", "\r\n"}) {
    const StackDirectory directory;
    directory.write("lib/PKG-INFO", replace_all(text, "\n", line_ending));
    const fs::path source = directory.write("lib/pyproject.toml", kDynamicPyproject).parent_path();

    const Project project = project_in(files_of_directory(source));
    EXPECT_EQ(project.name + " " + project.version, "lib 2");
    EXPECT_EQ(project.run_requires, Strings{"six; os_name"});
  }
}

TEST(SourceFiles, ALargeFileInATarArchiveIsReadWhole) {
  const StackDirectory directory;
  const std::string text(2 * kMiB, 'x');
  directory.write("lib/empty", "");
  const fs::path top = directory.write("lib/PKG-INFO", text).parent_path().parent_path();
  ASSERT_EQ(run_command({.args = {"tar", "czf", "lib.tar.gz", "lib"}, .directory = top}).status, 0);

  const SourceFiles files = files_of_archive(top / "lib.tar.gz");
  EXPECT_TRUE(files.read("PKG-INFO") == text);
  EXPECT_EQ(files.read("empty"), "");
}

}  // namespace
}  // namespace slipway::stack

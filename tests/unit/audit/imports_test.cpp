#include "audit/python/imports.hpp"

#include <gtest/gtest.h>

namespace slipway::audit {
namespace {

std::string required_by(std::string_view source) { return scan_python(source).required_imports; }

TEST(Imports, ReadEveryFormOfTheStatement) {
  EXPECT_EQ(
      required_by(
          "import a.b as c, d\nfrom ..e import (f as g,  # import h\n i,)\nfrom . import *; import \\\n j"),
      "a.b\nd\n..e f i \n. \nj\n");
  EXPECT_EQ(required_by("\xEF\xBB\xBFimport a\r\nclass B: import c\r\n"), "a\nc\n");

  const std::vector<PythonImport> imports = parse_imports("..e.f g h\n");
  ASSERT_EQ(imports.size(), 1);
  EXPECT_EQ(imports[0].level, 2);
  EXPECT_EQ(imports[0].module, "e.f");
  EXPECT_EQ(imports[0].names, (std::vector<std::string>{"g", "h"}));
}

TEST(Imports, SkipStringsAndComments) {
  EXPECT_EQ(
      required_by("'''\nimport a\n\\'''\nimport b\n\\\\'''\nx = '#(' \"\\\"(\"\n# import c (\nimport d"),
      "d\n");
}

TEST(Imports, AreOptionalUnlessTheySurelyRunAndMustSucceed) {
  for (const char* source : {
           "if x:\n  import a\n",
           "if x:\n  pass\nelse:\n  import a\n",
           "if x:\n  pass\nelif y:\n  pass\nelse:\n  import a\n",
           "try: import a\nexcept ImportError: pass\n",
           "try:\n  import a\nexcept ImportError:\n  if x:\n    raise\n",
           "with suppress(ImportError):\n  import a\n",
           "def f():\n  import a\n",
           "def f():\n  if x:\n    return\n  import a\nf()\n",
           "def f():\n  import a\ntry:\n  f()\nexcept:\n  pass\n",
       }) {
    const PythonCode code = scan_python(source);
    EXPECT_EQ(code.required_imports, "") << source;
    EXPECT_EQ(code.optional_imports, "a\n") << source;
  }
  for (const char* source : {
           "if TYPE_CHECKING:\n  import b\nelse:\n  import a\n",
           "try:\n  import a\nexcept ImportError:\n  raise\nfinally:\n  pass\n",
           "def g():\n  import a\n  g()\ndef f():\n  g()\nx = f()\n",
       }) {
    EXPECT_EQ(required_by(source), "a\n") << source;
  }
}

TEST(Imports, KnowTheMainProgramAndCtypes) {
  const PythonCode code = scan_python(
      "c = ctypes.CDLL('libc.so.6', mode=1)\nCDLL(name)\nload_library('own')\ndef main():\n  import a\nif "
      "__name__ == "
      "'__main__':\n  main()\n");
  EXPECT_EQ(code.required_imports, "");
  EXPECT_EQ(code.main_imports, "a\n");
  EXPECT_EQ(code.opened_libraries, std::vector<std::string>{"libc.so.6"});
}

TEST(Imports, SurviveEveryPrefixOfAFile) {
  const std::string source =
      "try:\n  from . import (a,\n b)\nexcept: '''x\\'''' \\\r\nif 'y': import\nfrom\ndef(";
  for (size_t size = 0; size <= source.size(); ++size) {
    EXPECT_LE(parse_imports(required_by(source.substr(0, size))).size(), 2) << size;
  }
}

}  // namespace
}  // namespace slipway::audit

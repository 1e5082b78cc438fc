// The lock file, and the decisions of locking that need neither Python nor a network.

#include <gtest/gtest.h>

#include "stack/lock/complete.hpp"
#include "stack/lock/lock_file.hpp"
#include "stack/lock/locker.hpp"
#include "stack/lock/project.hpp"
#include "stack/lock/relevance.hpp"
#include "stack/python/environments.hpp"
#include "support.hpp"

namespace slipway::stack {
namespace {

// This text has every key that a lock can have.
const std::string kLockText = R"(# Written by slipway lock. Keep it in version control, and do not edit it.
schema = 1
kit = "0123"
recorded_only = ["system packages", "a bootstrapped base", "local sources", "what a build downloads itself"]

[bases."vendor/base:1"]
digest = "sha256:ab"
user = "1001"
cuda = "13.0"
rocm = "6.3"
glibc = "2.36"

[downloads]
"https://files.test/key" = "cd"

[components."kernels"]
source = "git https://git.test/kernels at v1"
commit = "c0ffee"
tag = "v1"
version = "1"
sha256 = "ef"
patches."fix.patch" = "12"
inputs = "34"
kind = "python"
name = "kernels"
pure = true
build_requires = ["ninja"]
run_requires = ["numpy ; os_name == \"posix\""]
late_requires = ["six"]

[python."image"]
inputs = "56"
files = ["requirements.txt"]
unparsed_inputs = "78"
wanted_of_base = ["torch"]
packages = [
  { name = "numpy", version = "2.1.0", sha256 = ["aa", "bb"] },
  { name = "tool", url = "https://git.test/tool", commit = "beef", folder = "python", source = true },
]
in_base."torch" = "2.5.0"

[conda."python"]
inputs = "python=3.12 on glibc 2.36"
packages = [
  { name = "python", version = "3.12.8", build = "h1_0", sha256 = ["cc"] },
]

[recipes."kernels"]
"recipe.toml" = """
build = \"make \\
\u0009all\"
"""
)";

LockFile parse_lock_file(const std::string& text) {
  return LockFile::read(StackDirectory().write("stack.lock", text));
}

Lock parse_lock(const std::string& text) { return parse_lock_file(text).parts.begin()->second; }

TEST(LockFile, IsWrittenBackByteForByte) {
  const Lock lock = parse_lock(kLockText);
  EXPECT_EQ(parse_lock_file(kLockText).text(), kLockText);
  EXPECT_EQ(lock.recipes.at("kernels").at("recipe.toml"), "build = \"make \\\n\tall\"\n");

  const Environment& image = lock.python.at("image");
  EXPECT_EQ(image.find("numpy")->requirement(), "numpy==2.1.0 --hash=sha256:aa --hash=sha256:bb");
  EXPECT_EQ(image.find("tool")->requirement(), "tool @ git+https://git.test/tool@beef#subdirectory=python");
  EXPECT_TRUE(image.find("torch")->in_base);
}

TEST(LockFile, WritesAnEntryOfSeveralPartsOnce) {
  LockFile file = parse_lock_file(kLockText);
  const Lock common = file.parts.begin()->second;
  Lock without_conda = common;
  without_conda.conda.clear();
  file.parts = {{{"linux/amd64", "hopper"}, common}, {{"linux/arm64", "hopper"}, without_conda}};

  const std::string text = file.text();
  EXPECT_NE(text.find("schema = 2"), std::string::npos);
  EXPECT_EQ(text.find("2.1.0"), text.rfind("2.1.0"));

  const LockFile reread = parse_lock_file(text);
  EXPECT_EQ(reread.text(), text);
  EXPECT_EQ(describe_changes(common, reread.parts.at({"linux/amd64", "hopper"})), Strings());
  EXPECT_EQ(describe_changes(without_conda, reread.parts.at({"linux/arm64", "hopper"})), Strings());
}

TEST(LockFile, TellsADamagedFileFromANewerFormat) {
  const Variables remedy_by_text{{"schema = 1", "the lock is damaged"},
                                 {"kit = 'a'\nbases.b.digset = 'c'", "the lock is damaged"},
                                 {"schema = 2", "the lock is damaged"},
                                 {"schema = 3", "write schema = "}};
  for (const auto& [text, remedy] : remedy_by_text) {
    try {
      parse_lock(text);
      ADD_FAILURE() << "no error for " << text;
    } catch (const Error& error) {
      EXPECT_TRUE(error.remedy().starts_with(remedy)) << error.remedy();
      EXPECT_TRUE(error.place().has_value());
    }
  }
}

TEST(LockFile, DescribesChanges) {
  const Lock before = parse_lock(kLockText);
  EXPECT_EQ(describe_changes(before, before), Strings());

  Lock after = before;
  after.python.at("image").pins.at(0).version = "2.2.0";
  after.components["new"].sha256 = "99";
  after.conda.clear();
  EXPECT_EQ(describe_changes(before, after),
            (Strings{"moved numpy (image): 2.1.0 -> 2.2.0", "added the component new: 99",
                     "removed python (conda, python): 3.12.8"}));
}

TEST(Relevance, DependsOnTheTarget) {
  const Stack stack = parse_stack(R"(
    components = { main.path = 'a', helper.path = 'b', extra = { path = 'c', against = ['helper'] } }
    image.without = ['helper', 'extra']
    variants.debug.with = ['extra']
  )");
  struct Case {
    std::string target;
    Relevance debug_variant;
    Relevance helper_component;
  };
  const std::vector<Case> cases = {
      {"", Relevance::Optional, Relevance::Optional},
      {"image", Relevance::Unneeded, Relevance::Unneeded},
      {"debug", Relevance::Required, Relevance::Required},
      {"test-debug", Relevance::Required, Relevance::Required},
      {"out-extra", Relevance::Unneeded, Relevance::Required},
      {"wheels", Relevance::Unneeded, Relevance::Required},
      {"build.main", Relevance::Required, Relevance::Required},
  };
  for (const auto& [target, debug_variant, helper_component] : cases) {
    SCOPED_TRACE(target);
    EXPECT_EQ(relevance_of(stack.images.at(1), target), debug_variant);
    EXPECT_EQ(relevance_of(stack, *stack.find("helper"), target), helper_component);
    EXPECT_EQ(relevance_of(stack, *stack.find("main"), target), Relevance::Required);
  }
}

TEST(Project, TakesRequirementsFromPkgInfoOnlyIfTheyAreDynamic) {
  Files sdist{{"pyproject.toml", "build-system.requires = ['flit']\nproject = { dependencies = ['static'] }"},
              {"PKG-INFO",
               "Name: My_Lib\nRequires-Dist: six\nRequires-Dist: cupy; extra == 'cuda'\n"
               "Requires-Dist: sphinx; extra == 'docs'\n\nRequires-Dist: in-the-description\n"}};
  const ReadFile read = [&](const std::string& path) -> std::optional<std::string> {
    if (!sdist.contains(path)) return std::nullopt;
    return sdist.at(path);
  };
  const Component component{.extras = {"cuda"}};

  const Project fixed = read_project(component, files_of_list({"lib.py"}, read), ProjectDepth::Full);
  EXPECT_EQ(fixed.build_requires, Strings{"flit"});
  EXPECT_EQ(fixed.run_requires, Strings{"static"});
  EXPECT_TRUE(fixed.pure);

  sdist["pyproject.toml"] = "project.dynamic = ['dependencies']";
  const Project dynamic = read_project(component, files_of_list({"kernel.cu"}, read), ProjectDepth::Full);
  EXPECT_EQ(dynamic.name, "my-lib");
  EXPECT_EQ(dynamic.run_requires, (Strings{"six", "cupy; os_name == \"posix\""}));
  EXPECT_FALSE(dynamic.pure);
}

TEST(Completed, AddsWhatTheLockKnows) {
  Lock lock;
  lock.components["ext"].project = {.kind = "python", .name = "my-ext", .build_requires = {"core>=1"}};
  lock.components["pure"].project = {.kind = "python", .pure = true};
  lock.python["variant old"].pins = {{.name = "legacy", .version = "1.0+local", .source = true}};
  const Stack stack = with_lock_applied(parse_stack(R"(
    gpus = ['h100']
    components = { ext.path = 'ext', pure.path = 'pure', core.wheel = '1' }
    variants.old.pip = ['legacy']
  )"),
                                        lock);

  EXPECT_EQ(stack.python.version, "3.11");
  EXPECT_EQ(stack.find("ext")->provides, Strings{"my-ext"});
  EXPECT_EQ(stack.find("ext")->against, Strings{"core"});
  EXPECT_FALSE(stack.find("ext")->gpus.empty());
  EXPECT_TRUE(stack.find("pure")->gpus.empty());
  EXPECT_EQ(component_names(stack.components_of(stack.images.at(0))), (Strings{"core", "ext", "pure"}));
  EXPECT_EQ(component_names(stack.components_of(stack.images.at(1))),
            (Strings{"core", "ext", "pure", "pip.legacy.1-0"}));
}

TEST(Staleness, AnEditInvalidatesOnlyTheEntriesThatItConcerns) {
  const std::string original =
      "python = 3.11\nimage.pip = ['numpy', 'six']\nvariants.debug.pip = ['pytest']\n";
  const Stack stack = parse_stack(original);
  Lock lock{.python = {{"installers", {}}}};
  for (const Image& image : stack.images) {
    lock.python[environment_of(image)].inputs = resolve_request_for(stack, image, lock).digest();
  }

  struct Case {
    std::string text;
    std::string target;
    Strings stale;
  };
  const std::string image = "the Python packages for image";
  const std::string debug = "the Python packages for variant debug";
  const std::vector<Case> cases = {
      {original + "image.env.A = '1'", "", {}},
      {replace_all(original, "'numpy', 'six'", "'six', 'numpy'"), "", {}},
      {replace_all(original, "numpy", "numpy<2"), "", {image, debug}},
      {original + "glibc = '2.28'", "image", {image}},
      {replace_all(original, "pytest", "tox"), "debug", {debug}},
      {replace_all(original, "pytest", "tox"), "image", {}},
      {original + "components.lib.sdist = '1'", "", {"the component lib"}},
  };
  for (const auto& [text, target, stale] : cases) {
    SCOPED_TRACE(text);
    const LockResult locked = lock_stack(parse_stack(text), lock, {}, {.offline = true, .target = target});
    EXPECT_EQ(locked.stale, stale);
    // A variant that the target does not need keeps its pins in the file, even if they are stale.
    if (target == "image") {
      EXPECT_TRUE(locked.lock_to_save().python.contains("variant debug"));
    }
  }
}

// Users' locks hold these digests. If this test fails, those locks would become stale.
TEST(Staleness, DigestsMatchThoseOfReleasedLocks) {
  EXPECT_EQ(project_inputs({}, {}), "4cb066f9f6a8e0c7");
  EXPECT_EQ(
      project_inputs({}, {{"add.patch", "dc25402ffb74d2c691a2e984bb3462b53864719e022049bce5e0408c9ef6e287"}}),
      "93879035b43bf222");

  if (image::Platform::host().architecture != "amd64")
    GTEST_SKIP() << "the digests below include the processor";
  const Strings installers{"uv==0.13.15",     "sccache==0.16.0",        "build==1.6.1",
                           "packaging==26.4", "pyproject-hooks==1.3.3", "tomli==2.5.0"};
  const ResolveRequest request{.requirements = {.wanted = installers}, .python = "3.12", .glibc = "2.28"};
  EXPECT_EQ(request.first_release_digest(), "e848cf254f834798");
  EXPECT_EQ(request.digest(), "4969a7bffee902f2");
}

}  // namespace
}  // namespace slipway::stack

// Requirements, resolve requests, and the interpretation of uv's output. Neither Python nor uv is run.

#include <gtest/gtest.h>

#include "stack/python/environments.hpp"
#include "stack/python/first_release.hpp"
#include "stack/python/late_requirements.hpp"
#include "stack/python/uv_errors.hpp"
#include "stack/python/uv_output.hpp"
#include "support.hpp"

namespace slipway::stack {
namespace {

TEST(RequirementText, IsTakenApart) {
  struct Case {
    std::string requirement;
    std::string name;
    Strings extras;
    std::string unversioned;
    std::string constraint;
  };
  const std::vector<Case> cases = {
      {"six", "six", {}, "six", "six"},
      {"Flash_Attn (>=2)", "flash-attn", {}, "Flash_Attn", "Flash_Attn(>=2)"},
      {"jax[CUDA_13, k8s]==0.5; os_name == 'posix'",
       "jax",
       {"cuda-13", "k8s"},
       "jax[CUDA_13, k8s]; os_name == 'posix'",
       "jax==0.5; os_name == 'posix'"},
      {"a[b] @ https://x.test/a;1.zip ; c", "a", {"b"}, "a[b] ; c", "a@ https://x.test/a;1.zip ; c"},
  };
  for (const auto& [requirement, name, extras, unversioned, constraint] : cases) {
    EXPECT_EQ(required_name(requirement), name);
    EXPECT_EQ(extras_of(requirement), extras);
    EXPECT_EQ(without_version(requirement), unversioned);
    EXPECT_EQ(without_extras(requirement), constraint);
  }
  for (const char* text : {"", "./local", "src/lib", "https://x.test/a.whl", "git+ssh://x.test/a", "-r a"}) {
    EXPECT_EQ(required_name(text), "") << text;
  }
}

TEST(ResolveRequests, ReserveWhatComponentsProvide) {
  const Stack stack = parse_stack(R"(
    python = 3.11
    [components]
    core = { wheel = '2.0', index = 'https://index.test', relax = ['numpy'] }
    [components.ext]
    sdist = '1'
    against = ['core']
    relax = ['six']
    tools.pip = ['ninja']
    run.pip = ['six==1', 'attrs>1']
    [image]
    pip = ['app']
  )");
  Lock lock;
  lock.components["ext"].version = "1";

  const ResolveRequest image = resolve_request_for(stack, stack.main_image(), lock);
  EXPECT_EQ(image.all_requirements(), (Strings{"core==2.0", "attrs>1", "app", "six"}));
  EXPECT_EQ(image.excluded, Strings{"ext"});
  EXPECT_EQ(image.overrides, Strings{"numpy"});
  EXPECT_EQ(image.index_of, (Variables{{"core", "https://index.test"}}));
  EXPECT_EQ(image.provided_versions, (Variables{{"ext", "1"}}));

  const Component& ext = *stack.find("ext");
  EXPECT_EQ(resolve_request_for(stack, ext, lock).all_requirements(), (Strings{"core==2.0", "ninja"}));
  EXPECT_EQ(dependency_environment_of(stack, ext), "with core");
  EXPECT_TRUE(is_build_environment(environment_of(ext)));
  EXPECT_FALSE(is_dependency_environment(environment_of(ext)));
  EXPECT_FALSE(is_build_environment(environment_of(stack.main_image())));
}

TEST(FirstRelease, ParsesRequirementsFilesWithoutPython) {
  const StackDirectory directory;
  directory.write("constraints.txt", "six<2\n-r requirements.txt\n");
  const fs::path file = directory.write("requirements.txt",
                                        "# a comment\n-cconstraints.txt\n--index-url=https://index.test\n"
                                        "numpy==2 \\\n  --hash=sha256:aa\t# why\n"
                                        "git+https://git.test/a#egg=tool&x=1\n");

  const Requirements expected{.wanted = {"numpy==2", "tool @ git+https://git.test/a"},
                              .constraints = {"six<2"},
                              .indexes = {"https://index.test"},
                              .hashes = {{"numpy", {"aa"}}}};
  EXPECT_EQ(first_release_digest_with_files({}, {file}),
            ResolveRequest{.requirements = expected}.first_release_digest());
}

TEST(LateRequirements, AreRecordedOnceAndMakeImagesStale) {
  const PinnedPackage sdist{.name = "old", .version = "1.0", .source = true};
  Lock lock;
  lock.components["lib"].late_requires = {"six==1", "attrs"};
  lock.components["pip.old.1-0"].version = "1.0";
  lock.python["image"] = {.inputs = "fresh", .pins = {sdist}};
  lock.python["building lib"] = {.inputs = "fresh", .pins = {sdist}};
  lock.python["variant other"] = {.inputs = "fresh"};

  EXPECT_FALSE(add_late_requirements(lock, "lib attrs\nunknown six\nlib ./path\nlib\n"));
  EXPECT_TRUE(add_late_requirements(lock, "lib six==2\npip.old.1-0 zipp >= 3\n"));
  EXPECT_EQ(lock.components.at("lib").late_requires, (Strings{"attrs", "six==2"}));
  EXPECT_EQ(lock.python.at("image").inputs, "");
  EXPECT_EQ(lock.python.at("building lib").inputs, "fresh");
  EXPECT_EQ(lock.python.at("variant other").inputs, "fresh");

  const std::vector<PackageMetadata> sdists = late_requirements_of_sdists(lock);
  ASSERT_EQ(sdists.size(), 1U);
  EXPECT_EQ(sdists[0].name, "old");
  EXPECT_EQ(sdists[0].requirements, Strings{"zipp >= 3"});

  // A build ignores late requirements, so that finding one repeats no compile.
  EXPECT_EQ(ResolveRequest{.late_requirements = {"six"}}.digest(), ResolveRequest().digest());
}

TEST(UvOutput, BecomesPins) {
  const UvOutput output{.requirements =
                            "numpy==2\n    # from https://pypi.test/simple\n"
                            "old==1\n    # from https://pypi.test/simple\n"
                            "torch==3\n    # from https://rocm.test\n",
                        .pylock = R"(
    [[packages]]
    name = 'numpy'
    version = '2'
    sdist = { url = 'https://pypi.test/numpy.tar.gz', hashes.sha256 = 'n0' }
    wheels = [{ url = 'https://pypi.test/a.whl', hashes.sha256 = 'n1' },
              { url = 'https://pypi.test/b.whl', hashes.sha256 = 'n2' }]
    [[packages]]
    name = 'old'
    version = '1'
    sdist = { url = 'https://pypi.test/old.tar.gz', hashes.sha256 = 'o0' }
    [[packages]]
    name = 'torch'
    version = '3'
    wheels = [{ url = 'https://me:secret@rocm.test/torch.whl#sha256=t1', hashes.sha256 = 't1' }]
    [[packages]]
    name = 'tool'
    vcs = { url = 'https://git.test/tool', commit-id = 'beef' }
    [[packages]]
    name = 'installed'
    version = '4'
    [[packages]]
    name = 'component'
    version = '5'
  )"};
  ResolveRequest request{.index_of = {{"torch", "https://rocm.test"}},
                         .provided_versions = {{"component", "5"}}};
  request.base_packages.push_back({{.name = "installed", .version = "4"}});

  const Environment environment{.pins = read_uv_output(request, output)};
  Strings lines;
  for (const PinnedPackage& pin : environment.pins) lines.push_back(pin.requirement());
  EXPECT_EQ(lines, (Strings{"numpy==2 --hash=sha256:n1 --hash=sha256:n2", "old==1 --hash=sha256:o0",
                            "torch @ https://rocm.test/torch.whl --hash=sha256:t1",
                            "tool @ git+https://git.test/tool@beef", "installed==4"}));
  EXPECT_FALSE(environment.find("numpy")->source);
  EXPECT_TRUE(environment.find("old")->source);
  EXPECT_TRUE(environment.find("installed")->in_base);

  request.requirements.hashes["numpy"] = {"n2"};
  EXPECT_EQ(read_uv_output(request, output).at(0).hashes, Strings{"n2"});
  request.requirements.hashes["numpy"] = {"another"};
  EXPECT_THROW(read_uv_output(request, output), UnresolvableError);
}

TEST(UvErrors, NameTheSuspectsOfAConflict) {
  const CommandResult run{.status = 1,
                          .errors = "warning: ignored\nBecause App_One's torch{os == 'a'}>=2 fails"};
  try {
    throw_uv_error(run, {.late_requirements = {"torch<2"}});
  } catch (const UnresolvableError& error) {
    EXPECT_TRUE(contains(error.suspects(), "app-one"));
    EXPECT_TRUE(contains(error.suspects(), "torch"));
    EXPECT_FALSE(contains(error.suspects(), "ignored"));
    EXPECT_NE(error.remedy().find("a built wheel asked for torch<2"), std::string::npos);
  }
}

TEST(UvErrors, LeadToReadingAnSdistOnce) {
  const StackDirectory directory;
  const fs::path source =
      directory.write("old/pyproject.toml", "project.dependencies = ['six']").parent_path();
  const CommandResult run{.status = 1,
                          .errors = "Failed to build `old==1.0`\nslipway-source: " + source.string() + "\n"};

  UvAdjustments adjustments;
  ASSERT_TRUE(adjust_after_uv_run(run, {}, adjustments));
  EXPECT_EQ(adjustments.sdists.at(0).version, "1.0");
  EXPECT_EQ(adjustments.sdists.at(0).requirements, Strings{"six"});
  EXPECT_FALSE(adjust_after_uv_run(run, {}, adjustments));
}

}  // namespace
}  // namespace slipway::stack

// Reading stacks and recipes, and choosing and spelling GPU targets.

#include <gtest/gtest.h>

#include "stack/read/known_bases.hpp"
#include "stack/spelling.hpp"
#include "support.hpp"

namespace slipway::stack {
namespace {

TEST(ReadStack, ErrorsHaveLineCauseAndRemedy) {
  struct Case {
    std::string text;
    int line;
    std::string cause;
  };
  const std::vector<Case> cases = {
      {"gpu = ['h100']", 2, "unknown key"},
      {"python = 3.9", 2, "Python 3.9 is not supported"},
      {"exclude_newer = '2025-02-30'", 2, "neither a date"},
      {"exclude_newer = '2025-04-01T12:00:00'", 2, "neither a date"},
      {"snapshot = '20250401'", 2, "neither a date"},
      {"snapshot = '2999-01-01'", 2, "in the future"},
      {"[image]\ntoolkit = { cuda = '13.0' }", 3, "true or false"},
      {"[image]\ntoolkit = true\n[variants.a]\ninstall = false", 4, "conflicts with install"},
      {"gpus = ['h100', 'mi300x']", 2, "one vendor"},
      {"gpus = ['h100']\ntoolkit = { rocm = '6.3' }", 3, "cannot compile for sm_90"},
      {"gpus = ['h100']\ntoolkit = { cuda = '12.4', from = 'wheels' }", 3, "only CUDA 13.0 and later"},
      {"gpus = ['v100']\ntoolkit = { cuda = '13.0' }", 2, "cannot compile for sm_70"},
      {"repositories = [{ apt = 'https://apt.test' }]", 2, "not the address"},
      {"repositories = [{ dnf = 'https://dnf.test' }]", 2, "no key"},
      {"[components]\na = {}", 3, "a has no source"},
      {"[components]\na = { path = 'a', wheel = '1' }", 3, "two sources"},
      {"[components]\na = { sdist = '1', ref = 'v1' }", 3, "ref conflicts with the source"},
      {"[components]\na = { path = 'a', folder = 'b/../..' }", 3, "outside"},
      {"[components]\na = { path = 'a' }\nA = { path = 'b' }", 4, "two components"},
      {"[components.a]\npath = 'a'\nagainst = ['b']", 4, "not a component"},
      {"[components]\na = { path = 'a', against = 'b' }\nb = { path = 'b', against = 'a' }", 3,
       "a -> b -> a"},
      {"[components]\na = { wheel = '1' }\nb = { wheel = '1', name = 'A' }", 4, "both provide a"},
      {"gpus = 'a100 h100'\n[components]\na = { path = 'a', targets = 'sm_9*' }", 4, "not support sm_80"},
      {"gpus = 'h100'\n[components.a]\npath = 'a'\ngpus = 'a100'", 5, "not among"},
      {"[components]\na = { wheel = '1' }\nb = { path = 'b', against = 'a' }\n[image]\nwithout = 'a'", 5,
       "leaves out a"},
      {"[image]\nenv = { PATH = '/bin:$PATH' }", 3, "not expanded"},
      {"[image]\nports = ['80/http']", 3, "not a port"},
      {"[image]\nfiles = [{ text = 'hi', to = '/etc/' }]", 3, "needs its path"},
      {"[image]\nindexes = ['https://me:hunter2@index.test']", 3, "password"},
      {"[variants.test-a]", 2, "not a valid name"},
      {"[variants.a]\nextends = 'b'\n[variants.b]", 3, "no variant"},
      {"[variants.a]\nwheels = []\nuser = 1", 4, "conflicts with wheels"},
  };
  const StackDirectory directory;
  for (const auto& [text, line, cause] : cases) {
    SCOPED_TRACE(text);
    try {
      directory.read(text);
      ADD_FAILURE() << "no error";
    } catch (const Error& error) {
      const SourceLocation place = error.place().value_or(SourceLocation());
      EXPECT_EQ(error.fault(), Fault::Input);
      EXPECT_EQ(place.line, line);
      EXPECT_EQ(place.text.find("hunter2"), std::string::npos);
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
      EXPECT_NE(error.remedy(), "");
    }
  }
}

TEST(ReadStack, InfersDefaultsFromTheBase) {
  EXPECT_EQ(parse_stack("python = 3.11").python.from, Python::From::Distribution);
  EXPECT_EQ(parse_stack("python = 3.10").python.from, Python::From::CondaForge);
  EXPECT_EQ(parse_stack("gpus = 'h100'\ntoolkit = { cuda = '13.0' }").toolkit.from, Toolkit::From::Wheels);

  const Base cuda_base{.image = "nvidia/cuda:12.4.1-devel-ubuntu22.04"};
  EXPECT_EQ(guess_toolkit_version(cuda_base, gpu::Vendor::Nvidia), "12.4.1");
  EXPECT_EQ(guess_toolkit_version(cuda_base, gpu::Vendor::Amd), "");
  EXPECT_EQ(guess_glibc(cuda_base), "2.35");
  EXPECT_EQ(guess_glibc({.image = "nvcr.io/nvidia/pytorch:24.04-py3"}), "2.34");  // the tag is a date
}

TEST(ReadStack, AppliesTheStacksTableOverTheRecipe) {
  const StackDirectory directory;
  directory.write("recipes/kernels/recipe.toml", R"(
    aliases = ['gpu_kernels']
    git = 'https://git.test/kernels'
    ref = 'v1'
    provides = ['kernels', 'kernels-dev']
    patches = ['fix.patch']
    env = { A = 'recipe', B = 'recipe' }
    tools = { apt = ['nasm'], pip = ['ninja<2', 'cmake'] }
    cuda.options = ['-DCUDA=ON']
    rocm.options = ['-DHIP=ON']
    prebuilt.provides = ['kernels']
  )");

  const Stack built_stack = directory.read(R"(
    gpus = ['h100']
    [components.gpu-kernels]
    path = './local'
    env.B = 'stack'
    options = ['-DFAST=ON']
    tools = { without = ['ninja', 'nasm'], pip = ['ninja>=2'] }
  )");
  const Component& built = built_stack.components.at(0);
  EXPECT_EQ(built.recipe, "kernels");
  EXPECT_EQ(built.source.str(), "path local");
  EXPECT_EQ(built.source.ref, "");
  EXPECT_EQ(built.patches.at(0).name, "recipes/kernels/fix.patch");
  EXPECT_EQ(built.env, (Variables{{"A", "recipe"}, {"B", "stack"}}));
  EXPECT_EQ(built.options, (Strings{"-DCUDA=ON", "-DFAST=ON"}));
  EXPECT_EQ(built.tools.pip, (Strings{"cmake", "ninja>=2"}));
  EXPECT_EQ(built.tools.system, Strings());

  const Component wheel = directory.read("components.kernels.wheel = '2.0'").components.at(0);
  EXPECT_EQ(wheel.source.str(), "wheel ==2.0");
  EXPECT_EQ(wheel.provides, Strings{"kernels"});
  EXPECT_EQ(wheel.env, Variables());
}

TEST(ReadStack, PrefersTheLocksCopyOfABuiltInRecipe) {
  const Files locked_recipe{{"recipe.toml", "sdist = '1.0'"}};
  const Stack stack = StackDirectory().read("components.pytorch = {}", {{"pytorch", locked_recipe}});
  EXPECT_EQ(stack.components.at(0).source.str(), "sdist ==1.0");
  EXPECT_EQ(stack.builtin_recipes.at("pytorch"), locked_recipe);
}

TEST(ReadStack, VariantsInheritFromTheirParent) {
  const Stack stack = parse_stack(R"(
    components = { a.path = 'a', b.path = 'b' }
    [image]
    pip = ['numpy']
    env = { A = 'image', B = 'image' }
    labels.org.example.name = 'main'
    entrypoint = ['python3']
    cmd = ['-V']
    without = ['b']
    [variants.debug]
    pip = ['pytest', 'numpy']
    env.B = 'debug'
    with = ['b']
    [variants.shell]
    extends = 'debug'
    entrypoint = ['bash']
  )");
  const Image& debug = stack.images.at(1);
  const Image& shell = stack.images.at(2);

  EXPECT_EQ(component_names(stack.components_of(stack.main_image())), Strings{"a"});
  EXPECT_EQ(component_names(stack.components_of(shell)), (Strings{"a", "b"}));
  EXPECT_EQ(shell.pip, (Strings{"numpy", "pytest"}));
  EXPECT_EQ(shell.env, (Variables{{"A", "image"}, {"B", "debug"}}));
  EXPECT_EQ(shell.labels, (Variables{{"org.example.name", "main"}}));
  EXPECT_EQ(debug.cmd.value(), Strings{"-V"});
  EXPECT_FALSE(shell.cmd.has_value());
}

TEST(ReadStack, SortsComponentsAfterTheirDependencies) {
  const Stack stack = parse_stack(R"(
    [components]
    top = { path = 'top', against = ['middle', 'absent?'] }
    apart = { path = 'apart' }
    middle = { path = 'middle', against = ['Core_Lib'] }
    bottom = { wheel = '1', name = 'core-lib' }
  )");
  EXPECT_EQ(component_names(stack.components_of(stack.main_image())),
            (Strings{"bottom", "middle", "top", "apart"}));
  EXPECT_EQ(component_names(stack.dependencies_of(*stack.find("top"))), (Strings{"bottom", "middle"}));
}

TEST(ChooseGpus, GivesAComponentItsPartOfTheGpus) {
  struct Case {
    std::string keys;
    std::string gpus;
    bool has_gap;
  };
  const std::vector<Case> cases = {
      {"", "sm_80 sm_90 sm_120+PTX", false},
      {"gpus = ['12.0', 'a100']", "sm_80 sm_120+PTX", true},
      {"gpus = 'supported'\ntargets = ['h100', 'sm_1*']", "sm_90 sm_120+PTX", true},
      {"gpus = 'supported'\ntargets = []", "", false},
      {"prefer = ['sm_90a', 'sm_120f']", "sm_80 sm_90a sm_120+PTX", false},
  };
  const std::string top = "gpus = ['a100', 'h100', '12.0+PTX']\n[components.a]\npath = 'a'\n";
  for (const auto& [keys, gpus, has_gap] : cases) {
    SCOPED_TRACE(keys);
    const Component component = parse_stack(top + keys).components.at(0);
    EXPECT_EQ(join(names_of(component.gpus), " "), gpus);
    EXPECT_EQ(component.has_gap, has_gap);
  }

  const Stack unsupported = parse_stack(top + "gpus = 'supported'\ntargets = ['gfx*']");
  EXPECT_TRUE(unsupported.components.empty());
  EXPECT_TRUE(unsupported.left_out.contains("a"));
}

TEST(Spelling, FollowsTheExample) {
  const std::vector<gpu::Target> targets = gpu::parse_targets("sm_80 sm_90a 12.0+PTX");
  const Variables spelling_by_example{
      {"8.0;9.0", "8.0;9.0a;12.0+PTX"},
      {"80,90", "80,90a,120"},
      {"sm_80 sm_90", "sm_80 sm_90a sm_120"},
      {"compute_80,compute_90", "compute_80,compute_90a,compute_120"},
      {"80", "invalid"},
      {"all,native", "invalid"},
  };
  for (const auto& [example, expected] : spelling_by_example) {
    EXPECT_EQ(spell_targets(targets, example).value_or("invalid"), expected) << example;
  }

  const Variables cuda = gpu_variables({.gpus = targets});
  EXPECT_EQ(cuda.at("CUDAARCHS"), "80-real;90a-real;120");
  EXPECT_EQ(cuda.at("TORCH_CUDA_ARCH_LIST"), "8.0;9.0a;12.0+PTX");

  const Variables rocm = gpu_variables(
      {.gpus = gpu::parse_targets("gfx90a:xnack- mi300x"), .spelling = {{"GPU_ARCHS", "gfx90a,gfx942"}}});
  EXPECT_EQ(rocm.at("PYTORCH_ROCM_ARCH"), "gfx90a:xnack-;gfx942");
  EXPECT_EQ(rocm.at("GPU_ARCHS"), "gfx90a:xnack-,gfx942");
}

TEST(Spelling, GivesTorchNoFamilyTarget) {
  const Variables variables = gpu_variables({.gpus = gpu::parse_targets("sm_90a sm_100 sm_100f sm_120f+PTX"),
                                             .spelling = {{"OTHER_LIST", "8.0 9.0"}}});
  EXPECT_EQ(variables.at("TORCH_CUDA_ARCH_LIST"), "9.0a;10.0;12.0+PTX");
  EXPECT_EQ(variables.at("OTHER_LIST"), "9.0a 10.0 10.0f 12.0f+PTX");
  EXPECT_EQ(variables.at("CUDAARCHS"), "90a-real;100-real;100f-real;120f");
}

}  // namespace
}  // namespace slipway::stack

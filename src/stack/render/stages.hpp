#pragma once

// The functions that write the Dockerfile for a stack, and the state that they share. A stack is the TOML
// description of an image, its variants, and its components (the projects to compile or install). The
// Dockerfile has these stages:
//
//   kit.*             scripts from kit/, which steps mount
//   stack.base        the base image, with the stack's package repositories
//   stack.installers  stack.base with tools such as uv, which steps mount
//   stack.system      stack.base with Python; stack.runtime is the equivalent on the runtime base
//   stack.toolchain   stack.system with compilers
//   package*          Python packages that other stages copy; see package_stages.hpp
//   with.A.B          stack.toolchain with the packages that the components A and B need
//   source.C          the source of the component C
//   build.C           the compile of C
//   out-C             only the results of C, so that later steps depend on nothing else of the compile
//   toolkit.NAME      the tools from conda-forge that the devel image NAME ships
//   image, VARIANT    the final images; a devel image starts from stack.toolchain
//   test-NAME         the smoke tests of the image NAME
//   test.NAME.C       the smoke tests of the component C in that image, which test-NAME waits for
//
// A Dockerfile for Slipway's own builds also has the stages of a preflight, which preflight.cpp describes.
//
// A stage with a dot in its name is internal. Users name the other stages with --target.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "stack/kit_interface.hpp"
#include "stack/lock/lock.hpp"
#include "stack/render/kit_stages.hpp"
#include "stack/render/writer.hpp"

namespace slipway::stack {

constexpr const char* kSystemStage = "stack.system";
constexpr const char* kRuntimeStage = "stack.runtime";
constexpr const char* kToolchainStage = "stack.toolchain";

inline std::string results_stage_of(const Component& component) { return "out-" + component.name; }
inline std::string probe_stage_of(const Component& component) { return "probe." + component.name; }

// What package_stages.cpp has written so far.
struct WrittenPackageStages {
  // What each stage was made from, by the stage's name without its number.
  std::map<std::string, std::vector<Strings>> inputs_by_name;
  // The stages package-set.N that hold the files of a list of stages.
  std::map<Strings, Strings> sets_by_stages;
};

struct RenderContext {
  const Stack& stack;
  const Lock& lock;
  KitStages kit_stages;
  DockerfileWriter out;  // for all stages but kit.*
  // The stages written so far that several components may start from.
  std::set<std::string> shared_stages;
  WrittenPackageStages package_stages;
};

// Writes the stages stack.*, which all components and images start from.
void write_foundation_stages(RenderContext& context);

// Writes a stage that installs packages from conda-forge. If the lock has the entry `environment`, the stage
// installs the entry's exact versions in place of the specifications in `install`.
void write_conda_stage(RenderContext& context, const std::string& stage, const std::string& environment,
                       kit::CondaInstall install);

// Returns the specifications in `tools`, without the "?" that marks an optional tool. Returns nothing if the
// lock's entry `environment` says that conda-forge has none of the tools.
Strings available_conda_tools(const Lock& lock, const std::string& environment, Strings tools);

// The packages for a `compiler` such as gcc-13. They are optional, since the base may have the compiler.
Strings compiler_packages_of(const Component& component);

// Writes all stages of a component that is built from source, up to out-NAME.
void write_component_stages(RenderContext& context, const Component& component);
// Writes the stage probe.NAME. The stages of write_component_stages() must exist.
void write_probe_stage(RenderContext& context, const Component& component);
// Writes the stages that fetch a component's source and collect its patches.
void write_source_stages(RenderContext& context, const Component& component);
// Writes the steps that put the patched source into the current stage, which is the component's build stage.
void write_source_steps(RenderContext& context, const Component& component);

// Writes the stage of an image or a variant, and its test stage if it has tests.
void write_image_stages(RenderContext& context, const Image& image);

// Writes nothing if the image has no tests.
void write_test_stages(RenderContext& context, const Image& image);

// Begins a stage that has the image's first steps, which need no compiled component.
void begin_image_packages_stage(RenderContext& context, const Image& image, const std::string& stage);
// Writes the step that adds one of an image's files to the current stage.
void write_image_file(RenderContext& context, const ImageFile& file, const Strings& flags);

// Writes the preflight stages for all targets, and notes them in the result.
void write_preflight_stages(RenderContext& context, const std::vector<Image>& targets);

// What the Python packages of the finished image must satisfy.
kit::PythonExpectations python_expectations_for(const Stack& stack, const Lock& lock, const Image& image);

// The JSON members of the image's build info (its record of its sources, GPUs and packages) that are known
// before the build, each followed by a comma.
std::string build_info_members(const Stack& stack, const Lock& lock, const Image& image);

}  // namespace slipway::stack

#pragma once

// The parts of a rendered Dockerfile. Stages whose names hold a dot are the renderer's own.
//
//   kit.*              the scripts of kit/, which steps mount
//   stack.base         the base with its repositories
//   stack.installers   uv and its kin, which steps mount
//   stack.system       stack.base with Python; stack.runtime is the same on the runtime base
//   stack.toolchain    stack.system with compilers
//   with.A.B           stack.toolchain with the components A and B
//   source.C, build.C  a component's source, and its compile
//   out-C              its results alone, so that what uses them depends on nothing else
//   image, VARIANT     what ships; test-NAME runs its smoke tests

#include "stack/python/environments.hpp"
#include "stack/render/writer.hpp"

namespace slipway::stack {

constexpr const char* kSystemKit = "from=kit.system,target=/mnt/system";
constexpr const char* kInstallersMount =
    "from=stack.installers,source=/opt/installers,target=/mnt/installers";
constexpr const char* kPackageCache = "type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked";
// Locked, since two runs of uv at once would each download and keep every wheel.
constexpr const char* kUvCache = "type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked";
constexpr const char* kNetrc = "type=secret,id=netrc,target=/root/.netrc";

// Steps that several kinds of stage have.
struct Stages {
  const Stack& stack;
  const Lock& lock;
  DockerfileWriter out;
  Words writable;  // of the image that is being written
  Words uv_options;
  bool keep_wheels = false;       // in place of installing them
  std::set<std::string> written;  // stages that are shared

  const Environment* environment(const std::string& name) const;
  const LockedComponent* locked(const Component& component) const;

  // A script of kit/system, which the step's command names.
  void run_kit(RunStep step);
  void install_packages(const Words& packages);
  // With repositories of its own, a stack means their toolkit, and not an older one that the base holds.
  void install_toolkit(const Words& packages);
  // The environment's pins, less those that come from elsewhere. If it is not locked, `question` is resolved
  // in the step.
  void install_python(const std::string& name, const ResolveRequest& question,
                      const std::vector<PinnedPackage>& elsewhere = {}, const Words& more_mounts = {});
  void install_results(const Component& component);
  void run_scripts(const std::vector<Script>& scripts);
  // A stage whose /result holds the last part of `prefix`. With `unless_python`, it is empty if that version
  // is at hand.
  void conda_stage(const std::string& stage, const std::string& name, const Words& specifications,
                   const std::string& prefix, const std::string& unless_python = {});
};

void write_foundation(Stages& stages);
void write_component(Stages& stages, const Component& component);
void write_image(Stages& stages, const Image& image);
// The members of the manifest that are known before the build, each followed by a comma.
std::string manifest_members(const Stages& stages, const Image& image);

}  // namespace slipway::stack

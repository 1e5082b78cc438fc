// The table of the build scripts in kit/, with the other files that each script uses. A RUN step of a
// generated Dockerfile mounts only the files that this table gives for the step's script.

#include "stack/kit_scripts.hpp"

#include "base/error.hpp"

namespace slipway::stack::kit {

const std::vector<ScriptGroup>& script_groups() {
  static const std::vector<ScriptGroup> groups{
      // Libraries of the other scripts.
      {.script = "system/common.sh"},
      {.script = "system/uv.sh", .helpers = {"system/finish_install.py"}, .needs = {"system/common.sh"}},
      {.script = "system/installed.py"},
      {.script = "system/cuda_wheels.sh"},

      // Scripts that may run before a compile. An edit to one of these can make components compile again.
      {.script = "system/repository.sh", .needs = {"system/common.sh"}},
      {.script = "system/snapshot.sh", .needs = {"system/common.sh"}},
      {.script = "system/installers.sh", .needs = {"system/common.sh"}},
      {.script = "system/packages.sh", .needs = {"system/common.sh"}},
      {.script = "system/python.sh", .needs = {"system/common.sh"}},
      {.script = "system/pip.sh",
       .helpers = {"system/protect_frameworks.py"},
       .needs = {"system/uv.sh", "system/installed.py"}},
      {.script = "system/pip_apart.sh",
       .helpers = {"system/move_packages.py"},
       .needs = {"system/common.sh", "system/installed.py", "system/pip.sh"}},
      {.script = "system/uninstall.sh",
       .helpers = {"system/forget_package.py"},
       .needs = {"system/common.sh", "system/installed.py"}},
      {.script = "system/install_results.sh", .needs = {"system/uv.sh"}},
      {.script = "system/run_script.sh"},
      {.script = "conda/conda.sh", .helpers = {"conda/conda.py"}, .needs = {"system/python.sh"}},
      {.script = "source/git.sh"},
      {.script = "source/sdist.sh", .helpers = {"source/sdist.py"}, .needs = {"system/common.sh"}},
      {.script = "source/unpack.sh", .helpers = {"source/unzip.py"}},
      {.script = "source/apt.sh", .needs = {"system/common.sh", "source/unpack.sh"}},
      {.script = "compile/patch.sh"},

      // The compile itself, and its probe.
      {.script = "compile/compilers.sh",
       .helpers = {"compile/repeatable_nvcc.sh", "compile/shim.sh", "compile/targets.sh"}},
      {.script = "compile/cuda.sh", .needs = {"system/cuda_wheels.sh"}},
      {.script = "compile/rocm.sh"},
      {.script = "compile/environment.sh",
       .helpers = {"compile/processor.sh", "compile/project_files.sh"},
       .needs = {"system/common.sh", "compile/compilers.sh", "compile/cuda.sh", "compile/rocm.sh"}},
      {.script = "compile/back_end.py", .helpers = {"compile/pretend_gpus.py", "compile/seed_tempfile.py"}},
      {.script = "compile/cargo.sh"},
      {.script = "compile/build.sh",
       .helpers = {"compile/build_wheel.py", "compile/caches.sh", "compile/gpu_results.sh",
                   "compile/results.sh", "compile/systems.sh"},
       .needs = {"compile/environment.sh", "compile/back_end.py", "compile/cargo.sh", "system/installed.py"}},
      {.script = "compile/probe.sh",
       .helpers = {"compile/ask_back_end.py"},
       .needs = {"compile/environment.sh", "compile/back_end.py", "compile/cargo.sh", "system/installed.py"}},

      // Scripts that run only in the stages of images, after all compiles.
      {.script = "system/verify.sh",
       .helpers = {"system/verify.py"},
       .needs = {"system/uv.sh", "system/installed.py"}},
      {.script = "system/build_info.sh", .needs = {"system/common.sh", "system/installed.py"}},
      {.script = "system/user.sh"},
      {.script = "system/link_cuda_wheels.sh", .needs = {"system/common.sh", "system/cuda_wheels.sh"}},
      {.script = "system/toolkit.sh",
       .needs = {"system/common.sh", "compile/compilers.sh", "compile/cuda.sh", "compile/rocm.sh"}},
      {.script = "system/try_toolkit.sh"},
      {.script = "system/smoke.sh",
       .helpers = {"system/import_modules.py"},
       .needs = {"system/installed.py"}},
      {.script = "system/writable.sh", .needs = {"system/packages.sh"}},
      {.script = "system/writable_copy.sh"},
  };
  return groups;
}

const ScriptGroup& group_of(const std::string& script) {
  for (const ScriptGroup& group : script_groups()) {
    if (group.script == script) return group;
  }
  throw Error(Fault::Host, "kit/" + script + " is not in the list of scripts").remedy("report this as a bug");
}

}  // namespace slipway::stack::kit

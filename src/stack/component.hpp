#pragma once

// The settings of a component: one project that is compiled from source for an image, or one prebuilt Python
// package. Most members hold the key of the same name from the stack (the TOML file that describes the
// image), or from the component's recipe (reusable default settings for one project). docs/stacks.md and
// docs/recipes.md describe the keys.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "gpu/target.hpp"
#include "stack/collections.hpp"

namespace slipway::stack {

// The packages that a build, or a component at run time, depends on.
// A system or conda package that ends in "?" may be unavailable, and such a requirements file may be absent.
struct Needs {
  Strings system;        // NAME for any package manager, or apt:NAME or dnf:NAME
  Strings pip;           // Python requirements
  Strings requirements;  // paths of requirements files, from the top of the component's source
  Strings conda;         // package specifications for conda-forge
};

// Where a component comes from.
struct Source {
  enum class Kind {
    None,          // no source has been read yet
    Git,           // a git repository
    Sdist,         // a source distribution on a Python index
    Archive,       // a tar or zip archive
    AptSource,     // a source package of the stack's apt repositories
    Path,          // a directory of the host
    InBase,        // a directory of the base image
    Wheel,         // a prebuilt wheel on a Python index
    Preinstalled,  // a package that the base image's Python already has
  };

  Kind kind = Kind::None;
  // A URL or a path, or NAME=VERSION for AptSource.
  // For Sdist and Wheel, a version specifier such as "==1.0", or an empty string for any version.
  std::string where;
  std::string ref;           // Git: a branch, a tag or a commit; empty means HEAD
  std::string sha256;        // Archive, AptSource: the expected hash of the archive; may be empty
  std::string index;         // Sdist, Wheel: the URL of the index; empty means the default index
  bool submodules = true;    // Git: whether submodules are fetched
  Strings submodule_paths;   // Git: the submodules to fetch; empty means all submodules
  Strings sparse;            // Git: the directories of a sparse checkout; empty means the whole tree
  bool lfs = false;          // Git: whether Git LFS files are fetched
  bool apt_patches = false;  // AptSource: whether the distribution's patches are applied
  Strings apt_archives;      // AptSource: the NAME of each further upstream archive, orig-NAME.tar
  Strings ignored;           // Path: the files and directories that are not copied

  // Whether `where` is a path on the host. A relative path starts at the stack's directory.
  bool is_local() const;
  // A description such as "git URL at v1.0". Locks store this text, so a new wording would make them stale.
  std::string str() const;
};

// A patch of a component's source: a file on the host, a file of a built-in recipe, or a git commit.
struct Patch {
  std::string name;                 // the path of the file, or the commit hash as the user wrote it
  std::optional<std::string> text;  // set only for a file of a built-in recipe
  bool is_commit = false;
  std::string git;  // the repository of the commit
  Strings paths;    // the paths to take from the commit; empty means the whole commit
  SourceLocation place;

  // Whether `name` is a path on the host, from the stack's directory.
  bool is_local_file() const { return !is_commit && !text; }
};

struct Component {
  // What the component is.
  std::string name;      // in lower case
  SourceLocation place;  // of its key in [components]
  std::string recipe;    // the name of its recipe; empty if it has no recipe
  bool has_builtin_recipe = false;
  Source source;
  std::string directory;  // the key `folder`: where in the source the project is
  Strings provides;       // the normalised names of its Python distributions, its own name first
  Strings extras;         // the extras of its own distribution that are installed

  // What the project's uv.lock adds.
  bool uses_uv_lock = true;
  Strings groups;      // the dependency groups that are installed, besides the project's default groups
  Variables indexes;   // the index of each package that does not come from the default index
  Strings overridden;  // packages whose locked version holds, whatever other packages require
  Strings omitted;     // packages that are left out, whatever other packages require

  // How the component is built.
  Strings against;                // components that are installed for its build, and join it in the image
  std::vector<gpu::Target> gpus;  // the targets that it is compiled for
  bool has_gap = false;           // whether its key `gpus` leaves out some of the stack's GPUs
  std::vector<Patch> patches;     // in the order in which they are applied
  std::string compiler;           // such as "gcc-13"; empty means the default compiler
  Variables env;                  // environment variables of the build
  Strings options;                // arguments for the build system
  Needs tools;                    // needed to build
  Needs cuda_tools;               // from the lock: nvcc and CUDA's libraries, if Slipway supplies them
  Needs run;                      // needed at run time
  Strings late_requires;          // from the lock: requirements that only the built wheel revealed
  std::string prepare;            // a Bash script that runs before `build`
  std::string build;              // a Bash script; empty means the usual build for the kind of project
  Strings expect;                 // glob patterns that must each match a result of the build
  bool metadata = true;           // whether requirements are also taken from the project's own metadata
  // The peak memory of one compile job in bytes, which limits the number of parallel jobs.
  uint64_t job_memory = 2'000'000'000;

  // Which GPUs the component supports, and how its build system is told about them.
  // `targets` holds glob patterns such as "sm_9*". Unset means every GPU, and empty means no GPU code.
  std::optional<Strings> targets;
  Strings prefer;            // targets such as "sm_90a", which are used in place of the plain "sm_90"
  Variables spelling;        // variables that get the GPU list, each with an example of its format
  bool own_targets = false;  // whether the project's own -gencode and --offload-arch flags are kept
  // Whether a build that has kernel sources must yield GPU code. Unset means: unless it has a built-in
  // recipe.
  std::optional<bool> check_gpu_code;

  // How the component goes into an image.
  bool editable = false;      // whether its source tree goes into the image, and is installed in place
  bool replace = false;       // whether its files may overwrite files of the base image
  bool jit = false;           // whether it compiles code at run time, and so needs a compiler in the image
  Strings relax;              // the distributions that it accepts in any version, whatever it requires
  Variables image_env;        // environment variables of an image that contains the component
  Variables image_spelling;   // like `spelling`, but the results are added to `image_env`
  std::string smoke;          // a shell script that must succeed in the finished image
  std::string gpu_smoke;      // a shell script that must succeed under `slipway test`
  bool tests_imports = true;  // whether the image gets the smoke test of kit/system/smoke.sh

  // Set for a component that is not in the stack file, but builds a package of the lock that has no wheel.
  bool is_wheelless_dependency = false;

  // Whether the component is built from source.
  bool is_built() const;
  // The name of its own Python distribution. While `provides` is empty, the component's name is assumed.
  std::string distribution() const;
};

}  // namespace slipway::stack

#pragma once

// The contents of a lock file, which is saved as NAME.lock beside the stack NAME.toml. A stack describes
// images and their components, the projects to compile or install. docs/locks.md describes how locks behave.
//
// A lock "pins" what a stack leaves open: it records the commit of a branch, or the version and the hashes of
// a package. Beside its pins, each entry records its inputs, or a digest of its inputs. An entry is "fresh"
// while the stack still gives the same inputs, and "stale" otherwise. An edit of the stack therefore
// invalidates only the entries that the edit concerns.

#include <map>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// A pinned package of a Python index or of conda-forge.
struct PinnedPackage {
  std::string name;
  std::string version;    // empty if only a build of the package's source can tell the version
  Strings hashes;         // the SHA-256 of each file that fits the platform
  std::string url;        // empty for the default index, so that the lock works with any mirror of that index
  std::string commit;     // set if `url` is a git repository
  std::string directory;  // where the project is in that repository or archive
  bool source = false;    // the package has no wheel, and must be built from source
  std::string build;      // conda's build string
  bool in_base = false;   // the base image's Python has this version, so nothing is installed

  // The package as a line of a requirements file, with its hashes.
  std::string requirement() const;
  // What identifies the pinned release: its commit, or else its version, or else its hashes.
  std::string revision() const;

  bool operator==(const PinnedPackage&) const = default;
};

// A set of packages that were resolved together, such as those of one image or of one component's build.
struct Environment {
  std::string inputs;  // a digest of the resolve request; for conda, the request in words
  std::vector<PinnedPackage> pins;

  // Parsing requirements files needs Python. These two members tell without Python that an entry is fresh.
  Strings files;                // the requirements files that were read, from the stack's directory
  std::string unparsed_inputs;  // a digest of the inputs, with those files taken as plain bytes

  Strings wanted_of_base;  // the base image's packages that the stack itself requires

  // The pin of a package, or null.
  const PinnedPackage* find(const std::string& name) const;
  std::vector<PinnedPackage> without_wheels() const;
};

// A pinned base image, with the facts about the image that generating the Dockerfile needs.
struct LockedBase {
  std::string digest;       // of the manifest; empty for a base that cannot be pinned
  std::string user;         // the user in the image's configuration
  std::string cuda;         // the image's CUDA_VERSION; may be empty
  std::string rocm;         // the image's ROCM_VERSION; may be empty
  std::string glibc;        // the version of the image's glibc; empty if the version was not read
  bool lacks_nvcc = false;  // also false if the image's files were not read
};

// What a search of a component's source has found. See stack/lock/survey.hpp.
struct Survey {
  // False for a source that cannot be read, and for an entry of Slipway 0.1.0. Slipway infers nothing for
  // those.
  bool is_done = false;
  bool uses_cuda = false;
  Strings cuda_libraries;  // the names of CudaLibrary entries
  Strings imports;         // the modules and CMake packages that the build files load, with normalised names
};

// What a project's uv.lock and [tool.uv] say. Empty for a project without that file.
struct UvProject {
  std::string inputs;       // a digest of the files and the settings that the other members come from
  bool is_virtual = false;  // uv installs only the project's dependencies
  Strings pins;             // a requirement with an exact version or a URL for each dependency
  Variables indexes;        // as Component::indexes
  Strings overridden;       // as Component::overridden
  Strings omitted;          // as Component::omitted
  Variables members;        // the directory of each dependency that is a local project, from the source's top
  Strings build_requires;   // "PACKAGE REQUIREMENT" for each extra build dependency
  Strings build_env;        // "PACKAGE NAME=VALUE" for each extra build variable
};

// What the files of a component's source, such as pyproject.toml, say about the project.
struct Project {
  std::string kind;        // "python", "cargo", "cmake", "autotools" or "make"; empty if not recognised
  std::string name;        // the normalised name of the Python distribution; may be empty
  bool pure = false;       // the project is pure Python, so none of its files can hold GPU code
  Strings build_requires;  // Python requirements of the build
  Strings run_requires;    // Python requirements at run time
  std::string version;     // empty unless the files state it literally; not saved in the lock
  // What the project's requirements files say in vain; not saved in the lock.
  std::vector<Warning> warnings;
};

// The pins of a component that is built from source.
struct LockedComponent {
  std::string source;   // source_description_of() the component; the entry is stale if that text changes
  std::string commit;   // for a git source
  std::string tag;      // for a git source whose ref is a tag
  std::string version;  // for an sdist
  std::string sha256;   // for an sdist or an archive
  Variables patches;    // the full commit hash or the SHA-256 of each patch, by Patch::name
  std::string inputs;   // a digest of the settings with which `project` was read
  Project project;
  Survey survey;
  UvProject uv;
  Strings back_end_requires;  // build requirements that the project's back end has asked for in a preflight
  Strings late_requires;      // requirements that setup.py computes, which only the built wheel revealed

  // What identifies the pinned source: the first of commit, version, sha256 and source that is set.
  std::string revision() const;
};

// The entries for one platform, and for one combination of the stack's matrix.
struct Lock {
  std::string kit;                          // a digest of the build scripts in kit/ at the time of locking
  std::map<std::string, LockedBase> bases;  // by Base::image
  Variables downloads;                      // the SHA-256 of repository keys and of images' files, by URL
  std::map<std::string, LockedComponent> components;
  std::map<std::string, Environment> python;
  std::map<std::string, Environment> conda;
  std::map<std::string, Files> recipes;  // copies of the built-in recipes (per-project defaults) in use

  // Copies the downloads, components and environments that `other` has and this lock lacks.
  void add_missing_entries(const Lock& other);
};

// The text for LockedComponent::source.
std::string source_description_of(const Component& component);

// Finishes a digest in the form that locks store: the first 16 hexadecimal digits.
std::string finish_lock_digest(KeyHasher& hasher);

// A line for each pin that was added, moved or removed, such as "moved numpy (image): 2.1.0 -> 2.2.0".
Strings describe_changes(const Lock& before, const Lock& after);

}  // namespace slipway::stack

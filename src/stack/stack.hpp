#pragma once

// A stack is a TOML file that names a base image, some GPUs, and the components (projects such as
// PyTorch) to compile for those GPUs. This header holds the parsed form of that file.
// A stack becomes a Dockerfile in three steps:
//
//   1. read/     parses the file into a Stack, and applies each component's recipe (its default settings).
//   2. lock/     fixes the exact versions of the base, the sources and the Python packages in a Lock.
//   3. render/   writes a Dockerfile from the Stack and the Lock.
//
// A Stack is plain data. Reading a Stack needs no network, no locked version, and no component's source.
// docs/stacks.md describes the keys of the file.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "gpu/target.hpp"
#include "image/platform.hpp"
#include "stack/collections.hpp"
#include "stack/component.hpp"
#include "stack/embedded.hpp"
#include "stack/image.hpp"
#include "stack/requirement_text.hpp"

namespace slipway::stack {

// A base image. Exactly one of `image` and `bootstrap` is set.
struct Base {
  std::string image;      // an image reference, or a local image such as oci-layout://PATH
  std::string bootstrap;  // a Debian suite, which is bootstrapped from its packages without a registry
  std::string snapshot;   // the time of Debian's packages, such as 20250401T000000Z; empty for the newest
  SourceLocation place;

  std::string str() const;
};

// The Python interpreter of the builds and the images.
struct Python {
  enum class From {
    Any,           // the first of the three below that has the version
    Base,          // an interpreter that the base image already has
    Distribution,  // a system package of the base image's Linux distribution
    CondaForge,
  };

  std::string version;  // such as "3.12"; empty if the stack has no Python
  From from = From::Any;
};

// The CUDA or ROCm toolkit, which contains the GPU compiler.
struct Toolkit {
  enum class From {
    Unspecified,  // the stack has no key `toolkit`
    Base,         // the base image has the compiler
    Packages,     // the compiler is installed from system packages
    Wheels,       // the compiler is installed from NVIDIA's Python wheels
    CondaForge,   // the compiler is installed from conda-forge
  };

  From from = From::Unspecified;
  std::string version;             // empty if unknown
  bool is_version_stated = false;  // false if the version comes from the base image's name or variables
  // These two lists hold Python requirements for From::Wheels, and otherwise system packages.
  Strings packages;  // installed for builds only
  Strings runtime;   // installed in the images too
};

// An additional repository of system packages.
struct Repository {
  std::string family;   // "apt" or "dnf"
  std::string address;  // "URL SUITE COMPONENT..." for apt, or a URL for dnf
  // The signing key: a path from the stack's directory, a URL, or an absolute path in the base image.
  // Empty for a repository that is marked as trusted, or that uses the keys of the base's distribution.
  std::string key;
  std::string priority;  // a number for the package manager; may be empty
  SourceLocation place;
};

// The table [build], which applies to the build of every component.
struct SharedBuildSettings {
  Needs tools;
  Variables env;
  std::vector<Script> run;         // shell steps
  std::vector<Script> dockerfile;  // raw Dockerfile lines
};

class RecipeCatalogue;

struct Stack {
  fs::path file;
  image::Platform platform = image::Platform::host();  // what the stack is locked for; no key sets it
  Base base;
  std::optional<Base> runtime_base;  // if set, the images start from this base, and only builds from `base`
  Python python;
  std::string glibc;              // the base image's version, which decides the wheels that fit
  bool glibc_is_guessed = false;  // true if the file has no key `glibc`; locking then reads the real version
  std::string exclude_newer;  // Python packages uploaded after this date or time are ignored; may be empty
  std::vector<gpu::Target> gpus;  // all of one vendor
  SourceLocation gpus_place;
  Strings arm_only_gpus;  // those of the named products that come only with an Arm processor
  std::string cpu;  // the processor that takes the place of -march=native; empty means a portable baseline
  Toolkit toolkit;
  std::vector<Repository> repositories;
  SharedBuildSettings build;
  std::vector<Component> components;  // each comes after the components that it is built against
  // The components that were dropped, because they have gpus = "supported" and support none of `gpus`.
  std::map<std::string, SourceLocation> left_out;
  std::vector<Image> images;                     // the main image, and then the variants
  std::map<std::string, Files> builtin_recipes;  // the files of the built-in recipes in use, by recipe name
  std::shared_ptr<const RecipeCatalogue> catalogue;  // for the components that the lock adds; may be null

  // The directory at which the stack's relative paths start.
  fs::path directory() const { return file.has_parent_path() ? file.parent_path() : "."; }
  const Base& base_of_images() const { return runtime_base ? *runtime_base : base; }
  // A devel image starts from the base that has the compilers.
  const Base& base_of(const Image& image) const { return image.toolkit ? base : base_of_images(); }
  bool has_devel_image() const;
  const Image& main_image() const { return images.front(); }

  // The component with this name, or null.
  const Component* find(const std::string& name) const;
  // The components that `component` is built against, directly or indirectly, in the order of `components`.
  std::vector<const Component*> dependencies_of(const Component& component) const;
  // The components that an image contains, in the order of `components`.
  std::vector<const Component*> components_of(const Image& image) const;
};

// Moves each component after the components that it is built against, and otherwise keeps the order.
// Every name in Component::against must be a component. A cycle is an input error.
void sort_components(Stack& stack);

// Throws an input error if two components of an image provide the same Python distribution,
// or if an image leaves out a Python component that another of its components is built against.
void check_images(const Stack& stack);

// Throws an input error if this version of the toolkit cannot compile for one of the stack's GPUs.
// An empty version passes.
void check_toolkit(const Stack& stack, const std::string& version);

}  // namespace slipway::stack

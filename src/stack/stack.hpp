#pragma once

// A stack file with its recipes laid in: plain data, checked, and read without the network, the lock's pins
// or any source. docs/stacks.md and docs/recipes.md give the meaning of each member.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "gpu/target.hpp"
#include "stack/embedded.hpp"

namespace slipway::stack {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

template <class Item>
void append(std::vector<Item>& to, const std::vector<Item>& items) {
  for (const Item& item : items) {
    if (std::find(to.begin(), to.end(), item) == to.end()) to.push_back(item);
  }
}

struct Needs {
  Words system;  // NAME, apt:NAME or dnf:NAME
  Words pip;
  Words requirements;
  Words conda;
};

struct Source {
  enum class Kind { None, Git, Sdist, Archive, AptSource, Path, InBase, Wheel, Preinstalled };
  Kind kind = Kind::None;
  std::string where;  // a URL or a path; for Sdist and Wheel, a specifier such as "==1.0", or empty for any
  std::string ref;
  std::string sha256;
  std::string index;
  bool submodules = true;
  Words submodule_paths;  // empty is all
  Words sparse;
  bool lfs = false;
  bool apt_patches = false;
  Words apt_archives;  // the further upstream archives of a source package, by their component names

  // Whether `where` is on this machine. It then starts at the stack's directory, unless it is absolute.
  bool is_local() const;
  std::string str() const;  // for people, and for the lock to tell that it changed
};

// A file, a text or a commit.
struct Patch {
  std::string name;  // the file's path, or the commit as written
  std::optional<std::string> text;
  bool is_commit = false;
  std::string git;
  Words paths;
  Place place;
};

struct Component {
  std::string name;
  Place place;
  std::string recipe;
  Source source;
  std::string directory;
  Words provides;  // normalised; the first is its own
  Words extras;
  Words against;
  std::vector<gpu::Target> gpus;  // as it is compiled
  bool has_gap = false;
  std::vector<Patch> patches;
  std::string compiler;
  Variables env;
  Words options;
  Needs tools;
  Needs run;
  Words late_requires;  // of the lock: what only its built wheel told
  std::string prepare;
  std::string build;
  Words expect;
  bool metadata = true;
  uint64_t job_memory = 2'000'000'000;
  std::optional<Words> targets;
  Words prefer;
  Variables spelling;
  bool own_targets = false;
  bool editable = false;
  bool replace = false;
  bool jit = false;
  Words relax;
  Variables image_env;
  Variables image_spelling;
  std::string smoke;
  bool is_pinned_package = false;  // not in the file: it stands for a pin that has no wheel

  bool is_built() const {
    return source.kind != Source::Kind::Wheel && source.kind != Source::Kind::Preinstalled;
  }
  // Its own distribution, as far as that is known.
  std::string distribution() const;
};

struct ImageFile {
  enum class Kind { Local, Text, Url };
  Kind kind = Kind::Local;
  std::string from;  // the path, the text or the URL
  std::string to;
  std::string mode;
  std::string owner;
  Place place;
};

// Shell, or lines of a Dockerfile.
struct Script {
  std::string text;
  Place place;
};

// The image, or a variant with all that it inherits.
struct Image {
  std::string name;
  Place place;
  Words pip;
  Words requirements;
  std::string pylock;
  Words indexes;
  Words packages;
  std::vector<ImageFile> files;
  Variables env;
  Variables prepend;
  Variables append;
  Variables labels;
  Words ports;
  std::string user;
  std::string workdir;
  std::optional<Words> entrypoint;
  std::optional<Words> cmd;
  Words writable;
  std::set<std::string> without;
  std::map<std::string, Words> relax;
  std::vector<Script> run;
  std::vector<Script> dockerfile;
  std::vector<Script> smoke;
  bool install = true;
  std::optional<Words> wheels;
};

struct Base {
  std::string image;
  std::string bootstrap;  // a suite, in place of an image
  Place place;

  std::string str() const { return bootstrap.empty() ? image : "bootstrap://" + bootstrap; }
};

struct Python {
  enum class From { Any, Base, Distribution, CondaForge };
  std::string version;  // empty if the stack has no Python
  From from = From::Any;
};

struct Toolkit {
  enum class From { Unsaid, Base, Packages, Wheels };
  From from = From::Unsaid;
  std::string version;  // empty if unknown
  Words packages;
  Words runtime;
};

struct Repository {
  std::string family;  // apt or dnf
  std::string address;
  std::string key;  // empty if it is trusted, or the distribution's own
  std::string priority;
  Place place;
};

struct Stack {
  fs::path file;
  Base base;
  std::optional<Base> runtime_base;
  Python python;
  std::string glibc;
  bool glibc_is_guessed = false;  // from the base's name
  std::string exclude_newer;      // a day or a time, as uv takes it
  std::vector<gpu::Target> gpus;  // of one vendor
  Place gpus_place;
  Toolkit toolkit;
  std::vector<Repository> repositories;
  struct {
    Needs tools;
    Variables env;
    std::vector<Script> run;
    std::vector<Script> dockerfile;
  } build;
  std::vector<Component> components;             // each after those that it is built against
  std::map<std::string, Place> left_out;         // components that support none of the GPUs
  std::vector<Image> images;                     // the first is [image]
  std::map<std::string, Files> builtin_recipes;  // those in use

  fs::path directory() const { return file.has_parent_path() ? file.parent_path() : "."; }
  const Base& base_of_images() const { return runtime_base ? *runtime_base : base; }
  const Component* find(const std::string& name) const;
  // All that a component is built against, directly or not, in the stack's order.
  std::vector<const Component*> below(const Component& component) const;
  std::vector<const Component*> components_of(const Image& image) const;
};

// Puts each component after those that it is built against. A cycle is an input error.
void sort_components(Stack& stack);
// Refuses an image in which two components provide one distribution, or one lacks what it was built against.
void check_images(const Stack& stack);
// Refuses a GPU that this version of the toolkit cannot target.
void check_toolkit(const Stack& stack, const std::string& version);

// The normalised name that a requirement starts with; empty if it starts with none, as a path or a URL does.
std::string required_name(std::string_view requirement);

}  // namespace slipway::stack

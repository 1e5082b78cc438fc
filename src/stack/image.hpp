#pragma once

// The settings of one image in a stack, the TOML file that describes what to build. The image is either the
// main image in [image], or a variant in [variants.NAME], which is written as changes to another image. Most
// members hold the TOML key of the same name, which docs/stacks.md describes.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "stack/collections.hpp"

namespace slipway::stack {

// The Image::name of [image], which is also the default build target.
constexpr const char* kMainImageName = "image";

// A file that is added to an image.
struct ImageFile {
  enum class Kind { Local, Text, Url };

  Kind kind = Kind::Local;
  std::string from;   // by kind: a path on the host, the file's content, or a URL
  std::string to;     // an absolute path in the image
  std::string mode;   // octal digits; may be empty
  std::string owner;  // USER or USER:GROUP; may be empty
  SourceLocation place;
};

// A shell script, or raw lines of a Dockerfile.
struct Script {
  std::string text;
  SourceLocation place;
};

// The members of a variant include everything that the variant inherits.
struct Image {
  std::string name;
  SourceLocation place;

  // What is installed.
  Strings pip;           // Python requirements
  Strings requirements;  // paths of requirements files, from the stack's directory
  std::string pylock;    // the path of a pylock.toml; may be empty
  Strings indexes;       // Python indexes that are searched before the default index
  Strings packages;      // system packages, as NAME, apt:NAME or dnf:NAME; a final "?" means optional
  std::vector<ImageFile> files;
  bool slim = false;     // whether the code for other GPUs than the stack's is dropped
  Strings slim_also;     // as --slim-also
  bool toolkit = false;  // a devel image, which has the compilers and headers of the builds
  // From the lock, for a devel image: nvcc and CUDA's libraries, if Slipway supplies them.
  Strings cuda_wheels;
  Strings cuda_conda_packages;

  // The image's configuration.
  Variables env;
  Variables prepend;  // text that goes before the base image's value of an environment variable
  Variables append;   // text that goes after the base image's value of an environment variable
  Variables labels;
  Strings ports;
  std::string user;                   // empty keeps the base image's user
  std::string workdir;                // empty keeps the base image's working directory
  std::optional<Strings> entrypoint;  // unset adds no ENTRYPOINT instruction
  std::optional<Strings> cmd;         // unset adds no CMD instruction

  Strings writable;                      // directories that group 0 may write to
  std::set<std::string> without;         // the components (the stack's projects) that are left out
  std::map<std::string, Strings> relax;  // for each distribution, the dependencies that may have any version

  std::vector<Script> run;         // shell steps that run as root, after everything is installed
  std::vector<Script> dockerfile;  // raw Dockerfile lines, which come last
  std::vector<Script> smoke;       // shell scripts that must succeed in the finished image
  std::vector<Script> gpu_smoke;   // shell scripts that must succeed under `slipway test`

  // Only a variant can set these two members.
  bool install = true;            // if false, wheels are copied to /opt/wheels and are not installed
  std::optional<Strings> wheels;  // if set, the result is only the wheels of these components, and no image
};

}  // namespace slipway::stack

#pragma once

// One call of a compiler, and what its arguments say about caching it.
//
// The cache understands few of a compiler's options. All arguments are in the key, and the compile's inputs
// and outputs are found by watching its system calls.

#include <cstdint>
#include <string>
#include <vector>

#include "compiles/tool.hpp"

namespace slipway::compiles {

struct Command {
  Tool tool = Tool::Unknown;
  std::string program;  // the compiler's path, with symlinks resolved
  std::vector<std::string> args;
  // The arguments, and the words of the response files and variables that add arguments.
  std::vector<std::string> words;
  std::vector<std::string> env;
  std::string directory;  // the working directory
  uint32_t uid = 0;
  bool has_terminal = false;  // a compiler colours its messages for a terminal

  bool has_word(std::string_view word) const;
  bool has_word_starting(std::string_view prefix) const;
  // The values of an option that is written as "-L VALUE" or "-LVALUE".
  std::vector<std::string> values_of(std::string_view option) const;
  // Makes `path` absolute. Leaves ".." in place, because a symlink may precede it.
  std::string absolute(std::string_view path) const;
};

// How a call counts in the statistics.
enum class Role {
  None,    // not a compile, as when the call links, preprocesses or prints a version
  Whole,   // the compile of a source file
  Target,  // the part of a CUDA or HIP compile that is for one GPU target
  Phase,   // another part of such a compile
};

Role role_of(const Command& command);

// The absolute paths of the words that look like the names of source files.
std::vector<std::string> source_files(const Command& command);

// Whether the source comes from standard input, or the result goes to standard output.
bool uses_standard_streams(const Command& command);

// Returns why the call must not be cached, or an empty string.
std::string objection_to(const Command& command);

// Whether two runs of the command are expected to write the same files.
bool is_reproducible(const Command& command);

// The directories that the compiler lists only to find files that the arguments already determine.
std::vector<std::string> irrelevant_listings(const Command& command);

}  // namespace slipway::compiles

#pragma once

// Raises the number of parallel jobs of make, ninja and Bazel, which is called "widening".
//
// When several nodes run the same step, most compiles on each node only wait for another node's result. Such
// a compile still counts as a job of the build tool. So the tool must be allowed far more jobs than the node
// has cores, or the tool would never reach the files that no node has started.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiles/command.hpp"
#include "compiles/file_view.hpp"

namespace slipway::compiles {

struct Widening {
  unsigned jobs = 0;  // 0 leaves every tool as it is
  // A Makefile that is run without parallel jobs may rely on the order of its rules.
  bool includes_serial_make = false;
};

// Recognises a program by its file name. Symlinks in `path` must be resolved already.
bool is_build_tool(std::string_view path);

// Whether the command is a make that runs one job at a time, and whose Makefile may rely on that.
// "-j$(nproc)" on one core counts too, since make's arguments cannot tell it from a deliberate "-j1".
bool is_serial_make(const Command& command, const FileView& files);

struct AddedArguments {
  size_t position = 0;  // an index into Command::args
  std::vector<std::string> words;
};

// Returns nullopt if the command must stay as it is. The added arguments override the command's own.
std::optional<AddedArguments> widening_arguments(const Command& command, const FileView& files,
                                                 const Widening& widening);

}  // namespace slipway::compiles

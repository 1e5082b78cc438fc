#pragma once

// Finds the inputs of a compile that no system call names. They follow from the files that the compile has
// read and written.

#include <map>
#include <string>
#include <vector>

#include "compiles/command.hpp"
#include "compiles/file_view.hpp"
#include "compiles/input.hpp"

namespace slipway::compiles {

using AnsweredInputs = std::map<Input, Answer>;

// PATH and the loader's cache are not inputs themselves. The outcomes of the searches in them are.
std::vector<Input> searches_behind(const AnsweredInputs& inputs, const Command& command);

// Each pair of equal headers that have "#pragma once". GCC tells such headers apart by their times.
std::vector<Input> twins_among(const AnsweredInputs& inputs);

// The variables that a Rust crate may have read. `dependency_files` has the text of each ".d" output.
std::vector<Input> variables_of_crate(const AnsweredInputs& inputs,
                                      const std::vector<std::string>& dependency_files,
                                      const FileView& files);

}  // namespace slipway::compiles

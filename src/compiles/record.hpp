#pragma once

// The record of one compile: what the compile asked, and what it wrote. The content of the outputs is kept
// apart, and is loaded only for a hit. Every path has placeholders for the compile's random names.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiles/input.hpp"
#include "compiles/random_names.hpp"

namespace slipway::compiles {

struct RecordedInput {
  Input input;
  std::string value;  // Answer::value
};

struct Output {
  std::string path;
  bool is_executable = false;
};

// Text that the compiler printed, such as warnings.
struct Message {
  int descriptor = 0;  // standard output or standard error
  std::string text;
};

struct Record {
  std::vector<RandomName> names;
  std::vector<RecordedInput> inputs;
  std::vector<Output> outputs;
  std::vector<Message> messages;
  double seconds = 0;  // the compile's processor time

  std::string encode() const;
  // Returns nullopt for damaged bytes. A new layout needs a new purpose in the key; see compile.cpp.
  static std::optional<Record> decode(std::string_view bytes);
};

}  // namespace slipway::compiles

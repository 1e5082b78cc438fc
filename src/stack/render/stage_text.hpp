#pragma once

// The text of one stage of a rendered Dockerfile, in a form that can be given other names.
// Only the places where the Dockerfile's syntax names a stage or a context are renamed. So users' own text,
// such as a script or a heredoc, never changes.

#include <functional>
#include <string>
#include <vector>

#include "stack/render/writer.hpp"

namespace slipway::stack {

// Gets the name of a stage, a context or an image, and returns the name to write.
using Renamer = std::function<std::string(const std::string&)>;

struct InstructionText {
  Strings comments;  // the comment lines and empty lines above the instruction
  std::string text;  // all the instruction's lines, each with its newline
  InstructionOrigin origin;
};

struct StageText {
  std::string name;
  std::string base;                           // what follows FROM
  std::vector<InstructionText> instructions;  // the FROM comes first

  Rendered renamed(const std::string& new_name, const Renamer& rename) const;
  // The same text, without the comments above the FROM.
  std::string renamed_body(const std::string& new_name, const Renamer& rename) const;
};

// The comment lines at the top of the Dockerfile, which belong to no stage.
std::string heading_of(const Rendered& rendered);

// The Dockerfile must be valid.
std::vector<StageText> split_into_stages(const Rendered& rendered);

}  // namespace slipway::stack

#pragma once

// A Dockerfile as typed instructions. Nothing is expanded or resolved: that is the planner's job.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "dockerfile/instructions.hpp"
#include "dockerfile/limits.hpp"

namespace slipway::dockerfile {

struct Comment {
  int line = 0;
  std::string text;  // after the "#", trimmed
};

// Where an instruction stands, and how it was written.
struct Written {
  std::string keyword;                    // in upper case
  std::string text;                       // its lines joined, without comments and heredocs
  Place place;                            // its first line
  int last_line = 0;                      // heredocs included
  std::vector<std::string> continuation;  // the lines after the first, as written, up to any heredoc
  std::vector<Comment> comments;          // those above it since the instruction before, and those inside it

  // The first place where `word` stands in these lines; failing that, the first line.
  Place place_of(std::string_view word) const;
  // What follows the name in each comment "# slipway: NAME ...".
  std::vector<std::string> hints(std::string_view name) const;
};

struct Instruction {
  Written written;
  Action action;
};

struct Stage {
  Written written;
  From from;
  std::vector<Instruction> instructions;
};

// The "# check=" directive.
struct Checks {
  std::vector<std::string> skip;  // rule names, or "all"
  bool warnings_are_errors = false;
};

struct Dockerfile {
  std::string file_name;
  char escape = '\\';
  std::string syntax;
  Checks checks;
  std::vector<Instruction> global_args;  // each holds an Arg
  std::vector<Stage> stages;             // at least one
  std::vector<Warning> warnings;
  std::string bytes;  // that it was parsed from
};

// Takes UTF-8 and UTF-16, with any line ends. Whatever is wrong is an input error with a place.
Dockerfile parse(std::string_view bytes, const std::string& file_name);

// Refuses a front end, as "# syntax=" names one, that is not a version 1 of docker/dockerfile.
void require_known_syntax(std::string_view image);

// One ONBUILD trigger of an image's config. The instruction and its errors get `place`.
Instruction parse_trigger(std::string_view trigger, const Place& place);

}  // namespace slipway::dockerfile

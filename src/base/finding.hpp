#pragma once

// The results of `slipway check`, which examines Dockerfiles, and of `slipway audit`, which examines images.

#include <optional>
#include <string>

#include "base/error.hpp"

namespace slipway {

enum class Severity { Error, Warning, Note };

// The word for a severity in reports.
inline const char* name_of(Severity severity) {
  if (severity == Severity::Error) return "error";
  if (severity == Severity::Warning) return "warning";
  return "note";
}

// A problem that a rule detected.
struct Finding {
  std::string rule;  // the stable name of the rule
  Severity severity = Severity::Warning;
  std::string message;
  std::string remedy;
  std::optional<SourceLocation> place;  // set if the problem is in a file that a user wrote
  std::string path;                     // set if the problem is in a file of an image
  std::string package;                  // the installed package that has the problem, if known
  bool is_from_base = false;  // whether the base image alone has this finding too; set by `audit --base`
};

// Converts a warning to a finding with Severity::Warning.
inline Finding to_finding(const Warning& warning) {
  return {.rule = warning.rule,
          .severity = Severity::Warning,
          .message = warning.message,
          .remedy = warning.remedy,
          .place = warning.place};
}

}  // namespace slipway

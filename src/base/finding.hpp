#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"

namespace slipway {

enum class Severity { Error, Warning, Note };

inline const char* name_of(Severity severity) {
  return severity == Severity::Error ? "error" : severity == Severity::Warning ? "warning" : "note";
}

// A fault that a rule found.
struct Finding {
  std::string rule;
  Severity severity = Severity::Warning;
  std::string message;
  std::string remedy;
  std::optional<Place> place;  // in a file that a user wrote
  std::string path;            // in an image
  std::string package;
};

inline Finding finding_of(const Warning& warning) {
  return {warning.rule, Severity::Warning, warning.message, warning.remedy, warning.place};
}

}  // namespace slipway

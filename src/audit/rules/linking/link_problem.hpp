#pragma once

// A LinkProblem is a reason why one binary of an audited image would fail to load in one simulated process.
// linking.cpp decides which problems become findings in the audit's report.

#include <functional>
#include <string>

#include "audit/loader.hpp"
#include "base/finding.hpp"

namespace slipway::audit {

struct LinkProblem {
  std::string rule;
  Severity severity = Severity::Error;
  // The library concerned, if that is known. A package's problems with one library become one finding.
  std::string library;
  std::string message;  // follows the binary's file name, as in "needs libfoo.so, which is not there"
  std::string remedy;
};

// The loader takes the first library of a name that it finds, which "shadows" all other copies.
// Returns the first copy of `library` in the audited files for which `has_what_is_needed` is true.
// Returns null if there is no such copy, or if that copy is only a stub (one of CUDA's link-time stand-ins,
// which implement nothing).
const Binary* find_shadowed_copy(const Loader& loader, const std::string& library,
                                 const std::function<bool(const Binary*)>& has_what_is_needed);

// The problem that the `loaded` copy of `library` lacks a symbol or version that the `shadowed` copy has.
LinkProblem shadowed_library_problem(const std::string& library, const std::string& symbol_or_version,
                                     const Binary& loaded, const Binary& shadowed);

}  // namespace slipway::audit

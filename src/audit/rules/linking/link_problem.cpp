// Finds and describes a "shadowed" library: a copy that has the symbol or version that a binary needs, but
// that the dynamic loader passes over because it finds another copy first.

#include "audit/rules/linking/link_problem.hpp"

#include <fmt/core.h>

namespace slipway::audit {

const Binary* find_shadowed_copy(const Loader& loader, const std::string& library,
                                 const std::function<bool(const Binary*)>& has_what_is_needed) {
  for (const Binary* copy : loader.binaries_named(library)) {
    if (!has_what_is_needed(copy)) continue;
    // A link-time stub library defines every symbol, but loading the stub would not help.
    if (copy->is_stub()) return nullptr;
    return copy;
  }
  return nullptr;
}

LinkProblem shadowed_library_problem(const std::string& library, const std::string& symbol_or_version,
                                     const Binary& loaded, const Binary& shadowed) {
  return {
      .rule = "ShadowedLibrary",
      .library = library,
      .message = fmt::format("needs {} of {}, but {} lacks it and shadows {}, which has it",
                             symbol_or_version, library, loaded.path.str(), shadowed.path.str()),
      .remedy = "remove the older copy, or put the directory of the right copy first in the search path",
  };
}

}  // namespace slipway::audit

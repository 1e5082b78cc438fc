#pragma once

// Checks that a binary's needed libraries are found, and define the symbol versions that the binary needs.

#include <string>
#include <vector>

#include "audit/rules/linking/link_problem.hpp"
#include "audit/rules/rules.hpp"

namespace slipway::audit {

// The libraries that `binary` needs, and that neither `process` nor the host supplies.
// `binary` must be one of the objects of `process`.
std::vector<std::string> find_missing_libraries(const Binary& binary, const Process& process, Loader& loader);

// The MissingLibrary problem for a library that find_missing_libraries() returned.
LinkProblem missing_library_problem(const std::string& library, const Loader& loader);

// Whether dlopen() fails for a library that asks for an executable stack.
bool glibc_refuses_executable_stacks(const AuditContext& context);
LinkProblem executable_stack_problem();

// A SymbolVersion or ShadowedLibrary problem for each library that lacks a version that `binary` needs.
std::vector<LinkProblem> find_version_problems(const Binary& binary, const Process& process,
                                               const Loader& loader);

}  // namespace slipway::audit

#pragma once

// Guesses from the names of undefined symbols why they are undefined.

#include <string>
#include <vector>

#include "audit/rules/linking/link_problem.hpp"

namespace slipway::audit {

// A C++ symbol as source code would spell it, with std::string abbreviated. Other symbols stay as they are.
std::string demangle(const std::string& symbol);

// Whether the symbol is in one of torch's namespaces (c10, at, torch, caffe2), or is part of torch's C API.
bool is_torch_symbol(const std::string& symbol);

// Returns a CxxAbiMismatch, TorchAbiMismatch or UndefinedSymbol problem, whichever fits first.
// `symbols` are imports of `binary` that nothing defines, and must not be empty.
LinkProblem explain_undefined_symbols(const std::vector<std::string>& symbols, const Binary& binary,
                                      const Process& process);

}  // namespace slipway::audit

#pragma once

// Checks, for an image audit, that the symbols that a binary imports are defined in the simulated process
// that loads the binary.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "audit/rules/linking/link_problem.hpp"
#include "audit/rules/rules.hpp"

namespace slipway::audit {

class SymbolChecker {
 public:
  // Both arguments must outlive the checker.
  SymbolChecker(const AuditContext& context, const Loader& loader);

  // One problem that stands for all of the binary's undefined symbols, or nothing if the binary would load.
  // `binary` must be one of the objects of `process`.
  std::optional<LinkProblem> check(const Binary& binary, const Process& process) const;

 private:
  std::optional<LinkProblem> find_shadowing(const std::string& symbol, const Process& process) const;
  bool may_be_loaded_beforehand(const std::string& symbol, const Binary& binary) const;
  bool is_certainly_undefined(const std::string& symbol, const Binary& binary) const;
  bool is_trusted_os_binary(const Binary& binary) const;
  bool has_binary_named(const std::string& name) const;

  const AuditContext& context_;
  const Loader& loader_;
  std::vector<uint64_t> inventory_exports_;  // hashes of all binaries' exported symbols, sorted
};

}  // namespace slipway::audit

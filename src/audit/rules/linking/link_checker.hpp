#pragma once

// Simulates processes, and remembers which binaries would fail to load.
//
// Whether a library loads depends on the process. A library may rely on an RPATH that it inherits, or on
// symbols that its user has already loaded. So a binary passes if it has no problem in at least one process.

#include <map>
#include <set>
#include <vector>

#include "audit/rules/linking/runtimes.hpp"
#include "audit/rules/linking/symbols.hpp"

namespace slipway::audit {

class LinkChecker {
 public:
  // `context` must outlive the checker.
  explicit LinkChecker(AuditContext& context);

  // Loads `entry_point`, and checks each object that has not passed yet. A second call only returns the
  // process.
  const Process& check_process(const Binary& entry_point);
  // For a program that the image starts, and into which nothing else is loaded first.
  // A problem in this process stands, even if the binary passes elsewhere.
  void check_first_process(const Binary& program);

  // The problems from the first process of each binary that passes in none.
  // The keys point into one vector, so the order of the map is the order of Loader::binaries().
  const std::map<const Binary*, std::vector<LinkProblem>>& problems() const { return problems_; }
  // How many of the problems in the process keep it from loading.
  size_t count_errors(const Process& process) const;

  const RuntimeUsers& runtime_users() const { return runtime_users_; }

 private:
  std::vector<LinkProblem> find_problems(const Binary& binary, const Process& process);

  AuditContext& context_;
  SymbolChecker symbol_checker_;
  bool refuses_executable_stacks_;
  std::map<const Binary*, Process> processes_;
  std::set<const Binary*> decided_binaries_;
  std::map<const Binary*, std::vector<LinkProblem>> problems_;
  RuntimeUsers runtime_users_;
};

}  // namespace slipway::audit

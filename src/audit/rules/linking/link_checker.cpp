// Finds the reasons why a binary would fail to load: missing libraries, versions and symbols.

#include "audit/rules/linking/link_checker.hpp"

#include <algorithm>

#include "audit/rules/linking/libraries.hpp"

namespace slipway::audit {
namespace {

// A plug-in from a Debian or RPM package may need a library that exists, but is not on its search path.
// The program that opens the plug-in knows where the library is, so the plug-in is not checked at all.
bool is_os_plugin_with_private_library(const AuditContext& context, const Binary& binary,
                                       const std::string& missing_library) {
  if (binary.dynamic->is_program || !context.packages.is_owned_by_os_package(binary.path)) return false;
  return !context.loader.binaries_named(missing_library).empty();
}

}  // namespace

LinkChecker::LinkChecker(AuditContext& context)
    : context_(context),
      symbol_checker_(context, context.loader),
      refuses_executable_stacks_(glibc_refuses_executable_stacks(context)) {}

const Process& LinkChecker::check_process(const Binary& entry_point) {
  const auto [entry, is_new] = processes_.try_emplace(&entry_point);
  Process& process = entry->second;
  if (!is_new) return process;

  process = context_.loader.load(entry_point);
  for (const LoadedObject& object : process.objects) {
    const Binary* binary = object.binary;
    if (binary != &entry_point && is_gpu_runtime(*binary)) runtime_users_[binary].push_back(&entry_point);
    if (decided_binaries_.contains(binary)) continue;

    std::vector<LinkProblem> problems = find_problems(*binary, process);
    if (problems.empty()) {
      decided_binaries_.insert(binary);
      problems_.erase(binary);
    } else {
      problems_.try_emplace(binary, std::move(problems));
    }
  }
  return process;
}

void LinkChecker::check_first_process(const Binary& program) {
  for (const LoadedObject& object : check_process(program).objects) decided_binaries_.insert(object.binary);
}

size_t LinkChecker::count_errors(const Process& process) const {
  size_t count = 0;
  for (const LoadedObject& object : process.objects) {
    const auto entry = problems_.find(object.binary);
    if (entry != problems_.end())
      count += std::ranges::count(entry->second, Severity::Error, &LinkProblem::severity);
  }
  return count;
}

std::vector<LinkProblem> LinkChecker::find_problems(const Binary& binary, const Process& process) {
  Loader& loader = context_.loader;
  std::vector<LinkProblem> problems;
  for (const std::string& library : find_missing_libraries(binary, process, loader)) {
    if (is_os_plugin_with_private_library(context_, binary, library)) return {};
    problems.push_back(missing_library_problem(library, loader));
  }
  for (LinkProblem& problem : find_version_problems(binary, process, loader))
    problems.push_back(std::move(problem));

  // The libraries that a program links get their executable stack at its start.
  const bool is_opened_later = !process.objects.front().binary->dynamic->is_program;
  if (refuses_executable_stacks_ && binary.dynamic->has_executable_stack && is_opened_later) {
    problems.push_back(executable_stack_problem());
  }
  // A missing or outdated library already explains any undefined symbols.
  if (!problems.empty()) return problems;

  std::optional<LinkProblem> symbol_problem = symbol_checker_.check(binary, process);
  if (symbol_problem) problems.push_back(std::move(*symbol_problem));
  return problems;
}

}  // namespace slipway::audit

// Checks whether the programs, Python modules and libraries of an audited image or directory would load.
// check_linking() is declared in audit/rules/rules.hpp.
//
// Whether a library loads depends on the process. A library may rely on an RPATH that it inherits, or on
// symbols that its user has already loaded. So a process is simulated for each entry point: each Python
// module, and each binary that no other binary needs. Every object of each process is checked.
// A binary passes if it has no problem in at least one process. Otherwise the problems from its first
// process are reported.

#include <fmt/core.h>
#include <re2/re2.h>

#include <compare>
#include <map>
#include <set>

#include "audit/loader.hpp"
#include "audit/rules/linking/libraries.hpp"
#include "audit/rules/linking/runtimes.hpp"
#include "audit/rules/linking/symbols.hpp"
#include "audit/rules/rules.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A library with this many sibling builds (the same library, built for other CUDA or ROCm versions) counts as
// optional. Its problems are then notes, even if none of the builds loads.
constexpr size_t kSiblingsOfOptionalLibrary = 2;

// The CPU architecture that most binaries have, as an ELF e_machine value.
uint16_t most_common_machine(const std::vector<Binary>& binaries) {
  std::map<uint16_t, size_t> counts;
  for (const Binary& binary : binaries) ++counts[binary.dynamic->machine];

  uint16_t most_common = 0;
  size_t highest_count = 0;
  for (const auto& [machine, count] : counts) {
    if (count <= highest_count) continue;
    most_common = machine;
    highest_count = count;
  }
  return most_common;
}

// Stubs, caches, debug files, tests and NVIDIA's Nsight profilers are not part of what an image runs.
bool is_in_unused_directory(const Binary& binary) {
  static const RE2 pattern(R"(/(?:stubs|\.cache|pkgs|debug|tests?|nsight[^/]*)/)");
  return RE2::PartialMatch(binary.path.str(), pattern);
}

std::vector<const Binary*> find_entry_points(const std::vector<Binary>& binaries) {
  std::set<std::string> needed_names;
  for (const Binary& binary : binaries) {
    needed_names.insert(binary.dynamic->needed.begin(), binary.dynamic->needed.end());
  }
  const uint16_t machine = most_common_machine(binaries);

  std::vector<const Binary*> entry_points;
  for (const Binary& binary : binaries) {
    const DynamicInfo& dynamic = *binary.dynamic;
    const bool is_needed = needed_names.contains(dynamic.soname) || needed_names.contains(binary.path.name());
    if (is_needed && !dynamic.is_python_module) continue;
    if (dynamic.machine == machine && !is_in_unused_directory(binary)) entry_points.push_back(&binary);
  }
  return entry_points;
}

// Some packages contain one build of a library for each toolkit version, and load the build that fits.
// Such "sibling builds" have the same name without versions: libbitsandbytes_cuda128.so and
// libbitsandbytes_cpu.so both give "libbitsandbytes_.so".
std::string name_without_versions(const Binary& binary) {
  static const RE2 toolkit_or_number(R"((?:cuda|rocm|xpu|cpu|hpu)?\d*\b|\d+)");
  auto [stem, extension] = cut(binary.path.name(), '.');
  RE2::GlobalReplace(&stem, toolkit_or_number, "");
  return stem + "." + extension.value_or("");
}

// Problems with equal keys become one finding.
struct ProblemKey {
  std::string package;
  std::string rule;
  std::string library;  // empty for notes, which are merged across libraries
  Severity severity = Severity::Error;
  // Whether the file comes from the base image, and nothing that the build added uses it. Findings about such
  // files later become notes, so they must not be merged with the problem of a file that is used.
  bool is_unused_base_file = false;

  auto operator<=>(const ProblemKey&) const = default;
};

struct MergedProblems {
  size_t finding_index = 0;  // in Report::findings
  size_t count = 0;
};

class LinkingCheck {
 public:
  explicit LinkingCheck(AuditContext& context)
      : context_(context), loader_(context.inventory), symbol_checker_(context, loader_) {}

  void run() {
    for (const Binary* entry_point : find_entry_points(loader_.binaries())) check_process(*entry_point);
    report_problems();
    check_runtimes_and_driver(context_, loader_, runtime_users_);
  }

 private:
  void check_process(const Binary& entry_point) {
    const Process process = loader_.load(entry_point);
    for (const LoadedObject& object : process.objects) {
      const Binary* binary = object.binary;
      if (binary != &entry_point && is_gpu_runtime(*binary)) runtime_users_[binary].push_back(&entry_point);
      if (loadable_binaries_.contains(binary)) continue;

      std::vector<LinkProblem> problems = find_problems(*binary, process);
      if (problems.empty()) loadable_binaries_.insert(binary);
      first_problems_.try_emplace(binary, std::move(problems));
    }
  }

  std::vector<LinkProblem> find_problems(const Binary& binary, const Process& process) {
    std::vector<LinkProblem> problems;
    for (const std::string& library : find_missing_libraries(binary, process, loader_)) {
      if (is_os_plugin_with_private_library(binary, library)) return {};
      problems.push_back(missing_library_problem(binary, library, loader_, context_.inventory));
    }
    for (LinkProblem& problem : find_version_problems(binary, process, loader_)) {
      problems.push_back(std::move(problem));
    }
    // A missing or outdated library already explains any undefined symbols.
    if (!problems.empty()) return problems;

    std::optional<LinkProblem> symbol_problem = symbol_checker_.check(binary, process);
    if (symbol_problem) problems.push_back(std::move(*symbol_problem));
    return problems;
  }

  // A plug-in from a Debian or RPM package may need a library that exists, but is not on its search path.
  // The program that opens the plug-in knows where the library is, so the plug-in is not checked at all.
  bool is_os_plugin_with_private_library(const Binary& binary, const std::string& missing_library) const {
    if (binary.dynamic->is_program || !context_.packages.is_owned_by_os_package(binary.path)) return false;
    return !loader_.binaries_named(missing_library).empty();
  }

  // Whether a Python package can probably do without a binary that has this problem.
  bool is_optional_in_package(const Binary& binary, const LinkProblem& problem) const {
    if (!context_.inventory.site_packages_of(binary.path)) return false;
    // Programs inside a Python package are mostly its developers' tests and tools.
    if (binary.dynamic->is_program) return true;

    const RootPath directory = binary.path.parent();
    const std::string name = name_without_versions(binary);
    size_t sibling_count = 0;
    bool a_sibling_loads = false;
    for (const auto& [other, problems] : first_problems_) {
      if (other == &binary || other->path.parent() != directory) continue;
      if (name_without_versions(*other) != name) continue;
      ++sibling_count;
      if (loadable_binaries_.contains(other)) a_sibling_loads = true;
    }

    if (binary.dynamic->is_python_module) return a_sibling_loads && problem.rule == "MissingLibrary";
    return a_sibling_loads || sibling_count >= kSiblingsOfOptionalLibrary;
  }

  ProblemKey key_of(const Binary& binary, const LinkProblem& problem) const {
    ProblemKey key{.package = context_.packages.name_for(binary.path),
                   .rule = problem.rule,
                   .severity = problem.severity};
    if (is_optional_in_package(binary, problem)) key.severity = Severity::Note;
    if (key.severity != Severity::Note) key.library = problem.library;
    if (context_.inherited_files) {
      key.is_unused_base_file = context_.inherited_files->is_unused_base_path(binary.path);
    }
    return key;
  }

  void add_finding(const Binary& binary, const LinkProblem& problem, Severity severity) {
    std::string remedy = problem.remedy;
    if (severity == Severity::Note) remedy = "this binary is optional; to use it, " + remedy;
    context_.add_finding({
        .rule = problem.rule,
        .severity = severity,
        .message = binary.path.name() + " " + problem.message,
        .remedy = remedy,
        .path = binary.path.str(),
    });
  }

  // The first problem of each key becomes a finding, whose message counts the other problems.
  void report_problems() {
    std::vector<Finding>& findings = context_.report.findings;
    std::map<ProblemKey, MergedProblems> merged_by_key;
    for (const auto& [binary, problems] : first_problems_) {
      if (loadable_binaries_.contains(binary)) continue;
      for (const LinkProblem& problem : problems) {
        const ProblemKey key = key_of(*binary, problem);
        MergedProblems& merged = merged_by_key[key];
        if (merged.count == 0) {
          merged.finding_index = findings.size();
          add_finding(*binary, problem, key.severity);
        }
        ++merged.count;
      }
    }

    for (const auto& [key, merged] : merged_by_key) {
      if (merged.count == 1) continue;
      findings[merged.finding_index].message +=
          fmt::format(" ({} more like it in this package)", merged.count - 1);
    }
  }

  AuditContext& context_;
  Loader loader_;
  SymbolChecker symbol_checker_;
  // The binaries that have no problem in some process.
  std::set<const Binary*> loadable_binaries_;
  // For every binary that was checked, the problems in its first process.
  // The keys point into one vector, so the order of the map is the order of Loader::binaries().
  std::map<const Binary*, std::vector<LinkProblem>> first_problems_;
  RuntimeUsers runtime_users_;
};

}  // namespace

void check_linking(AuditContext& context) { LinkingCheck(context).run(); }

}  // namespace slipway::audit

// Checks whether the programs, Python modules and libraries of an audited image or directory would load.
// check_linking() is declared in audit/rules/rules.hpp.
//
// Every binary is checked, but the severity of a problem depends on whether the binary is really loaded
// (see reach/reach.hpp). Most large packages ship plug-ins for libraries that few images have.

#include <fmt/core.h>

#include <algorithm>
#include <compare>
#include <map>
#include <set>
#include <utility>

#include "audit/rules/linking/link_checker.hpp"
#include "audit/rules/rules.hpp"

namespace slipway::audit {
namespace {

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
  explicit LinkingCheck(AuditContext& context) : context_(context), checker_(context) {
    for (const auto& [path, package] : context.deleted_libraries) deleted_names_.insert(path.name());
  }

  void run() {
    for (const Load& load : context_.reach.loads) {
      const Binary& first = *load.alternatives.front();
      if (load.cause.is_command && first.dynamic->is_program) checker_.check_first_process(first);
    }
    for (const Binary* entry_point : find_entry_points(context_.loader.binaries()))
      checker_.check_process(*entry_point);
    for (const Load& load : context_.reach.loads) {
      for (const Binary* binary : load.alternatives) checker_.check_process(*binary);
    }

    for (const Load& load : context_.reach.loads) mark_loaded_binaries(load);
    report_problems();
    check_runtimes_and_driver(context_, context_.loader, checker_.runtime_users());
  }

 private:
  // Of several alternatives, the one with the fewest errors is taken.
  void mark_loaded_binaries(const Load& load) {
    const auto count_errors = [&](const Binary* binary) {
      return checker_.count_errors(checker_.check_process(*binary));
    };
    const Binary& best = **std::ranges::min_element(load.alternatives, {}, count_errors);
    for (const LoadedObject& object : checker_.check_process(best).objects) {
      const bool is_new = context_.loaded_binaries.emplace(object.binary, load.cause).second;
      if (is_new && object.is_missing_from_cache) report_stale_cache(*object.binary);
    }
  }

  // One finding is enough, since one command repairs the whole cache.
  void report_stale_cache(const Binary& library) {
    if (std::exchange(has_reported_stale_cache_, true)) return;
    context_.add_finding({
        .rule = "StaleLoaderCache",
        .severity = Severity::Warning,
        .message = library.path.name() +
                   " is in a directory of ld.so.conf, but not in ld.so.cache, which is what the loader reads",
        .remedy = "run ldconfig after installing the library; only NVIDIA's runtime does that when a "
                  "container starts",
        .path = library.path.str(),
    });
  }

  // Some packages contain one build of a library for each toolkit version, and load the build that fits.
  bool has_sibling_build(const Binary& binary) const {
    const RootPath directory = binary.path.parent();
    const std::string name = name_without_versions(binary.path);
    return std::ranges::any_of(context_.loader.binaries(), [&](const Binary& other) {
      return &other != &binary && other.path.parent() == directory &&
             name_without_versions(other.path) == name;
    });
  }

  Severity severity_of(const Binary& binary, const LinkProblem& problem) const {
    if (context_.loaded_binaries.contains(&binary)) {
      const ProcessState& state = context_.start.final_state;
      const bool has_relative_entry =
          (":" + state.variable("LD_LIBRARY_PATH")).find(":.") != std::string::npos;
      const bool may_be_found = (state.has_unknown_library_path || has_relative_entry) &&
                                problem.rule == "MissingLibrary" &&
                                !context_.loader.binaries_named(problem.library).empty();
      return may_be_found ? Severity::Note : problem.severity;
    }
    // No package ships with these two faults. They arise in the image, and show when some feature is first
    // used.
    const bool lost_its_library =
        problem.rule == "MissingLibrary" && deleted_names_.contains(problem.library);
    const bool is_for_other_torch = problem.rule == "TorchAbiMismatch" && !has_sibling_build(binary);
    return lost_its_library || is_for_other_torch ? Severity::Warning : Severity::Note;
  }

  ProblemKey key_of(const Binary& binary, const LinkProblem& problem) const {
    ProblemKey key{.package = context_.packages.name_for(binary.path),
                   .rule = problem.rule,
                   .severity = severity_of(binary, problem)};
    const Package* conda_package = context_.packages.conda_owner(binary.path);
    if (conda_package != nullptr) key.package = conda_package->name;
    if (key.severity != Severity::Note) key.library = problem.library;
    if (context_.inherited_files) {
      key.is_unused_base_file = context_.inherited_files->is_unused_base_path(binary.path);
    }
    return key;
  }

  void add_finding(const Binary& binary, const LinkProblem& problem, Severity severity) {
    std::string remedy = problem.remedy;
    const auto loaded = context_.loaded_binaries.find(&binary);
    if (loaded == context_.loaded_binaries.end()) {
      remedy = "neither the command nor an import is known to load this binary; to use it, " + remedy;
    } else if (severity == Severity::Note) {
      remedy = "unless the entrypoint's LD_LIBRARY_PATH leads to the library, " + remedy;
    } else if (!loaded->second.text.empty()) {
      remedy = loaded->second.text + " loads this binary; " + remedy;
    }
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
    for (const auto& [binary, problems] : checker_.problems()) {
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
  LinkChecker checker_;
  std::set<std::string> deleted_names_;
  bool has_reported_stale_cache_ = false;
};

}  // namespace

void check_linking(AuditContext& context) { LinkingCheck(context).run(); }

}  // namespace slipway::audit

// Checks the `needs` of knowledge/packages: what a package opens, runs or writes only when it is used. An
// image without these things starts, and fails later on the GPU's machine. The knowledge names the rules.
// check_later_needs() is declared in audit/rules/rules.hpp.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "audit/knowledge/knowledge.hpp"
#include "audit/rules/later/library_version.hpp"
#include "audit/rules/rules.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A Python package, or a shared library, that has needs.
struct Subject {
  std::string name;
  RootPath path;
  const Binary* library = nullptr;                  // null for a Python package
  std::map<std::string, std::string> placeholders;  // such as "{site}"
};

class NeedsCheck {
 public:
  explicit NeedsCheck(AuditContext& context)
      : context_(context), inventory_(context.inventory), state_(context.start.final_state) {}

  void check_package(const Package& package) {
    const RootPath site = package.metadata_path.parent();
    const Subject subject{.name = package.name,
                          .path = package.metadata_path,
                          .placeholders = {{"{site}", site.is_root() ? "" : site.str()},
                                           {"{python}", python_version_of_site(site)}}};
    for (const PackageKnowledge* known : knowledge().about_package(package.name)) check(subject, *known);
  }

  void check_library(const Binary& library) {
    for (const PackageKnowledge* known : knowledge().about_library(library.path.name())) {
      if (known->needs.empty()) continue;
      Subject subject{.name = library.path.name(), .path = library.path, .library = &library};
      subject.placeholders["{directory}"] = library.path.parent().str();
      const Version release = first_components(version_of_library(context_, library), 2);
      subject.placeholders["{release}"] = format_version(release);
      subject.placeholders["{symbol_version}"] = "*";
      for (std::string_view version : library.dynamic->defined_versions) {
        if (!known->symbol_version.empty() && consume_prefix(version, known->symbol_version)) {
          subject.placeholders["{symbol_version}"] = version;
        }
      }
      check(subject, *known);
    }
  }

 private:
  // Unmet needs with one rule and one reason become one finding.
  void check(const Subject& subject, const PackageKnowledge& known) {
    std::map<std::string, Finding> findings;
    for (const Need& need : known.needs) {
      if (!applies(subject, need) || is_met(subject, need)) continue;
      const std::string what = expand(subject, need.what).value_or(need.what);
      const auto [entry, is_new] = findings.try_emplace(need.rule + need.because);
      if (!is_new) {
        entry->second.message += " and " + what;
        continue;
      }
      entry->second = {.rule = need.rule,
                       .severity = need.severity,
                       .message = fmt::format("{} {}, and needs {}", subject.name, need.because, what),
                       .remedy = need.remedy,
                       .path = subject.path.str()};
    }

    for (auto& [key, finding] : findings) {
      if (subject.library == nullptr) {
        context_.add_package_finding(subject.name, std::move(finding));
      } else {
        context_.add_finding(std::move(finding));
      }
    }
  }

  bool applies(const Subject& subject, const Need& need) {
    if (need.for_gpus) {
      if (std::ranges::count(context_.report.gpus, *need.for_gpus, &gpu::Target::vendor) == 0) return false;
    } else if (!inventory_.is_system()) {
      return false;  // a directory of the host may use the host's files, programs and variables
    }
    return need.if_file.empty() || has_file(subject, expand(subject, need.if_file).value_or(""));
  }

  bool is_met(const Subject& subject, const Need& need) {
    const auto any_is = [&](const std::vector<std::string>& templates, const auto& predicate) {
      return std::ranges::any_of(expand_all(subject, templates), predicate);
    };
    if (need.user_name && (context_.user.has_name() || state_.has_unknown_accounts)) return true;
    return any_is(need.variables, [&](const std::string& name) { return !state_.variable(name).empty(); }) ||
           may_write(subject, need.writable) ||
           any_is(need.programs, [&](const std::string& name) { return has_program(name); }) ||
           any_is(need.libraries,
                  [&](const std::string& pattern) { return has_library(subject, pattern); }) ||
           any_is(need.files, [&](const std::string& pattern) { return has_file(subject, pattern); });
  }

  // A package takes the directory that its own variable names, and does not fall back to another.
  bool may_write(const Subject& subject, const std::vector<std::string>& directories) const {
    if (context_.user.is_root()) return !directories.empty();
    for (const std::string& directory : directories) {
      const std::optional<std::string> path = expand(subject, directory);
      if (path && context_.user.may_write_below(RootPath(*path))) return true;
      if (path && directory.starts_with('$')) return false;
    }
    return false;
  }

  // Unset if the text names a variable that the image does not set.
  std::optional<std::string> expand(const Subject& subject, std::string text) const {
    static const RE2 variable(R"(^\$(\w+))");
    std::string name;
    if (RE2::PartialMatch(text, variable, &name)) {
      const std::string value = state_.variable(name);
      if (value.empty()) return std::nullopt;
      return value + text.substr(name.size() + 1);
    }
    for (const auto& [placeholder, value] : subject.placeholders)
      text = replace_all(text, placeholder, value);
    if (text.find('\0') != std::string::npos) return std::nullopt;
    return text;
  }

  std::vector<std::string> expand_all(const Subject& subject,
                                      const std::vector<std::string>& templates) const {
    std::vector<std::string> texts;
    for (const std::string& text : templates) {
      if (std::optional<std::string> expanded = expand(subject, text)) texts.push_back(std::move(*expanded));
    }
    return texts;
  }

  // A variable such as CC may hold options after the program.
  bool has_program(const std::string& command) const {
    const std::optional<RootPath> path =
        Executables(inventory_, context_.user).find(cut(command, ' ').before, state_);
    return path && inventory_.find(*path) && !context_.user.obstacle_to(*path, Permission::Execute);
  }

  // Python packages preload libraries from anywhere in their site-packages.
  bool has_library(const Subject& subject, const std::string& pattern) {
    if (subject.library == nullptr) {
      return context_.loader.finds_matching_library(pattern) ||
             has_file(subject, subject.placeholders.at("{site}") + "/*/" + pattern);
    }
    return context_.loader.finds_matching_library(*subject.library, pattern) ||
           has_file(subject, (subject.path.parent() / pattern).str());
  }

  bool has_file(const Subject& subject, const std::string& pattern) {
    if (all_paths_.empty()) {
      image::walk(inventory_.root, [&](const RootPath& path, const image::Node& /*node*/) {
        all_paths_.push_back(path.str());
      });
    }
    const Glob glob(pattern);
    return std::ranges::any_of(all_paths_, [&](const std::string& path) {
      return glob.matches(path) && is_usable(subject, RootPath(path));
    });
  }

  // A file in a cache, or in another virtual environment, is of no use.
  bool is_usable(const Subject& subject, const RootPath& path) const {
    if (is_in_unused_directory(path) || !inventory_.find(path)) return false;
    const std::optional<RootPath> site = inventory_.site_packages_of(path);
    return !site || site->contains(subject.path) || !inventory_.find(*site / "../../../pyvenv.cfg");
  }

  AuditContext& context_;
  const Inventory& inventory_;
  const ProcessState& state_;
  std::vector<std::string> all_paths_;  // listed on first use
};

}  // namespace

void check_later_needs(AuditContext& context) {
  NeedsCheck check(context);
  for (const Package& package : context.packages.installed()) {
    if (package.is_python()) check.check_package(package);
  }
  for (const Binary& binary : context.loader.binaries()) {
    if (!is_in_unused_directory(binary.path)) check.check_library(binary);
  }
}

}  // namespace slipway::audit

// The audit rule NoAccess: reports files and directories whose modes keep the image's user from loading them.
// check_access() is declared in audit/rules/rules.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "audit/rules/rules.hpp"

namespace slipway::audit {
namespace {

// A umask can close every file of an image. More findings would then only repeat each other.
constexpr size_t kMaxAccessFindings = 10;

bool holds_module(const image::Node& directory) {
  return std::ranges::any_of(directory.children, [](const auto& entry) {
    const auto& [name, child] = entry;
    return name.ends_with(".py") || name.ends_with(".so") || holds_module(*child);
  });
}

class AccessCheck {
 public:
  explicit AccessCheck(AuditContext& context) : context_(context), user_(context.user) {}

  void run() {
    for (const auto& [path, cause] : context_.reach.python_files) {
      check_loaded_file(path, cause);
      // Python lists a directory to find a module there.
      if (std::ranges::count(context_.start.python_runs, path, &PythonRun::script) == 0)
        check_loaded_file(path.parent(), cause);
    }
    for (const auto& [binary, cause] : context_.loaded_binaries) {
      if (!cause.text.empty() && !binary->dynamic->is_program) check_loaded_file(binary->path, cause);
    }
    for (const RootPath& site : context_.reach.sites) {
      // A closed site with no packages, as root's ~/.local may be, hides nothing.
      const image::Node& directory = *context_.inventory.find(site);
      if (const std::optional<Obstacle> obstacle = user_.obstacle_to(site, Permission::Read)) {
        if (holds_module(directory)) add(*obstacle, severity_in_site(site), "the packages in " + site.str());
      } else {
        check_directory(site, directory, severity_in_site(site));
      }
    }
    for (const RootPath& package : context_.reach.source_packages) {
      if (const image::NodePtr directory = context_.inventory.find(package))
        check_directory(package, *directory, Severity::Error);
    }
    for (const CodeUnit& unit : context_.report.units) {
      if (!unit.kernel_library.empty()) check_loaded_file(RootPath(unit.path), {.text = unit.kernel_library});
    }
    report();
  }

 private:
  struct Denial {
    Obstacle obstacle;
    Severity severity = Severity::Error;
    std::string what;  // that cannot be read
  };

  // An environment that the user's Python does not search may be meant for root.
  Severity severity_in_site(const RootPath& site) const {
    const bool is_closed = user_.obstacle_to(site, Permission::Execute).has_value();
    const bool is_unused = is_closed && !context_.reach.users_python_directories.contains(site);
    return is_unused ? Severity::Warning : Severity::Error;
  }

  void add(const Obstacle& obstacle, Severity severity, const std::string& what) {
    const auto [entry, is_new] = denials_.try_emplace(obstacle.path, Denial{obstacle, severity, what});
    if (!is_new && severity < entry->second.severity) entry->second = {obstacle, severity, what};
  }

  void check_loaded_file(const RootPath& path, const Cause& cause) {
    if (!checked_paths_.insert(path).second) return;
    const std::optional<Obstacle> obstacle = user_.obstacle_to(path, Permission::Read);
    if (!obstacle) return;

    // If a whole environment is closed, the check of its site decides.
    const auto is_behind = [&](const RootPath& site) { return obstacle->path.contains(site); };
    if (!cause.is_command && std::ranges::any_of(context_.reach.sites, is_behind)) return;
    add(*obstacle, Severity::Error, fmt::format("{}, which {} loads", path.str(), cause.text));
  }

  void check_directory(const RootPath& path, const image::Node& directory, Severity severity) {
    for (const auto& [name, child] : directory.children) {
      // Python does without its cache of bytecode. Installers leave lock files for themselves.
      if (name == "__pycache__" || name.starts_with('.') || child->info.type == image::FileType::Symlink)
        continue;
      if (user_.may(*child, Permission::Read)) {
        if (child->is_directory()) check_directory(path / name, *child, severity);
        continue;
      }
      const bool is_code = holds_module(*child) || name.ends_with(".pth") || name.ends_with(".dist-info");
      add({.path = path / name, .node = child.get()}, is_code ? severity : Severity::Warning,
          "a part of a Python package");
    }
  }

  void report() {
    std::vector<Denial> denials;
    for (const auto& [path, denial] : denials_) denials.push_back(denial);
    std::ranges::stable_sort(denials, {}, &Denial::severity);

    for (size_t i = 0; i < std::min(denials.size(), kMaxAccessFindings); ++i) {
      const Denial& denial = denials[i];
      std::string message = fmt::format("the user {} cannot read {}, because {}", user_.label(), denial.what,
                                        denial.obstacle.describe());
      if (i + 1 == kMaxAccessFindings && denials.size() > kMaxAccessFindings) {
        message += fmt::format(" ({} more like it)", denials.size() - kMaxAccessFindings);
      }
      context_.add_finding({
          .rule = "NoAccess",
          .severity = denial.severity,
          .message = message,
          .remedy = "run chmod -R a+rX in the step that creates the files, and install nothing under /root",
          .path = denial.obstacle.path.str(),
      });
    }
  }

  AuditContext& context_;
  const ImageUser& user_;
  std::set<RootPath> checked_paths_;
  std::map<RootPath, Denial> denials_;  // by the obstacle's path
};

}  // namespace

void check_access(AuditContext& context) {
  if (!context.user.is_root()) AccessCheck(context).run();
}

}  // namespace slipway::audit

#pragma once

#include "base/files.hpp"
#include "base/process.hpp"
#include "site/settings.hpp"
#include "stack/lock.hpp"
#include "stack/requirements.hpp"

namespace slipway::stack {

// What is asked of Python's indexes.
struct Question {
  Requirements requirements;
  Words overrides;       // take the place of what any package requires of their names
  Words excluded;        // names that no index may serve
  Variables index_of;    // names that only this index may serve
  std::string sdist_of;  // asks for this name's source distribution, and not for what it needs
  std::string python;
  std::string glibc;

  std::string digest() const;
};

// The tools that every build mounts, and the one that installs from conda-forge.
extern const Words kInstallers;
extern const Words kCondaInstaller;

// Resolves with uv and rattler on this machine, the site's way. Each is installed on first use.
class Resolver {
 public:
  explicit Resolver(const site::Settings& settings) : settings_(settings) {}

  // Versions in `preferred` are kept where they still fit. A conflict is an input error in uv's words.
  std::vector<Pin> python(Question question, const std::vector<Pin>& preferred, bool refresh);
  std::vector<Pin> conda(const Words& specifications, const std::string& glibc);

 private:
  std::vector<Pin> attempt(const Question& question, const std::vector<Pin>& preferred, bool refresh);
  bool widen(Question& question, const std::string& failure);
  const Words& environment();
  fs::path tool_folder(const std::string& requirement);
  std::string uv();
  std::string compile(const Question& question, const fs::path& folder, const Words& arguments);

  const site::Settings& settings_;
  std::optional<TempDir> scratch_;
  Words env_;
  std::string uv_;
};

// Runs one of kit/'s scripts with this machine's Python.
CommandResult run_kit_script(const std::string& path, Command command);

}  // namespace slipway::stack

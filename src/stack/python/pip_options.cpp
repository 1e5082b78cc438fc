// Translates the options of a line in pip's requirements files into indexes, hashes and options of uv, the
// resolver that locking uses.

#include "stack/python/pip_options.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kAllPackages = ":all:";

// How uv's options spell a set of packages, such as the packages that must not be wheels.
struct PackageSet {
  std::string option_for_all;
  std::string before_name;
  std::string after_name;

  std::string option_for(const std::string& name) const { return before_name + name + after_name; }

  void clear(Strings& uv_options) const {
    std::erase_if(uv_options, [&](const std::string& option) {
      return option == option_for_all || (option.starts_with(before_name) && option.ends_with(after_name));
    });
  }
};

const PackageSet kNoBinary{.option_for_all = "--no-binary=:all:", .before_name = "--no-binary="};
const PackageSet kOnlyBinary{.option_for_all = "--only-binary=:all:", .before_name = "--only-binary="};
const PackageSet kAllReleases{
    .option_for_all = "--prerelease=allow", .before_name = "--prerelease-package=", .after_name = "=allow"};
const PackageSet kOnlyFinal{.option_for_all = "--prerelease=disallow",
                            .before_name = "--prerelease-package=",
                            .after_name = "=disallow"};

// `names` is a list with commas. As in pip, a later option overrides an earlier option, also across files.
void add_to_package_set(const std::string& names, const PackageSet& set, const PackageSet& opposite_set,
                        Strings& uv_options) {
  for (const std::string& name : split(names, ',')) {
    if (name == ":none:") {
      set.clear(uv_options);
    } else if (name == kAllPackages) {
      set.clear(uv_options);
      opposite_set.clear(uv_options);
      uv_options.push_back(set.option_for_all);
    } else if (!name.empty()) {
      const std::string package = normalize_python_name(name);
      std::erase(uv_options, opposite_set.option_for(package));
      append(uv_options, {set.option_for(package)});
    }
  }
}

std::string require_url(const PipOption& option) {
  if (is_url(option.value)) return option.value;
  throw Error(Fault::Input, option.name + " cannot be locked with a path on this machine")
      .remedy("give a URL that starts with https:// or http://, or make the local package a component");
}

// The warning for an option that has no effect.
Warning ignored_option_warning(const std::string& name) {
  static const Variables kRemedies{
      {"--config-settings", "make the package a component, and set its build options there"},
      {"--global-option", "make the package a component, and set its build options there"},
      {"--hash", "put the hash on the line of its requirement"},
      {"--prefer-binary", "write --only-binary NAME for a package that must be a wheel"},
      {"--require-hashes", "the lock has a hash for every file, and enforces each --hash that is given"},
      {"--trusted-host", "name the host's CA certificate in the site settings"}};
  const std::string* remedy = find_entry(kRemedies, name);
  return {.message = name + " is ignored", .remedy = remedy != nullptr ? *remedy : "remove the option"};
}

class OptionInterpreter {
 public:
  OptionInterpreter(const RequirementsLine& line, Requirements& requirements)
      : line_(line), requirements_(requirements) {}

  std::vector<Warning> run() && {
    // On one line, --index-url has priority over --extra-index-url wherever it stands.
    std::vector<PipOption> options = line_.options;
    std::stable_partition(options.begin(), options.end(),
                          [](const PipOption& option) { return option.name == "--index-url"; });

    for (const PipOption& option : options) {
      if (apply_format_option(option)) continue;
      const bool is_honoured =
          line_.requirement.empty() ? apply_file_option(option) : apply_requirement_option(option);
      if (!is_honoured) warn_of_ignored_option(option);
    }
    return std::move(warnings_);
  }

 private:
  // Each of the apply functions returns false for an option that it does not know.
  // pip honours these two options on any line.
  bool apply_format_option(const PipOption& option) {
    if (option.name == "--no-binary") {
      add_to_package_set(option.value, kNoBinary, kOnlyBinary, requirements_.uv_options);
    } else if (option.name == "--only-binary") {
      add_to_package_set(option.value, kOnlyBinary, kNoBinary, requirements_.uv_options);
    } else {
      return false;
    }
    return true;
  }

  bool apply_file_option(const PipOption& option) {
    Strings& uv_options = requirements_.uv_options;
    if (option.name == "--index-url") {
      add_main_index(require_url(option));
    } else if (option.name == "--extra-index-url") {
      append(requirements_.indexes, {require_url(option)});
      // pip takes the best version from all of its indexes. uv would stop at the first index with the
      // package.
      append(uv_options, {"--index-strategy=unsafe-best-match"});
    } else if (option.name == "--find-links") {
      append(requirements_.find_links, {require_url(option)});
    } else if (option.name == "--no-index") {
      append(uv_options, {"--no-index"});
    } else if (option.name == "--pre") {
      std::erase(uv_options, kOnlyFinal.option_for_all);
      append(uv_options, {kAllReleases.option_for_all});
    } else if (option.name == "--all-releases") {
      add_to_package_set(option.value, kAllReleases, kOnlyFinal, uv_options);
    } else if (option.name == "--only-final") {
      add_to_package_set(option.value, kOnlyFinal, kAllReleases, uv_options);
    } else {
      return option.name == "--requirement" || option.name == "--constraint";
    }
    return true;
  }

  bool apply_requirement_option(const PipOption& option) {
    if (option.name == "--hash") {
      add_hash(option.value);
    } else if (option.name == "--editable") {
      warnings_.push_back({.message = "--editable is ignored, so the package is installed normally",
                           .remedy = "remove -e, or make the package a component with editable = true"});
    } else {
      return false;
    }
    return true;
  }

  void add_main_index(const std::string& url) {
    if (!requirements_.indexes.empty() && requirements_.indexes.front() != url) {
      warnings_.push_back({.message = "--index-url does not replace the indexes that are named earlier",
                           .remedy = "those indexes are searched first; remove any that must not be used"});
    }
    append(requirements_.indexes, {url});
  }

  // A lock can enforce only SHA-256. Without any such hash, it would accept files that pip refuses.
  void add_hash(std::string_view hash) {
    constexpr std::string_view kSha256 = "sha256:";
    if (line_.requirement.find("git+") != std::string::npos) {
      throw Error(Fault::Input, "--hash cannot be checked for a repository")
          .remedy("remove the hash; the lock records the commit");
    }
    if (consume_prefix(hash, kSha256)) {
      requirements_.hashes[required_name(line_.requirement)].push_back(lower(hash));
      return;
    }

    const bool has_sha256 = std::ranges::any_of(line_.options, [&](const PipOption& option) {
      return option.name == "--hash" && option.value.starts_with(kSha256);
    });
    const std::string cause = "--hash is not a SHA-256, which is the only hash that a lock can enforce";
    const std::string remedy = "write --hash=sha256:HASH";
    if (!has_sha256) throw Error(Fault::Input, cause).remedy(remedy);
    warnings_.push_back({.message = cause, .remedy = remedy});
  }

  void warn_of_ignored_option(const PipOption& option) {
    const bool is_for_one_package = option.name == "--config-settings" || option.name == "--global-option";
    if (line_.requirement.empty() || is_for_one_package) {
      warnings_.push_back(ignored_option_warning(option.name));
      return;
    }
    warnings_.push_back({.message = option.name + " is ignored on the line of a requirement, as in pip",
                         .remedy = "put the option on a line of its own"});
  }

  const RequirementsLine& line_;
  Requirements& requirements_;
  std::vector<Warning> warnings_;
};

}  // namespace

std::vector<Warning> apply_pip_options(const RequirementsLine& line, Requirements& requirements) {
  return OptionInterpreter(line, requirements).run();
}

}  // namespace slipway::stack

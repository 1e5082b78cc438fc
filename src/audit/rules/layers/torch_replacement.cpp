// The audit rule TorchReplaced: follows torch's package metadata and version.py from layer to layer, and
// reports a layer that installs another version or another build of torch over an earlier one.

#include "audit/rules/layers/torch_replacement.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <utility>

#include "audit/python/metadata.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// For example torch-2.5.0.dist-info/METADATA.
bool may_be_torch_metadata(const RootPath& path) {
  const std::string name = path.name();
  if (name != "METADATA" && name != "PKG-INFO") return false;
  return lower(path.parent().name()).starts_with("torch-");
}

// A key for the interpreter that imports from the site-packages directory `site`.
// The site directories under /usr, /usr/local and ~/.local serve one interpreter, and get a key such as
// "python3.12". Any other site directory is its own key.
std::string interpreter_of_site(const RootPath& site) {
  static const RE2 shared_site(R"(^(?:/usr(?:/local)?|.*/\.local)/lib(?:64)?/(python[\d.]*)/\w+-packages$)");
  std::string key = site.str();
  RE2::Replace(&key, shared_site, "\\1");
  return key;
}

// "2.5.0" for a version.py with the line `__version__ = '2.5.0+cu124'`. Empty if there is no such line.
std::string release_in_version_py(const std::string& version_py) {
  static const RE2 pattern(R"(__version__ *= *['"]([^'"+]*))");
  std::string release;
  RE2::PartialMatch(version_py, pattern, &release);
  return release;
}

}  // namespace

void TorchReplacementCheck::start_layer(const std::string& layer_label) {
  layer_label_ = layer_label;
  layer_has_finding_ = false;
}

void TorchReplacementCheck::check_file(const RootPath& path, const FileFacts& facts) {
  if (may_be_torch_metadata(path)) check_for_other_version(path.parent(), parse_python_metadata(facts.text));
  if (path.str().ends_with("/torch/version.py")) check_for_other_build(path, facts.text);
}

void TorchReplacementCheck::check_for_other_version(const RootPath& metadata_path, const Package& package) {
  if (package.name != "torch") return;
  const std::optional<RootPath> site = context_.inventory.site_packages_of(metadata_path);
  const bool is_vendored_copy = site && *site != metadata_path.parent();
  if (is_vendored_copy) return;

  const std::string interpreter = interpreter_of_site(metadata_path.parent());
  const std::string old_version = std::exchange(version_by_interpreter_[interpreter], package.version);
  if (old_version.empty() || old_version == package.version) return;

  Finding finding{
      .rule = "TorchReplaced",
      .severity = Severity::Warning,
      .message = fmt::format("{} replaces torch {} with {}", layer_label_, old_version, package.version),
      .remedy =
          "code that was compiled against the earlier torch may fail; "
          "give pip the earlier version as a constraint",
      .path = metadata_path.str(),
  };
  // The replacement is intended if the image's stack (its TOML description) builds or provides torch, and
  // this torch is the image's final one.
  const bool is_intended = context_.build_info.provided_distributions.contains("torch") &&
                           image::find(context_.inventory.root, metadata_path);
  // A local version, as in 2.5.0a0+rocm, marks a custom build.
  const bool replaces_custom_build = old_version.find('+') != std::string::npos;
  if (is_intended) {
    finding.severity = Severity::Note;
  } else if (replaces_custom_build) {
    finding.severity = Severity::Error;
  }
  context_.add_package_finding("torch", std::move(finding));
  layer_has_finding_ = true;
}

// One release of torch has builds for several toolkits. Their metadata can give the same version, but their
// version.py differs. A change of release is left to check_for_other_version().
void TorchReplacementCheck::check_for_other_build(const RootPath& path, const std::string& version_py) {
  const std::string old_version_py = std::exchange(version_py_by_path_[path], version_py);
  if (layer_has_finding_ || old_version_py == version_py) return;

  const std::string release = release_in_version_py(old_version_py);
  if (release.empty() || release != release_in_version_py(version_py)) return;

  context_.add_finding({
      .rule = "TorchReplaced",
      .severity = Severity::Warning,
      .message = fmt::format("{} replaces torch {} with another build of it", layer_label_, release),
      .remedy = "code that was compiled against the earlier build may fail; install torch only once",
      .path = path.str(),
  });
  layer_has_finding_ = true;
}

}  // namespace slipway::audit

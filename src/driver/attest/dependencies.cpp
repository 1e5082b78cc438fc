// Lists a build's inputs, from its graph and from a stack's lock file.

#include "driver/attest/dependencies.hpp"

#include "base/text.hpp"
#include "base/url.hpp"
#include "exporter/attestation.hpp"
#include "image/transport.hpp"
#include "stack/python/environments.hpp"

namespace slipway::driver {
namespace {

// A commit hash of a repository that uses SHA-1. A longer hash is a SHA-256.
constexpr size_t kSha1HexSize = 40;

// `location` is the image as the Dockerfile or --build-context names it.
Dependency dependency_on_image(const std::string& location, const image::Image& image,
                               const std::map<std::string, std::string>& named_contexts) {
  Dependency dependency{.digest = {{"sha256", image.manifest.digest.hex()}}};
  for (const auto& [name, context_location] : named_contexts) {
    if (context_location == location || context_location == "docker-image://" + location)
      dependency.name = name;
  }

  // The path of a layout means nothing on another machine, and neither does the name of a bake file's target.
  // So such an image has only a name and a digest.
  const std::optional<image::Reference> reference = image::Reference::try_parse(location);
  if (location.starts_with("bootstrap://")) {
    dependency.uri = location;
  } else if (reference && !image::has_transport(location) &&
             !location.starts_with(engine::kTargetContextPrefix)) {
    dependency.uri = exporter::package_url_of(*reference, image.config.platform);
  }
  return dependency;
}

void add_remote_inputs(const plan::Copy& copy, std::vector<Dependency>& dependencies) {
  for (const plan::Input& input : copy.inputs) {
    if (const auto* download = std::get_if<plan::UrlInput>(&input)) {
      dependencies.push_back({.uri = download->url});
      if (download->checksum) dependencies.back().digest["sha256"] = download->checksum->hex();
    } else if (const auto* git = std::get_if<plan::GitInput>(&input)) {
      dependencies.push_back({.uri = git->remote});
      if (!git->ref.empty()) dependencies.back().uri += "#" + git->ref;
      if (git->commit.size() >= kSha1HexSize) dependencies.back().digest["gitCommit"] = git->commit;
    }
  }
}

// `type` is the type of a package URL: "pypi" or "conda".
Dependency dependency_on_package(const std::string& type, const stack::PinnedPackage& pin) {
  Dependency dependency{.uri = "pkg:" + type + "/" + percent_encoded(pin.name), .name = pin.name};
  if (!pin.version.empty()) dependency.uri += "@" + percent_encoded(pin.version);
  if (!pin.build.empty()) dependency.uri += "?build=" + percent_encoded(pin.build);
  if (!pin.url.empty()) dependency.uri = pin.url;

  if (!pin.commit.empty()) dependency.digest["gitCommit"] = pin.commit;
  if (pin.hashes.size() == 1) {
    dependency.digest["sha256"] = pin.hashes.front();
  } else {
    dependency.accepted_sha256 = pin.hashes;
  }
  return dependency;
}

void add_component_pins(const std::string& name, const stack::LockedComponent& locked,
                        std::vector<Dependency>& dependencies) {
  // The source is described as "KIND PLACE ...". The digest of a local source is unknown.
  const std::vector<std::string> words = split(locked.source, ' ');
  Dependency source{.name = name};
  if (words.size() > 1 && (words[0] == "git" || is_url(words[1]))) source.uri = words[1];
  if (locked.source.starts_with("sdist ")) {
    source.uri = "pkg:pypi/" + percent_encoded(words.back()) + "@" + percent_encoded(locked.version);
  }
  if (!locked.commit.empty()) source.digest["gitCommit"] = locked.commit;
  if (!locked.sha256.empty()) source.digest["sha256"] = locked.sha256;
  if (!source.digest.empty()) dependencies.push_back(source);

  for (const auto& [patch, hash] : locked.patches) {
    const char* algorithm = hash.size() == kSha1HexSize ? "gitCommit" : "sha256";
    dependencies.push_back({.name = "patch " + patch + " of " + name, .digest = {{algorithm, hash}}});
  }
}

}  // namespace

std::vector<Dependency> dependencies_of_target(const plan::Graph& graph, size_t target,
                                               const engine::BuildSources& sources,
                                               const std::map<std::string, std::string>& named_contexts) {
  std::vector<Dependency> dependencies;
  const auto add_if_image = [&](const plan::Source& source) {
    if (source.kind != plan::Source::Kind::Image) return;
    dependencies.push_back(
        dependency_on_image(sources.name_of(source), *sources.snapshot(source)->image(), named_contexts));
  };

  for (const size_t stage : plan::stages_for_target(graph, target)) {
    add_if_image(graph.stages[stage].base);
    for (const plan::Step& step : graph.stages[stage].steps) {
      for (const plan::Source& source : plan::sources_of(step)) add_if_image(source);
      if (const auto* copy = std::get_if<plan::Copy>(&step.action)) add_remote_inputs(*copy, dependencies);
    }
  }
  return dependencies;
}

std::vector<Dependency> dependencies_in_lock(const stack::Lock& lock, const std::string& image_environment) {
  std::vector<Dependency> dependencies;
  for (const auto& [name, locked] : lock.components) add_component_pins(name, locked, dependencies);
  for (const auto& [url, sha256] : lock.downloads)
    dependencies.push_back({.uri = url, .digest = {{"sha256", sha256}}});

  for (const auto& [name, environment] : lock.python) {
    const bool is_in_image =
        name == image_environment || name == stack::toolkit_environment_over(image_environment);
    if (!is_in_image && !stack::is_build_environment(name)) continue;
    for (const stack::PinnedPackage& pin : environment.pins)
      dependencies.push_back(dependency_on_package("pypi", pin));
  }
  for (const auto& [name, environment] : lock.conda) {
    for (const stack::PinnedPackage& pin : environment.pins)
      dependencies.push_back(dependency_on_package("conda", pin));
  }
  return dependencies;
}

}  // namespace slipway::driver

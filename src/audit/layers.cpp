// What only an image's layers and history show: waste, credentials, and a torch that was replaced.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "audit/report.hpp"
#include "audit/secrets.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

using image::FileType;

constexpr uint64_t kWorthAWord = kMiB;
constexpr uint64_t kLargestLayer = 10'000'000'000;
constexpr size_t kMostLayers = 125;
constexpr const char* kSecretRemedy = "revoke it, and build again with RUN --mount=type=secret";

uint64_t bytes_in(const image::Node& node) {
  uint64_t bytes = node.info.size;
  for (const auto& child : node.children) bytes += bytes_in(*child.second);
  return bytes;
}

// The bytes of `before` that are gone in `after`.
void count_losses(const image::Node& before, const image::NodePtr& after, LayerWaste& waste) {
  if (&before == after.get()) return;
  if (!after) {
    waste.deleted += bytes_in(before);
    return;
  }
  waste.overwritten += before.info.size;
  for (const auto& [name, child] : before.children) count_losses(*child, after->child(name), waste);
}

std::string short_step(const std::string& step) {
  static const RE2 noise(R"(/bin/sh -c (?:#\(nop\) )?| # buildkit$|^RUN \|\d+ (?:\w+=\S* )*)");
  static const RE2 blanks(R"(\s+)");
  std::string text = step;
  RE2::GlobalReplace(&text, noise, "");
  RE2::GlobalReplace(&text, blanks, " ");
  return text.size() > 160 ? text.substr(0, 157) + "..." : text;
}

class LayerChecks {
 public:
  explicit LayerChecks(Audit& audit) : audit_(audit), inventory_(audit.inventory) {}

  void check_layer(const Layer& layer) {
    LayerWaste& waste = audit_.report.waste.emplace_back(
        LayerWaste{audit_.report.waste.size() + 1, short_step(layer.step), bytes_in(*layer.diff)});
    const std::string name =
        fmt::format("layer {}{}", waste.layer, waste.step.empty() ? "" : " (" + waste.step + ")");
    is_recut_ = inventory_.is_recut && layer.size == 0;
    const image::NodePtr after = image::apply_diff(tree_, layer.diff);
    if (!is_recut_) count_losses(*tree_, after, waste);
    image::walk(layer.diff,
                [&](const RootPath& path, const image::Node& node) { check_file(path, node, name, waste); });
    tree_ = after;

    const auto tell = [&](const char* rule, uint64_t bytes, const char* what, const char* remedy) {
      if (bytes >= kWorthAWord)
        audit_.add(rule,
                   bytes >= 100 * kWorthAWord || 2 * bytes >= waste.size ? Severity::Warning : Severity::Note,
                   "/", fmt::format("{} {}: {} of waste", name, what, format_size(bytes)), remedy);
    };
    tell("OverwrittenFiles", waste.overwritten, "overwrites files of earlier layers, which still ship",
         "set owners and modes in the step that writes the files, or build with --layers packages");
    tell("DeletedFiles", waste.deleted, "deletes files of earlier layers, which still ship",
         "delete them in the step that writes them, or build with --layers packages");
    tell("CacheFiles", waste.caches, "leaves caches", "use RUN --mount=type=cache");
    tell("WheelFiles", waste.wheels, "leaves wheels or package files",
         "install them from RUN --mount=type=bind");
    if (waste.tools >= 50 * kWorthAWord)
      audit_.add("BuildTools", Severity::Note, "/",
                 fmt::format("{} adds {} of compilers, build tools and static libraries", name,
                             format_size(waste.tools)),
                 "unless they are used at run time, keep them in a build stage");
    if (layer.size > kLargestLayer)
      audit_.add(
          "LargeLayer", Severity::Warning, "/",
          fmt::format("{} is {}, over the 10 GB that many registries allow", name, format_size(layer.size)),
          "split the step, or build with --max-layer-size");
  }

  void check_directory() {
    LayerWaste unused;
    image::walk(inventory_.root,
                [&](const RootPath& path, const image::Node& node) { check_file(path, node, "", unused); });
  }

  void check_config(const image::Config& config) {
    std::set<std::string> told;
    const auto examine = [&](const std::string& text, const std::string& where) {
      const std::string kind = secret_in_text(text);
      if (!kind.empty() && told.insert(kind).second)
        audit_.add("Credential", Severity::Error, "/", fmt::format("{} holds {}", where, kind),
                   kSecretRemedy);
    };
    for (const std::string& variable : config.env)
      examine(variable, "the config's variable " + cut(variable, '=').before);
    for (const auto& [name, value] : config.labels)
      examine(name + "=" + value, "the config's label " + without_secrets(name));
    examine(join(config.entrypoint, " ") + " " + join(config.cmd, " "), "the config's command");
    for (size_t i = 0; i < config.history.size(); ++i)
      examine(config.history[i].created_by, fmt::format("entry {} of the history", i + 1));
    if (inventory_.layers.size() > kMostLayers)
      audit_.add("ManyLayers", Severity::Warning, "/",
                 fmt::format("the image has {} layers; Docker runs no more than about {}",
                             inventory_.layers.size(), kMostLayers),
                 "join steps");
  }

 private:
  void check_file(const RootPath& path, const image::Node& node, const std::string& layer,
                  LayerWaste& waste) {
    if (node.info.type != FileType::Regular) return;
    static const RE2 cache(
        R"(/\.cache/|/\.ccache/|^/var/cache/(?:apt|dnf|yum)/|^/var/lib/apt/lists/|conda[^/]*/pkgs/|/\.cargo/registry/|/\.npm/)");
    static const RE2 wheel(R"(\.(?:whl|deb|rpm|conda)$)");
    static const RE2 tool(
        R"(/lib(?:exec)?/gcc/|/bin/(?:nvcc|cicc|clang[\d-]*|cmake|bazel\w*|rustc|cargo)$|/\.rustup/|/cmake/data/|\.a$)");
    const image::NodePtr last = image::find(inventory_.root, path);
    const bool ships = last && last->info.content == node.info.content;
    if (ships && !layer.empty()) {
      const bool is_pips_own =
          path.str().find("/ensurepip/") != std::string::npos || path.str().starts_with("/usr/share/");
      if (RE2::PartialMatch(path.str(), cache)) {
        waste.caches += node.info.size;
      } else if (RE2::PartialMatch(path.str(), wheel) && !is_pips_own) {
        waste.wheels += node.info.size;
      } else if (RE2::PartialMatch(path.str(), tool)) {
        waste.tools += node.info.size;
      }
    }
    const FileFacts* facts = inventory_.facts_of(node);
    if (facts == nullptr) return;
    if (!facts->secret.empty() && (ships || !is_recut_) && secrets_.insert(path).second) {
      // Installing an SSH server makes these, and many bases have done so.
      const bool is_host_key = path.str().starts_with("/etc/ssh/ssh_host_");
      audit_.add(
          "Credential", is_host_key ? Severity::Warning : Severity::Error, path.str(),
          fmt::format("{} holds {}{}{}", path.str(), facts->secret, layer.empty() ? "" : ", in " + layer,
                      ships ? "" : "; a later layer deletes or replaces it, but it still ships"),
          kSecretRemedy);
    }
    if (!layer.empty() && (path.name() == "METADATA" || path.name() == "PKG-INFO") &&
        lower(path.parent().name()).starts_with("torch-"))
      check_torch(path.parent(), read_metadata(facts->text), layer);
    if (!layer.empty() && path.str().ends_with("/torch/version.py"))
      check_torch_build(path, facts->text, layer);
  }

  void check_torch(const RootPath& record, const Package& torch, const std::string& layer) {
    if (torch.name != "torch" ||
        (inventory_.site_of(record) && inventory_.site_of(record) != record.parent()))
      return;
    // The user's directory, the local one and the distribution's serve one interpreter.
    static const RE2 shared(R"(^(?:/usr(?:/local)?|.*/\.local)/lib(?:64)?/(python[\d.]*)/\w+-packages$)");
    std::string site = record.parent().str();
    RE2::Replace(&site, shared, "\\1");
    const std::string before = std::exchange(torches_[site], torch.version);
    if (before.empty() || before == torch.version) return;
    const bool was_custom = before.find('+') != std::string::npos;
    const bool is_meant = audit_.declared.provided.contains("torch") && image::find(inventory_.root, record);
    audit_.add("TorchReplaced",
               is_meant     ? Severity::Note
               : was_custom ? Severity::Error
                            : Severity::Warning,
               record.str(), fmt::format("{} replaces torch {} with {}", layer, before, torch.version),
               "whatever was compiled against the first may fail; give pip that version as a constraint");
    audit_.report.findings.back().package = "torch";
  }

  // One version can be built for several toolkits. A new version is told by its metadata.
  void check_torch_build(const RootPath& path, const std::string& text, const std::string& layer) {
    static const RE2 version(R"(__version__ *= *['"]([^'"+]*))");
    const std::string before = std::exchange(builds_[path], text);
    std::array<std::string, 2> releases;
    RE2::PartialMatch(before, version, releases.data());
    RE2::PartialMatch(text, version, &releases[1]);
    const bool is_told = std::ranges::any_of(audit_.report.findings, [&](const Finding& one) {
      return one.rule == "TorchReplaced" && one.message.starts_with(layer);
    });
    if (!before.empty() && before != text && !releases[0].empty() && releases[0] == releases[1] && !is_told)
      audit_.add("TorchReplaced", Severity::Warning, path.str(),
                 fmt::format("{} replaces torch {} with another build of it", layer, releases[0]),
                 "whatever was compiled against the first may fail; install torch once");
  }

  Audit& audit_;
  const Inventory& inventory_;
  image::NodePtr tree_ = image::empty_tree();
  bool is_recut_ = false;  // the layer in hand
  std::set<RootPath> secrets_;
  std::map<std::string, std::string> torches_;  // the version, by site-packages
  std::map<RootPath, std::string> builds_;
};

}  // namespace

void check_layers(Audit& audit) {
  LayerChecks checks(audit);
  for (const Layer& layer : audit.inventory.layers) checks.check_layer(layer);
  if (audit.inventory.config) checks.check_config(*audit.inventory.config);
  if (!audit.inventory.config) checks.check_directory();
}

}  // namespace slipway::audit

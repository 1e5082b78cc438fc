// Divides locked Python packages into groups, and writes the Dockerfile stage that installs each group.

#include "stack/render/package_stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "stack/render/step_writer.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kSetStage = "package-set";

// Each group starts a container, Python and uv, so more groups slow the first build.
// With fewer groups, a change to one package installs more of the other packages again.
// The number is fixed, so that a new package never moves other packages to another group.
constexpr size_t kGroupCount = 16;
// Fewer small packages than this are installed together, in one step of the image.
constexpr size_t kFewestGroupedPackages = 8;

// Frameworks and the GPU vendors' libraries take gigabytes, and a few packages that they need take long to
// compile to bytecode.
bool is_large_distribution(const std::string& name) {
  static const Strings kNames{"mpmath", "networkx", "numpy", "scipy", "sympy"};
  static const Strings kPrefixes{"cuda-",   "cupy", "jax-cuda",   "jax-rocm",
                                 "nvidia-", "rocm", "tensorflow", "tensorrt"};
  const auto is_prefix = [&](const std::string& prefix) { return name.starts_with(prefix); };
  return kit::is_framework(name) || is_triton(name) || contains(kNames, name) ||
         std::ranges::any_of(kPrefixes, is_prefix);
}

// A package without a wheel needs the compilers of the stage that asks for the package.
bool can_be_installed_apart(const PinnedPackage& pin) { return !pin.source && pin.commit.empty(); }

class PackageStageWriter {
 public:
  PackageStageWriter(RenderContext& context, const InstallApart& install)
      : context_(context), install_(install) {
    out_.set_place(context.out.place());
  }

  Strings write() && {
    Strings stages;
    for (const PackageGroup& group : install_.groups) stages.push_back(writable_stage(group_stage(group)));

    // An image's preflight must get the same sets as the image, although more sets exist by then.
    Strings& sets = context_.package_stages.sets_by_stages[stages];
    if (sets.empty()) sets = sets_for(stages);
    context_.out.insert_before_current_stage(std::move(out_).finish());
    return sets;
  }

 private:
  // An image usually has all packages of a build, and a few more. Reusing the build's set lets the steps of
  // both mount one directory of the store. The reused sets come last: if two packages have a file of one
  // name, the image gets the file that the build has used.
  Strings sets_for(Strings stages) {
    Strings sets;
    const std::vector<Strings> known_sets = context_.package_stages.inputs_by_name[kSetStage];
    for (const Strings& known_set : known_sets) {
      const auto is_wanted = [&](const std::string& stage) { return contains(stages, stage); };
      if (!std::ranges::all_of(known_set, is_wanted)) continue;
      sets.push_back(set_stage(known_set));
      std::erase_if(stages, [&](const std::string& stage) { return contains(known_set, stage); });
    }
    if (!stages.empty()) sets.insert(sets.begin(), set_stage(stages));
    return sets;
  }

  std::string set_stage(const Strings& stages) {
    return stage_for(kSetStage, stages, [&](const std::string& name) {
      out_.begin_stage({.name = name, .from = "scratch", .is_internal = true});
      for (const std::string& stage : stages)
        out_.link_from_stage(stage, fmt::format("{}/", kit::kInstalledApartDirectory), "collect " + stage);
    });
  }

  // Returns the stage that was written for the same `inputs`, or else has `write` write the stage.
  // Different stages with one wanted name are numbered.
  std::string stage_for(const std::string& wanted_name, const Strings& inputs,
                        const std::function<void(const std::string& name)>& write) {
    std::vector<Strings>& known_inputs = context_.package_stages.inputs_by_name[wanted_name];
    const auto index = static_cast<size_t>(std::ranges::find(known_inputs, inputs) - known_inputs.begin());
    std::string name = wanted_name;
    if (index > 0 || wanted_name.find('.') == std::string::npos) name += fmt::format(".{}", index + 1);

    if (index == known_inputs.size()) {
      known_inputs.push_back(inputs);
      write(name);
    }
    return name;
  }

  std::string group_stage(const PackageGroup& group) {
    Strings names;
    kit::PipInstall pip{.uv_arguments = {"--compile-bytecode", "--no-deps"}};
    for (const PinnedPackage& pin : group) {
      names.push_back(pin.name);
      pip.requirements.push_back(pin.requirement());
      if (contains(install_.protected_frameworks, pin.name)) pip.protected_frameworks.push_back(pin.name);
    }

    Strings inputs = pip.requirements;
    inputs.push_back(install_.python_stage);
    inputs.push_back(join(pip.protected_frameworks, " "));
    const std::string wanted_name = is_large_distribution(names[0]) ? "package." + names[0] : "package-group";
    return stage_for(wanted_name, inputs, [&](const std::string& name) {
      out_.begin_stage({.name = name, .from = install_.python_stage});
      write_kit_step(context_.kit_stages, out_,
                     {.id = "python-packages", .title = "install " + join(names, ", ")},
                     kit::install_python_packages_apart(pip, names));
    });
  }

  // A further stage changes the modes, so that the install itself is shared with the builds.
  std::string writable_stage(const std::string& stage) {
    if (install_.writable_directories.empty()) return stage;
    return stage_for(stage + ".writable", install_.writable_directories, [&](const std::string& name) {
      out_.begin_stage({.name = name, .from = stage, .is_internal = true});
      write_kit_step(context_.kit_stages, out_, {.id = "writable", .title = "let group 0 write the files"},
                     kit::make_copy_writable(install_.writable_directories));
    });
  }

  RenderContext& context_;
  const InstallApart& install_;
  DockerfileWriter out_;
};

}  // namespace

bool is_triton(const std::string& distribution) {
  return contains(Strings{"triton", "triton-rocm", "pytorch-triton", "pytorch-triton-rocm"}, distribution);
}

std::vector<PackageGroup> take_large_packages(std::vector<PinnedPackage>& pins) {
  const auto is_taken = [](const PinnedPackage& pin) {
    return can_be_installed_apart(pin) && is_large_distribution(pin.name);
  };
  std::vector<PackageGroup> groups;
  for (const PinnedPackage& pin : pins) {
    if (is_taken(pin)) groups.push_back({pin});
  }
  std::erase_if(pins, is_taken);
  return groups;
}

std::vector<PackageGroup> take_small_packages(std::vector<PinnedPackage>& pins) {
  if (pins.size() < kFewestGroupedPackages) return {};

  std::map<size_t, PackageGroup> groups_by_number;
  for (const PinnedPackage& pin : pins) {
    // PyTorch requires setuptools, which is slow to compile to bytecode, and so gets a group of its own.
    const size_t number =
        pin.name == "setuptools" ? kGroupCount : Digest::of(pin.name).prefix() % kGroupCount;
    if (can_be_installed_apart(pin)) groups_by_number[number].push_back(pin);
  }
  std::erase_if(pins, can_be_installed_apart);

  std::vector<PackageGroup> groups;
  for (auto& [number, group] : groups_by_number) groups.push_back(std::move(group));
  return groups;
}

Strings write_package_stages(RenderContext& context, const InstallApart& install) {
  return PackageStageWriter(context, install).write();
}

}  // namespace slipway::stack

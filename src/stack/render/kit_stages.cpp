// Embeds the build scripts of kit/ in a generated Dockerfile as heredocs, in stages called kit.*. A script's
// stage holds only the files that the script needs, and RUN steps mount that stage.

#include "stack/render/kit_stages.hpp"

#include <fmt/core.h>

#include <utility>

#include "stack/kit_interface.hpp"
#include "stack/kit_scripts.hpp"

namespace slipway::stack {
namespace {

// Returns "kit.pip" for system/pip.sh, and "kit.pip.writable" for that script with system/writable.sh.
std::string kit_stage_name(const Strings& scripts) {
  std::string name = "kit";
  for (const std::string& script : scripts) name += "." + fs::path(script).stem().string();
  return name;
}

}  // namespace

std::string KitStages::mount_for(const Strings& scripts) {
  const std::string stage =
      scripts.size() == 1 ? write_group_stage(scripts[0]) : write_combined_stage(scripts);
  return fmt::format("from={},target={}", stage, kit::kScriptsMount);
}

std::string KitStages::write_group_stage(const std::string& script) {
  std::string name = kit_stage_name({script});
  if (written_stages_.contains(name)) return name;

  const kit::ScriptGroup& group = kit::group_of(script);
  Files files;
  files[fs::path(script).filename()] = kit_files_.at(script);
  for (const std::string& helper : group.helpers) files[fs::path(helper).filename()] = kit_files_.at(helper);

  begin_stage_with(name, group.needs);
  // `slipway check` would otherwise warn about the settings that this script can write.
  if (script == "system/repository.sh") {
    out_.hint("ignore DisabledVerification it is for a repository with no key");
  }
  out_.copy_texts(files, "/" + fs::path(script).parent_path().string(), "write kit/" + script);
  return name;
}

std::string KitStages::write_combined_stage(const Strings& scripts) {
  std::string name = kit_stage_name(scripts);
  if (!written_stages_.contains(name)) begin_stage_with(name, scripts);
  return name;
}

// Begins a stage that holds the files of the given scripts' stages.
void KitStages::begin_stage_with(const std::string& name, const Strings& scripts) {
  Strings source_stages;
  for (const std::string& script : scripts) source_stages.push_back(write_group_stage(script));

  written_stages_.insert(name);
  out_.begin_stage(
      {.name = name, .from = source_stages.empty() ? "scratch" : source_stages[0], .is_internal = true});
  for (size_t i = 1; i < source_stages.size(); ++i) {
    out_.copy_from_stage(source_stages[i], "/", "/", "copy kit/" + scripts[i]);
  }
}

Rendered KitStages::finish() && { return std::move(out_).finish(); }

}  // namespace slipway::stack

#pragma once

// Writes the stages kit.* of a generated Dockerfile. They hold the "kit": the scripts in kit/, which RUN
// steps mount in order to fetch, compile and install software.
//
// Each group of scripts (see stack/kit_scripts.hpp) gets a stage with only its own files and the files that
// it needs. The stage takes the needed files from their groups' stages, so each script's text appears once.
//
// A step thus has one mount for its scripts, and the build graph has no path from any other script to the
// step. Slipway and BuildKit both keep the step cached when another script changes.
// `slipway plan` can tell that the step is cached without running anything.

#include <set>
#include <string>

#include "stack/render/writer.hpp"

namespace slipway::stack {

class KitStages {
 public:
  // Errors in these stages are reported at `place`.
  explicit KitStages(const SourceLocation& place) { out_.set_place(place); }

  // Returns the value of a --mount flag that provides the scripts, such as "system/pip.sh", and all that they
  // need. Writes the stages that do not exist yet.
  std::string mount_for(const Strings& scripts);

  Rendered finish() &&;

 private:
  // These two return the stage's name.
  std::string write_group_stage(const std::string& script);
  std::string write_combined_stage(const Strings& scripts);
  void begin_stage_with(const std::string& name, const Strings& scripts);

  DockerfileWriter out_;
  const Files kit_files_ = embedded_directory("kit");
  std::set<std::string> written_stages_;
};

}  // namespace slipway::stack

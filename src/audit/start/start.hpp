#pragma once

// Follows the start of an image without running anything: from the entrypoint and the command, through "#!"
// lines, wrappers such as env and tini, and simple shell scripts, to the programs that end up running.

#include <optional>
#include <string>
#include <vector>

#include "audit/python/search_path.hpp"
#include "audit/start/executable.hpp"

namespace slipway::audit {

// How much is known of the circumstances of a command.
enum class Certainty {
  Sure,      // the command runs, and nothing before it has changed files or variables in an unknown way
  Changed,   // the command runs, but after something unknown, such as `source` or `pip install`
  Optional,  // the command may not run, or its failure may be ignored
};

// A Python interpreter that the start runs.
struct PythonRun {
  PythonPath path;
  std::string module;  // for `python -m MODULE`
  RootPath script;     // for `python SCRIPT`; otherwise the root
  PythonCode code;     // of the script, or for `python -c CODE`
  Certainty certainty = Certainty::Sure;
};

struct StartProblem {
  StartFault fault;
  Certainty certainty = Certainty::Sure;
};

struct Start {
  std::optional<StartProblem> problem;  // the first one
  std::vector<RootPath> programs;       // the binaries that are executed, by their real paths
  std::vector<PythonRun> python_runs;
  ProcessState final_state;  // of the last program that surely runs
  // False if the image starts nothing, or only a shell or a Python prompt. The user may then run any program.
  bool has_purpose = false;
};

// A directory has no config, and so starts nothing.
Start follow_start(const Inventory& inventory, const ImageUser& user);

}  // namespace slipway::audit

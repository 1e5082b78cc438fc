#pragma once

// The paths and environment variables through which Slipway communicates with the "kit": the built-in scripts
// that compile and install software when an image is built from a stack, which is a TOML description of an
// image. These names are a public interface, and must not change.
//
// Names that only src/stack uses are in stack/kit_interface.hpp. docs/kit.md describes both sets.

namespace slipway::kit_names {

// Files that the kit leaves in an image. The comment beside a list gives the format of its lines, in which
// COMPONENT is one project of the stack, such as PyTorch. A "late" requirement is a dependency of a built
// wheel that the stack's lock file lacks.
constexpr const char* kBuildInfoFile = "/usr/share/slipway/manifest.json";
constexpr const char* kInstalledFilesList = "/usr/share/slipway/files";  // COMPONENT PATH
constexpr const char* kBuiltWheelsList = "/usr/share/slipway/wheels";    // COMPONENT FILE NAME==VERSION...
constexpr const char* kLateRequirementsList = "/usr/share/slipway/unlocked";  // COMPONENT REQUIREMENT
constexpr const char* kPythonDirectory = "/opt/python";
constexpr const char* kPythonProgram = "/opt/python/bin/python3";
constexpr const char* kWheelsDirectory = "/opt/wheels";  // built wheels, if the stack has `install = false`

// A slimmed image has this label, which lists the GPUs whose code was kept.
constexpr const char* kSlimLabel = "slipway.slim";

// Variables and a file that Slipway passes to a RUN step without affecting the step's cache key.
// Other builders provide none of them. The file lists the URLs of the Python package indexes that the
// user has configured.
constexpr const char* kJobsVariable = "SLIPWAY_JOBS";                   // the number of parallel compile jobs
constexpr const char* kCompileCacheVariable = "SLIPWAY_COMPILE_CACHE";  // set if Slipway caches the compiles
constexpr const char* kRemoteCacheVariable = "SLIPWAY_REMOTE_CACHE";    // set if sccache has a remote bucket
constexpr const char* kCondaForgeVariable = "SLIPWAY_CONDA_FORGE";      // the URL of a mirror
constexpr const char* kSiteIndexesFile = "/dev/.slipway/python-indexes";

}  // namespace slipway::kit_names

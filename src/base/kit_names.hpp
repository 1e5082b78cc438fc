#pragma once

// The paths and environment variables of the "kit" that libraries other than `stack` use too.
// The kit is the set of scripts that a stack's steps run. stack/kit_interface.hpp declares the rest of its
// interface, and docs/kit.md describes all of it. These names are a public interface, and must not change.

namespace slipway::kit_names {

// Files that the kit leaves in an image. The comment beside a list gives the format of its lines.
constexpr const char* kBuildInfoFile = "/usr/share/slipway/manifest.json";
constexpr const char* kInstalledFilesList = "/usr/share/slipway/files";  // COMPONENT PATH
constexpr const char* kBuiltWheelsList = "/usr/share/slipway/wheels";    // COMPONENT FILE NAME==VERSION...
constexpr const char* kLateRequirementsList = "/usr/share/slipway/unlocked";  // COMPONENT REQUIREMENT
constexpr const char* kPythonDirectory = "/opt/python";
constexpr const char* kPythonProgram = "/opt/python/bin/python3";
constexpr const char* kWheelsDirectory = "/opt/wheels";  // in an image with `install = false`

// What Slipway gives a step outside its cache key. Other builders set none of these variables.
constexpr const char* kJobsVariable = "SLIPWAY_JOBS";                 // the number of parallel compile jobs
constexpr const char* kRemoteCacheVariable = "SLIPWAY_REMOTE_CACHE";  // set if sccache has a remote bucket
constexpr const char* kCondaForgeVariable = "SLIPWAY_CONDA_FORGE";    // the URL of a mirror
constexpr const char* kSiteIndexesFile = "/dev/.slipway/python-indexes";

}  // namespace slipway::kit_names

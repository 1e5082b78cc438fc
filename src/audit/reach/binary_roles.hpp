#pragma once

// Guesses from a binary's path, and from what other binaries need, which role the binary has in an image.

#include <string>
#include <vector>

#include "audit/loader.hpp"

namespace slipway::audit {

// Stubs, caches, debug files, tests and NVIDIA's Nsight profilers are not part of what an image runs.
bool is_in_unused_directory(const RootPath& path);

// setuptools assembles a wheel in a directory such as build/lib.linux-x86_64-cpython-311, and `pip install .`
// leaves that directory behind. The copy that runs is the installed copy.
bool is_left_by_setuptools(const RootPath& path);

// The binaries that start a process or are opened by name: each Python module, and each binary that no other
// needs.
std::vector<const Binary*> find_entry_points(const std::vector<Binary>& binaries);

// Equal for the builds of one library for several toolkits, such as libx_cuda128.so and libx_cpu.so.
std::string name_without_versions(const RootPath& binary);

// A package with many builds of one library, such as one for each release of torch, expects that none may
// fit.
bool is_family_of_builds(const std::vector<const Binary*>& libraries);

// A library in a subdirectory such as lib/ucx is opened by another library, if that library finds a use for
// it.
bool is_plugin(const Binary& binary);

}  // namespace slipway::audit

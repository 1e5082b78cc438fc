#pragma once

// The parts of the CUDA toolkit, and the packages in which NVIDIA and conda-forge publish those parts.

#include <string>
#include <vector>

#include "stack/collections.hpp"

namespace slipway::stack {

bool has_nvcc_wheel(const std::string& cuda_version);
bool has_nvcc_on_conda_forge(const std::string& cuda_version);

// Requirements for nvcc, with the headers and libraries that every compile needs.
// `specifier` is for the wheel cuda-toolkit, such as "==13.0.*".
std::string nvcc_wheel_requirement(const std::string& specifier);
Strings nvcc_conda_packages(const std::string& cuda_version);

struct CudaLibrary {
  std::string name;   // locks store this name
  Strings prefixes;   // how the names of its headers and libraries start, in lower case
  std::string wheel;  // without the suffix for a CUDA version, such as "-cu12"
  std::string conda;
  // The wheel cuda-toolkit has an extra of this name, which gives the version for each CUDA release.
  bool is_extra = true;
};

const std::vector<CudaLibrary>& cuda_libraries();

// The library that a header or a link flag stands for, as "cublas_v2.h" and "cublasLt" do. May be null.
const CudaLibrary* cuda_library_for(const std::string& word);

}  // namespace slipway::stack

// The table of CUDA's libraries, and the package names of CUDA's compiler.

#include "stack/cuda_packages.hpp"

#include "base/text.hpp"
#include "base/version.hpp"

namespace slipway::stack {

bool has_nvcc_wheel(const std::string& cuda_version) { return parse_version(cuda_version) >= Version{13}; }

bool has_nvcc_on_conda_forge(const std::string& cuda_version) {
  return parse_version(cuda_version) >= Version{12};
}

std::string nvcc_wheel_requirement(const std::string& specifier) {
  return "cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]" + specifier;
}

Strings nvcc_conda_packages(const std::string& cuda_version) {
  // conda-forge numbers its releases by major and minor version alone.
  Strings numbers = split(cuda_version, '.');
  if (numbers.size() > 2) numbers.resize(2);
  // The package cuda-nvcc would also bring a gcc, whose results need a newer libstdc++ than the image has.
  return {"cuda-version=" + join(numbers, "."), "cuda-nvcc-impl", "cuda-driver-dev"};
}

const std::vector<CudaLibrary>& cuda_libraries() {
  // The first match counts, so cusparselt comes before cusparse.
  static const std::vector<CudaLibrary> libraries{
      {"cublas", {"cublas"}, "nvidia-cublas", "libcublas-dev"},
      {"cudnn", {"cudnn"}, "nvidia-cudnn", "libcudnn-dev", /*is_extra=*/false},
      {"cufft", {"cufft"}, "nvidia-cufft", "libcufft-dev"},
      {"cufile", {"cufile"}, "nvidia-cufile", "libcufile-dev"},
      {"cupti", {"cupti"}, "nvidia-cuda-cupti", "cuda-cupti-dev"},
      {"curand", {"curand"}, "nvidia-curand", "libcurand-dev"},
      {"cusolver", {"cusolver"}, "nvidia-cusolver", "libcusolver-dev"},
      {"cusparselt", {"cusparselt"}, "nvidia-cusparselt", "cusparselt-dev", /*is_extra=*/false},
      {"cusparse", {"cusparse"}, "nvidia-cusparse", "libcusparse-dev"},
      {"nccl", {"nccl"}, "nvidia-nccl", "nccl", /*is_extra=*/false},
      {"npp", {"npp"}, "nvidia-npp", "libnpp-dev"},
      {"nvfatbin", {"nvfatbin"}, "nvidia-nvfatbin", "libnvfatbin-dev"},
      {"nvjitlink", {"nvjitlink"}, "nvidia-nvjitlink", "libnvjitlink-dev"},
      {"nvjpeg", {"nvjpeg"}, "nvidia-nvjpeg", "libnvjpeg-dev"},
      {"nvml", {"nvml", "nvidia-ml"}, "nvidia-nvml-dev", "cuda-nvml-dev"},
      {"nvrtc", {"nvrtc"}, "nvidia-cuda-nvrtc", "cuda-nvrtc-dev"},
      {"nvtx", {"nvtx", "nvtoolsext"}, "nvidia-nvtx", "cuda-nvtx-dev"},
      {"profiler", {"cuda_profiler_api", "cudaprofiler"}, "nvidia-cuda-profiler-api", "cuda-profiler-api"},
  };
  return libraries;
}

const CudaLibrary* cuda_library_for(const std::string& word) {
  const std::string lower_word = lower(word);
  for (const CudaLibrary& library : cuda_libraries()) {
    for (const std::string& prefix : library.prefixes) {
      if (lower_word.starts_with(prefix)) return &library;
    }
  }
  return nullptr;
}

}  // namespace slipway::stack

// Lists the environment variables of well-known base images, and the variables that other GPU images tend to
// have.

#include "plan/image_variables.hpp"

#include <array>
#include <string_view>

#include "base/text.hpp"

namespace slipway::plan {
namespace {

// Both fields are lists, separated by blanks. An item that ends in "*" stands for every name with that
// prefix.
struct ImageFamily {
  std::string_view repositories;
  std::string_view variables;
};

// The first family that matches is used.
constexpr auto kImageFamilies = std::to_array<ImageFamily>({
    {"ubuntu debian alpine fedora centos rockylinux almalinux amazonlinux opensuse/* ubi* rocm/dev-* "
     "continuumio/* condaforge/* mambaorg/*",
     ""},
    {"python", "PYTHON_VERSION LANG"},
    {"rust", "RUST_VERSION CARGO_HOME RUSTUP_HOME"},
    {"golang", "GOLANG_VERSION GOPATH"},
    {"node", "NODE_VERSION YARN_VERSION"},
    {"nvidia/cuda*", "CUDA_VERSION NCCL_VERSION NV_* NVIDIA_* NVARCH LD_LIBRARY_PATH LIBRARY_PATH"},
    {"pytorch/pytorch",
     "PYTORCH_VERSION CUDA_VERSION NCCL_VERSION NV_* NVIDIA_* NVARCH LD_LIBRARY_PATH LIBRARY_PATH"},
    {"nvidia/pytorch nvidia/tensorflow nvidia/tensorrt nvidia/tritonserver",
     "CUDA_* CUDNN_VERSION CUBLAS_VERSION NCCL_VERSION TRT_VERSION HPCX_VERSION OPENMPI_VERSION NV_* "
     "NVIDIA_* NVARCH "
     "PYTORCH_* "
     "TORCH_CUDA_ARCH_LIST TENSORFLOW_VERSION TRITON_SERVER_VERSION LD_LIBRARY_PATH LIBRARY_PATH"},
    {"rocm/pytorch*", "ROCM_* PYTORCH_ROCM_ARCH LD_LIBRARY_PATH"},
});

// Any other image is probably built on one of the GPU images above.
constexpr std::string_view kVariablesOfOtherImages =
    "CUDA_VERSION CUDNN_VERSION NCCL_VERSION NVIDIA_* ROCM_VERSION ROCM_PATH PYTHON_VERSION PYTORCH_VERSION "
    "LD_LIBRARY_PATH LIBRARY_PATH";

bool is_listed_in(std::string_view list, std::string_view name) {
  for (std::string& item : split(list, ' ')) {
    if (item == name) return true;
    if (!item.ends_with('*')) continue;
    item.pop_back();
    if (name.starts_with(item)) return true;
  }
  return false;
}

// Gives "nvidia/cuda" for "nvcr.io/nvidia/cuda:12.8.0", and "debian" for "docker.io/library/debian:12".
std::string repository_of_image(const std::string& image) {
  std::string path = image;
  const auto [first_component, rest] = cut(image, '/');
  const bool has_registry = rest && first_component.find_first_of(".:") != std::string::npos;
  if (has_registry) path = *rest;

  std::string_view repository = path;
  consume_prefix(repository, "docker/");
  consume_prefix(repository, "library/");
  return std::string(repository.substr(0, repository.find_first_of(":@")));
}

// Null for an image of no known family.
const ImageFamily* family_of_image(const std::string& image) {
  const std::string repository = repository_of_image(image);
  for (const ImageFamily& family : kImageFamilies) {
    if (is_listed_in(family.repositories, repository)) return &family;
  }
  return nullptr;
}

}  // namespace

bool image_probably_sets(const std::string& image, const std::string& variable) {
  const ImageFamily* family = family_of_image(image);
  if (family == nullptr) return is_listed_in(kVariablesOfOtherImages, variable);
  return is_listed_in(family->variables, variable);
}

bool image_probably_records(const std::string& image, const std::string& variable, const std::string& value) {
  if (family_of_image(image) != nullptr || !variable.ends_with("_VERSION") || value.empty()) return false;
  return image.find(value) != std::string::npos;
}

}  // namespace slipway::plan

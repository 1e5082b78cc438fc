#pragma once

// Writes the steps that make an image a devel image: an image with `toolkit = true`, which ships the
// compilers and headers of the builds. Such an image starts from the stage stack.toolchain, which has the
// host compilers, Python's headers, and a GPU toolkit from the base or from system packages.

#include <string>

#include "stack/render/step_writer.hpp"

namespace slipway::stack {

// The functions are listed in the order of their steps.
class DevelWriter {
 public:
  DevelWriter(RenderContext& context, const Image& image, StepWriter& steps)
      : context_(context), image_(image), steps_(steps) {}

  // May write a stage, so this must be called before the image's stage begins.
  void write_conda_tools_stage();
  // Installs the components' own host compilers, and a toolkit from wheels or from conda-forge.
  void install_tools();
  // Puts the toolkit where build systems look, and sets their variables.
  void lay_out_toolkit();
  // Lets the image's user install Python packages. `user` is USER or USER:GROUP, and may be empty.
  void open_python_to(const std::string& user);
  // For the image's test stage.
  void try_compilers();

 private:
  kit::DevelToolkit toolkit() const;
  Strings conda_tools() const;
  std::string conda_tools_stage() const { return "toolkit." + image_.name; }
  void set_cuda_variables();
  void set_rocm_variables();
  void set_toolkit_path(const std::string& variable, const std::string& default_path);

  RenderContext& context_;
  const Image& image_;
  StepWriter& steps_;
};

}  // namespace slipway::stack

#pragma once

// Arguments that the commands on images share.

#include "cli/arguments.hpp"
#include "image/config.hpp"

namespace slipway::cli {

constexpr const char* kImageHelp = "A name, oci:DIR[:TAG], oci-archive:FILE, docker-archive:FILE or dir:DIR";

class PlatformFlag {
 public:
  void declare(Arguments& arguments) {
    arguments.option("--platform", "OS/ARCH", text_, "The variant to take; by default this machine's");
  }
  bool is_given() const { return !text_.empty(); }
  image::Platform value() const {
    return is_given() ? image::Platform::parse(text_) : image::Platform::host();
  }

 private:
  std::string text_;
};

}  // namespace slipway::cli

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "driver/timeline.hpp"
#include "events/listener.hpp"

namespace slipway::cli {

// Shows a build on standard error. Its memory is bounded however much a step prints.
class Progress : public events::Listener {
 public:
  // Once, before either of the next two.
  virtual void summarise(const driver::Timeline& /*timeline*/) {}
  // Draws the last frame and stops drawing, at once. It may be called again, and the destructor calls it.
  virtual void close() = 0;
  // Closes, and reports why the build failed in the mode's own way.
  virtual void failed(const Error& error) = 0;
};

// The values of --progress.
std::vector<std::string> progress_modes();

// "auto" is "tty" on a terminal that can move its cursor, else "plain". An unknown mode is an input error.
std::unique_ptr<Progress> make_progress(const std::string& mode);

}  // namespace slipway::cli

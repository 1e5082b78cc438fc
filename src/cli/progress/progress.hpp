#pragma once

// The progress display of a build, as --progress selects it.

#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "driver/timeline.hpp"
#include "events/listener.hpp"

namespace slipway::cli {

// A listener that shows a build on standard error. Its memory use is bounded, however much a step prints.
// After the build, call show_summary() at most once, and then either close() or report_failure().
class Progress : public events::Listener {
 public:
  virtual void show_summary(const driver::Timeline& /*timeline*/) {}

  // Writes any pending output, and stops updating the display without delay.
  // The function may be called repeatedly, and the destructor calls it too.
  virtual void close() = 0;

  // Closes the display, and then shows the error that ended the build, in the display's own format.
  virtual void report_failure(const Error& error) = 0;
};

// The values that --progress accepts.
std::vector<std::string> progress_modes();

// The mode "auto" selects "tty" if standard error is a terminal with cursor movement, and otherwise "plain".
// An unknown mode is an input error. JSON has every step, whatever `internal_steps` says.
std::unique_ptr<Progress> make_progress(const std::string& mode,
                                        events::InternalSteps internal_steps = events::InternalSteps::Hidden);

}  // namespace slipway::cli

#pragma once

// A listener for a command that runs no step, and so has no progress to show. Only warnings are passed on.

#include <functional>
#include <utility>

#include "events/listener.hpp"

namespace slipway::events {

class WarningListener final : public Listener {
 public:
  explicit WarningListener(std::function<void(const Warning&)> warn) : warn_(std::move(warn)) {}

  void started(const Task& /*task*/) override {}
  void output(int /*task*/, std::string_view /*data*/) override {}
  void finished(int /*task*/, Outcome /*outcome*/) override {}
  void warning(const Warning& warning) override { warn_(warning); }

 private:
  std::function<void(const Warning&)> warn_;
};

}  // namespace slipway::events

#pragma once

// Collects the warnings of a build.

#include <mutex>
#include <string>
#include <vector>

#include "events/tasks.hpp"

namespace slipway::cache {

class WarningRecorder final : public events::Listener {
 public:
  void started(const events::Task& /*task*/) override {}
  void output(int /*task*/, std::string_view /*data*/) override {}
  void finished(int /*task*/, events::Outcome /*outcome*/) override {}
  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    messages.push_back(warning.message);
  }

  std::vector<std::string> messages;

 private:
  std::mutex mutex_;
};

}  // namespace slipway::cache

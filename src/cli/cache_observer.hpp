#pragma once

#include "build/tasks.hpp"
#include "cache/shared_cache.hpp"

namespace slipway::cli {

// Shows the shared cache's work among a build's tasks.
inline cache::Observer observer_for(build::Tasks& tasks) {
  return {[&tasks](const Warning& warning) { tasks.warn(warning); },
          [&tasks](const std::string& title, const std::function<void()>& work) {
            build::Tasks::Running task = tasks.start({.title = title});
            work();
            task.succeed();
          }};
}

}  // namespace slipway::cli

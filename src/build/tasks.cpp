#include "build/tasks.hpp"

#include "base/interrupt.hpp"

namespace slipway::build {

Tasks::Running::~Running() {
  listener_.finished(id_, outcome_ == Outcome::Failed && interrupted() ? Outcome::Interrupted : outcome_);
}

Tasks::Running Tasks::start(Task task) {
  task.id = ++count_;
  listener_.started(task);
  return {listener_, task.id};
}

}  // namespace slipway::build

#include "events/tasks.hpp"

#include "base/interrupt.hpp"

namespace slipway::events {

Tasks::Running::~Running() {
  listener_.finished(id_, outcome_ == Outcome::Failed && interrupted() ? Outcome::Interrupted : outcome_);
}

void Tasks::Running::change(const std::function<void(Task&)>& edit) const {
  const std::lock_guard lock(mutex_);
  edit(task_);
  listener_.changed(task_);
}

Tasks::Running Tasks::start(Task task) {
  task.id = ++count_;
  listener_.started(task);
  return {listener_, std::move(task)};
}

}  // namespace slipway::events

// Numbers a build's tasks, and reports each task's start, changes and end to the progress listener.

#include "events/tasks.hpp"

#include "base/interrupt.hpp"

namespace slipway::events {

Tasks::Running::~Running() {
  // An interruption ends the work with an exception, as a failure does. But the task is not to blame.
  if (outcome_ == Outcome::Failed && interrupted()) outcome_ = Outcome::Interrupted;
  listener_.finished(id_, outcome_);
}

void Tasks::Running::change(const std::function<void(Task&)>& edit) const {
  // The listener is called under the lock, so that the listener sees the changes in order.
  const std::lock_guard lock(mutex_);
  edit(task_);
  listener_.changed(task_);
}

Tasks::Running Tasks::start(Task task) {
  report_start(task);
  return {listener_, std::move(task)};
}

std::unique_ptr<Tasks::Running> Tasks::start_on_heap(Task task) {
  report_start(task);
  return std::make_unique<Running>(listener_, std::move(task));
}

void Tasks::report_start(Task& task) {
  task.id = ++last_id_;
  listener_.started(task);
}

}  // namespace slipway::events

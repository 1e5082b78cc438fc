#pragma once

// The reporting side of a build's progress. Tasks gives each task an id, and makes sure that the Listener
// hears of the end of every task, even if an exception ends the work.
//
//   Tasks::Running task = tasks.start({.title = "export"});
//   task.print("writing layers\n");
//   task.succeed();

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "events/listener.hpp"

namespace slipway::events {

// Thread-safe. The listener must outlive this object and all running tasks.
class Tasks {
 public:
  // A task that has started. The destructor reports the task's end.
  // Without a call of succeed(), the task has failed, or was interrupted if the thread is interrupted.
  class Running {
   public:
    Running(Listener& listener, Task task) : listener_(listener), id_(task.id), task_(std::move(task)) {}
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();

    // Adds to the task's output. Thread-safe.
    void print(std::string_view data) const { listener_.output(id_, data); }
    // Lets `edit` change the task's description, and reports the new description. Thread-safe.
    void change(const std::function<void(Task&)>& edit) const;
    // Sets the outcome that the destructor will report.
    void succeed(Outcome outcome = Outcome::Done) { outcome_ = outcome; }

   private:
    Listener& listener_;
    int id_;                    // a copy of task_.id, which can be read without the mutex
    mutable std::mutex mutex_;  // guards task_
    mutable Task task_;
    Outcome outcome_ = Outcome::Failed;
  };

  explicit Tasks(Listener& listener) : listener_(listener) {}

  // Gives the task the next id, and reports the task's start.
  Running start(Task task);
  // Like start(), for a task that outlives the caller's scope. A Running cannot be moved.
  std::unique_ptr<Running> start_on_heap(Task task);

  void warn(const Warning& warning) { listener_.warning(warning); }

  // Calls `work(running)` as a task that belongs to no Dockerfile stage, and returns the call's result.
  // The task succeeds unless `work` throws.
  template <class Work>
  auto perform(std::string title, const Work& work) {
    Running running = start({.title = std::move(title)});
    if constexpr (std::is_void_v<decltype(work(running))>) {
      work(running);
      running.succeed();
    } else {
      auto result = work(running);
      running.succeed();
      return result;
    }
  }

 private:
  void report_start(Task& task);

  Listener& listener_;
  std::atomic<int> last_id_{0};
};

}  // namespace slipway::events

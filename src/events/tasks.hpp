#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <type_traits>

#include "events/listener.hpp"

namespace slipway::events {

// Numbers a build's tasks, and tells the listener how each one ends.
class Tasks {
 public:
  // A task that has started. Unless told otherwise, it has failed when this is destroyed.
  class Running {
   public:
    Running(Listener& listener, Task task) : listener_(listener), id_(task.id), task_(std::move(task)) {}
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();

    void print(std::string_view data) const { listener_.output(id_, data); }
    // From any thread.
    void change(const std::function<void(Task&)>& edit) const;
    void succeed(Outcome outcome = Outcome::Done) { outcome_ = outcome; }

   private:
    Listener& listener_;
    int id_;
    mutable std::mutex mutex_;
    mutable Task task_;
    Outcome outcome_ = Outcome::Failed;
  };

  explicit Tasks(Listener& listener) : listener_(listener) {}

  Running start(Task task);
  void warn(const Warning& warning) { listener_.warning(warning); }

  // Runs `work(running)` as a task outside the stages, and returns its result.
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
  Listener& listener_;
  std::atomic<int> count_{0};
};

}  // namespace slipway::events

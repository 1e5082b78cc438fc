// Runs the stages of a graph from one queue. A thread that takes work from the queue, and leaves more work
// behind, wakes or starts one further thread. So there are only as many threads as stages can run at once.

#include "engine/schedule/stage_scheduler.hpp"

#include <algorithm>
#include <system_error>

namespace slipway::engine {

void StageScheduler::run(const std::set<size_t>& stages, size_t most_at_once, const Worker& worker) {
  for (const size_t stage : stages) {
    if (stages_[stage].status != Status::Unfinished) continue;
    ++unfinished_count_;
    // A stage that starts from an unfinished stage stays out of the queue, where it would attract a thread.
    const std::optional<size_t> input = find_unbuilt_input(next_work(stage));
    if (input && stages_[*input].status == Status::Unfinished) {
      stages_[*input].waiting_stages.push_back(stage);
    } else {
      queue_.push_back(stage);
    }
  }

  // The calling thread works too.
  threads_allowed_ = std::max<size_t>(most_at_once, 1) - 1;
  idle_threads_ = 1;
  serve(worker);
  threads_.clear();
}

// The main function of each thread. Returns when all stages have ended.
void StageScheduler::serve(const Worker& worker) noexcept {
  std::unique_lock lock(mutex_);
  while (true) {
    queue_changed_.wait(lock, [this] { return !queue_.empty() || unfinished_count_ == 0; });
    if (queue_.empty()) return;
    const size_t stage = queue_.front();
    queue_.pop_front();

    --idle_threads_;
    continue_stage(stage, lock, worker);
    ++idle_threads_;
  }
}

// Works on the stage until the stage ends or has to be set aside.
void StageScheduler::continue_stage(size_t stage, std::unique_lock<std::mutex>& lock, const Worker& worker) {
  const size_t work_count = graph_.stages[stage].steps.size() + 1;
  for (; stages_[stage].works_done < work_count; ++stages_[stage].works_done) {
    const Work work = next_work(stage);
    if (const std::optional<size_t> input = find_unbuilt_input(work)) {
      if (stages_[*input].status == Status::Failed) {
        end_stage(stage, Status::Failed);
      } else {
        stages_[*input].waiting_stages.push_back(stage);
      }
      return;
    }

    if (!queue_.empty()) call_another_thread(worker);
    lock.unlock();
    const bool has_succeeded = worker(work);
    lock.lock();
    if (!has_succeeded) {
      end_stage(stage, Status::Failed);
      return;
    }
  }
  end_stage(stage, Status::Built);
}

StageScheduler::Work StageScheduler::next_work(size_t stage) const {
  const size_t works_done = stages_[stage].works_done;
  if (works_done == 0) return {.stage = stage};
  return {.stage = stage, .step = works_done - 1};
}

// A stage that the work needs, and that is unfinished or has failed.
std::optional<size_t> StageScheduler::find_unbuilt_input(const Work& work) const {
  const plan::Stage& stage = graph_.stages[work.stage];
  std::vector<plan::Source> sources{stage.base};
  if (work.step) sources = plan::sources_of(stage.steps[*work.step]);

  for (const plan::Source& source : sources) {
    const bool is_stage = source.kind == plan::Source::Kind::Stage;
    if (is_stage && stages_[source.stage].status != Status::Built) return source.stage;
  }
  return std::nullopt;
}

// No thread is woken for the stages that have waited, since the calling thread goes back to the queue.
void StageScheduler::end_stage(size_t stage, Status status) {
  Progress& progress = stages_[stage];
  progress.status = status;
  queue_.insert(queue_.end(), progress.waiting_stages.begin(), progress.waiting_stages.end());
  progress.waiting_stages.clear();
  --unfinished_count_;
  if (unfinished_count_ == 0) queue_changed_.notify_all();
}

void StageScheduler::call_another_thread(const Worker& worker) {
  if (idle_threads_ > 0) {
    queue_changed_.notify_one();
    return;
  }
  if (threads_.size() >= threads_allowed_) return;

  try {
    threads_.emplace_back([this, &worker] { serve(worker); });
    ++idle_threads_;
  } catch (const std::system_error&) {
    // The host allows no more threads. The queued stages wait for one of the existing threads.
    threads_allowed_ = threads_.size();
  }
}

}  // namespace slipway::engine

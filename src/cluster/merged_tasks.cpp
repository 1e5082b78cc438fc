// Chooses whose output and whose outcome the user sees, when several workers report the same task.

#include "cluster/merged_tasks.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/units.hpp"

namespace slipway::cluster {
namespace {

using events::Outcome;

// A task that has run for longer than this is shown, even if it has printed nothing. A shorter time shows a
// silent step sooner, but also shows more of the slow cache hits.
constexpr int64_t kLongestCacheHit = kNanosecondsPerSecond;
// How much of each part's output is kept, in case that part takes over.
constexpr size_t kKeptOutput = 256 * kKiB;

// The lines that have a share in the last `size` bytes of `text`.
std::string_view last_lines(std::string_view text, uint64_t size) {
  if (size >= text.size()) return text;
  return text.substr(text.rfind('\n', text.size() - size - 1) + 1);
}

}  // namespace

MergedTask::MergedTask(const RelayServices& services, events::Task description, const plan::Stage* stage)
    : services_(services),
      description_(std::move(description)),
      stage_(stage),
      started_at_(services.clock.now()) {}

const plan::Step* MergedTask::step() const {
  return stage_ != nullptr ? &stage_->steps[description_.step - 1] : nullptr;
}

size_t MergedTask::add_part(std::string node) {
  parts_.push_back({.node = std::move(node)});
  return parts_.size() - 1;
}

events::Tasks::Running& MergedTask::show() {
  if (local_task_) return *local_task_;

  local_task_ = services_.tasks.start_on_heap(description_);
  if (stage_ != nullptr) {
    services_.records.mark_shown(*stage_, description_.step - 1);
    const double seconds = services_.records.last_seconds(*stage_, description_.step - 1);
    local_task_->change([&](events::Task& task) { task.expected_seconds = seconds; });
  }
  return *local_task_;
}

void MergedTask::show_if_slow() {
  if (!has_ended_ && services_.clock.now() - started_at_ > kLongestCacheHit) show();
}

// The parts print much the same text, so the new speaker goes on from about where the old speaker stopped.
void MergedTask::hand_over_to(size_t part, bool needs_whole_tail) {
  const Part& next = parts_[part];
  if (speaker_ == part || next.output_size == 0) return;

  const uint64_t unshown_size = next.output_size - std::min(next.output_size, shown_output_size_);
  if (speaker_) show().print("slipway: the output goes on from the node " + next.node + "\n");
  show().print(last_lines(next.last_output, needs_whole_tail ? next.output_size : unshown_size));
  speaker_ = part;
  shown_output_size_ = next.output_size;
}

void MergedTask::print(size_t part, std::string_view text) {
  if (has_ended_) return;
  Part& printer = parts_[part];
  printer.output_size += text.size();
  printer.last_output += text;
  if (printer.last_output.size() > 2 * kKeptOutput)
    printer.last_output.erase(0, printer.last_output.size() - kKeptOutput);

  if (speaker_ == part) {
    show().print(text);
    shown_output_size_ = printer.output_size;
    return;
  }
  // A speaker that has failed is not replaced, so that its error stays at the end of the output.
  const auto is_lost = [](const Part& speaker) {
    return speaker.ending && speaker.ending->outcome == Outcome::Interrupted;
  };
  // A speaker that was killed outright has no ending yet, but falls far behind.
  const bool is_far_ahead = printer.output_size > shown_output_size_ + kKeptOutput / 2;
  if (!speaker_ || is_lost(parts_[*speaker_]) || is_far_ahead) hand_over_to(part, /*needs_whole_tail=*/false);
}

// Each worker's figures cover all nodes.
void MergedTask::show_compiles(size_t part, const events::CompileStatistics& compiles) {
  if (has_ended_ || speaker_.value_or(part) != part) return;
  show().change([&](events::Task& task) { task.compiles = compiles; });
}

// A worker that has only waited for a failed step fails too, but has nothing to show.
size_t MergedTask::decisive_part(size_t last_part) const {
  const auto has_failed = [](const Part& part) {
    return part.ending && part.ending->outcome == Outcome::Failed;
  };
  if (parts_[last_part].ending.value().outcome == Outcome::Cached) return last_part;
  if (speaker_ && has_failed(parts_[*speaker_])) return *speaker_;

  const auto failed = std::ranges::find_if(parts_, has_failed);
  return failed != parts_.end() ? failed - parts_.begin() : last_part;
}

void MergedTask::end_part(size_t part, PartEnding ending) {
  const Outcome outcome = ending.outcome;
  parts_[part].ending = std::move(ending);
  if (outcome == Outcome::Done) return end_like_part(part);

  const auto has_ending = [](const Part& other) { return other.ending.has_value(); };
  if (std::ranges::all_of(parts_, has_ending)) end_like_part(decisive_part(part));
}

void MergedTask::end_like_part(size_t part) {
  if (std::exchange(has_ended_, true)) return;
  PartEnding ending = parts_[part].ending.value();
  const bool is_hidden_cache_hit = ending.outcome == Outcome::Cached && !local_task_;
  if (is_hidden_cache_hit) return;

  const bool is_done = ending.outcome == Outcome::Done;
  if (is_done || ending.outcome == Outcome::Failed) hand_over_to(part, /*needs_whole_tail=*/!is_done);
  for (Part& other : parts_) {
    if (other.ending && !is_done && ending.shared_attempt.empty())
      ending.shared_attempt = other.ending->shared_attempt;
    other.last_output = std::string();
  }

  show().change([&](events::Task& task) {
    task.cpu_seconds = ending.usage.cpu_seconds;
    task.peak_memory = ending.usage.peak_memory;
    task.compiles = ending.compiles;
    task.shared_attempt = ending.shared_attempt;
  });
  if (is_done && step() != nullptr && std::holds_alternative<plan::Run>(step()->action))
    services_.records.save_usage(*stage_, description_.step - 1, ending.usage);

  show().succeed(ending.outcome);
  local_task_.reset();
  was_shown_to_succeed_ = is_done || ending.outcome == Outcome::Cached;
}

void MergedTasks::warn_once(const Warning& warning) {
  if (warnings_.insert(warning.message).second) services_.tasks.warn(warning);
}

std::shared_ptr<MergedTask> MergedTasks::find_or_add(unsigned worker, events::Task description,
                                                     const plan::Stage* stage) {
  Entry& entry = latest_[{description.stage, description.step, description.title}];
  // A worker that comes late must not show a finished task again.
  const bool is_late_worker = std::ranges::count(entry.workers, worker) == 0;
  const bool fits =
      entry.task && (!entry.task->has_ended() || (is_late_worker && entry.task->was_shown_to_succeed()));
  if (!fits) entry = {.task = std::make_shared<MergedTask>(services_, std::move(description), stage)};
  entry.workers.push_back(worker);
  return entry.task;
}

}  // namespace slipway::cluster

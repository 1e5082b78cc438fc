// Shows the wait for uploads as a task, and tells a user who has pressed Ctrl-C why the program goes on.

#include "cache/upload_wait.hpp"

#include <chrono>

#include "base/interrupt.hpp"

namespace slipway::cache {
namespace {

// Bounds how late the user gets an answer to Ctrl-C.
constexpr std::chrono::milliseconds kUploadWaitInterval{50};

}  // namespace

void wait_for_uploads(std::vector<std::future<void>>& uploads, events::Tasks& tasks) {
  if (uploads.empty()) return;
  const bool was_interrupted_before = interrupted();

  bool has_told_user = false;
  const auto tell_user_if_interrupted = [&] {
    if (has_told_user || !interrupted()) return;
    has_told_user = true;
    tasks.warn({.message = "the steps that had finished are still being published to the shared cache",
                .remedy = "press Ctrl-C a second time to give up; the steps stay in the local store"});
  };

  tasks.perform("publish to the shared cache", [&](const events::Tasks::Running&) {
    for (std::future<void>& upload : uploads) {
      bool is_done = upload.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      while (!is_done) {
        tell_user_if_interrupted();
        is_done = upload.wait_for(kUploadWaitInterval) == std::future_status::ready;
      }
      upload.get();
    }
  });
  if (!was_interrupted_before) throw_if_interrupted();
}

}  // namespace slipway::cache

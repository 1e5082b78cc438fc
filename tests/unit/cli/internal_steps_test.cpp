// Which displays show the steps that only move Slipway's own files.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/progress/progress.hpp"

namespace slipway::cli {
namespace {

using events::InternalSteps;
using events::Outcome;
using testing::HasSubstr;
using testing::Not;

// All that a display writes for a build of an internal step and a user's step.
std::string display_of_two_steps(const std::string& mode, InternalSteps internal_steps, Outcome outcome) {
  const events::Task internal{
      .id = 1, .stage = "kit.pip", .step = 1, .steps = 1, .title = "write pip.sh", .is_internal = true};
  const events::Task own{.id = 2, .stage = "image", .step = 1, .steps = 1, .title = "install numpy"};

  testing::internal::CaptureStderr();
  const std::unique_ptr<Progress> progress = make_progress(mode, internal_steps);
  progress->started(internal);
  progress->started(own);
  progress->changed(internal);
  progress->output(internal.id, "the disk is full\n");
  progress->finished(internal.id, outcome);
  progress->finished(own.id, Outcome::Done);

  driver::Timeline timeline{.seconds = 2};
  timeline.entries[internal.id] = {.task = internal, .start = 0, .end = 2, .outcome = outcome};
  timeline.entries[own.id] = {.task = own, .start = 0, .end = 1, .outcome = Outcome::Done};
  progress->show_summary(timeline);
  progress->close();
  return testing::internal::GetCapturedStderr();
}

TEST(InternalSteps, AreHiddenAndNotCounted) {
  for (const Outcome outcome : {Outcome::Done, Outcome::Cached, Outcome::Interrupted}) {
    for (const char* mode : {"plain", "tty"}) {
      const std::string text = display_of_two_steps(mode, InternalSteps::Hidden, outcome);
      EXPECT_THAT(text, HasSubstr("install numpy"));
      EXPECT_THAT(text, HasSubstr("0 of 1 steps"));
      for (const char* hidden : {"kit.pip", "the disk", "2 done", "1 cached", "stopped", "#1"}) {
        EXPECT_THAT(text, Not(HasSubstr(hidden)));
      }
    }
  }
}

TEST(InternalSteps, ShowWithTheirOutputIfTheyFail) {
  for (const char* mode : {"plain", "tty", "quiet"}) {
    const std::string text = display_of_two_steps(mode, InternalSteps::Hidden, Outcome::Failed);
    EXPECT_THAT(text, HasSubstr("[kit.pip 1/1] write pip.sh"));
    EXPECT_THAT(text, HasSubstr("the disk is full"));
  }
}

TEST(InternalSteps, ShowOnRequest) {
  for (const char* mode : {"plain", "tty"}) {
    const std::string text = display_of_two_steps(mode, InternalSteps::Shown, Outcome::Done);
    EXPECT_THAT(text, HasSubstr("[kit.pip 1/1] write pip.sh"));
    EXPECT_THAT(text, HasSubstr("0 of 2 steps"));
  }
}

}  // namespace
}  // namespace slipway::cli

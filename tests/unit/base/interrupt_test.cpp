#include "base/interrupt.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <latch>
#include <thread>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"

namespace slipway {
namespace {

bool is_readable(int descriptor) {
  pollfd polled{.fd = descriptor, .events = POLLIN};
  return ::poll(&polled, 1, 0) == 1;
}

TEST(StopSource, InterruptsOnlyTheThreadsInItsScope) {
  StopSource source;
  const StopScope scope(&source);
  EXPECT_FALSE(interrupted());
  EXPECT_FALSE(is_readable(interrupt_descriptor()));

  source.request_stop();
  EXPECT_TRUE(interrupted());
  EXPECT_TRUE(is_readable(interrupt_descriptor()));
  EXPECT_THROW(throw_if_interrupted(), Error);
  EXPECT_EQ(interrupting_signal(), 0);
  std::thread([] { EXPECT_FALSE(interrupted()); }).join();
}

TEST(StopScope, RestoresTheOuterSource) {
  StopSource stopped;
  stopped.request_stop();
  {
    const StopScope outer(&stopped);
    {
      const StopScope inner(nullptr);
      EXPECT_FALSE(interrupted());
    }
    EXPECT_TRUE(interrupted());
  }
  EXPECT_FALSE(interrupted());
}

TEST(StopScope, IsInheritedByTheThreadsOfParallelFor) {
  const StopSource source;
  const StopScope scope(&source);
  std::latch both_threads_arrived(2);
  const auto check_source = [&](size_t /*index*/) {
    both_threads_arrived.arrive_and_wait();
    EXPECT_TRUE(StopScope::current() == &source);
  };
  parallel_for(2, check_source, /*threads=*/2);
}

TEST(StopSource, EndsARunningCommand) {
  StopSource source;
  const StopScope scope(&source);
  const Command command{.args = {"sh", "-c", "echo started; exec sleep 30"},
                        .on_output = [&](std::string_view /*data*/) { source.request_stop(); }};
  EXPECT_THROW(run_command(command), Error);
}

}  // namespace
}  // namespace slipway

// Raises and restores the soft limit on open file descriptors, and counts the descriptors that are left.

#include "base/descriptor_limit.hpp"

#include <algorithm>
#include <mutex>

#include "base/files.hpp"

namespace slipway {
namespace {

// Builds that run side by side raise the limit at overlapping times.
struct LimitRaisers {
  std::mutex mutex;
  int count = 0;
};

LimitRaisers& limit_raisers() {
  static LimitRaisers raisers;
  return raisers;
}

rlimit present_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

}  // namespace

rlimit usual_descriptor_limit() {
  // RaisedDescriptorLimit calls this function before it changes the limit.
  static const rlimit usual = present_descriptor_limit();
  return usual;
}

RaisedDescriptorLimit::RaisedDescriptorLimit() {
  const std::lock_guard lock(limit_raisers().mutex);
  ++limit_raisers().count;

  rlimit raised = usual_descriptor_limit();
  raised.rlim_cur = raised.rlim_max;
  // After a failure the old limit stays, and unused_descriptors() goes by that limit.
  ::setrlimit(RLIMIT_NOFILE, &raised);
}

RaisedDescriptorLimit::~RaisedDescriptorLimit() {
  const std::lock_guard lock(limit_raisers().mutex);
  if (--limit_raisers().count > 0) return;

  const rlimit usual = usual_descriptor_limit();
  ::setrlimit(RLIMIT_NOFILE, &usual);
}

uint64_t unused_descriptors() {
  const uint64_t limit = present_descriptor_limit().rlim_cur;
  const uint64_t open_count = list_directory_if_exists("/proc/self/fd").size();
  return limit - std::min(open_count, limit);
}

}  // namespace slipway

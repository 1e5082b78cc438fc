// How an upload adapts to failures. The end-to-end tests send real chunks.

#include "registry/upload_plan.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace slipway::registry {
namespace {

// Applies events, and returns the size of the next request in KiB, or 0 if the plan has given up.
//   f a failure    p progress    l a lost session    t too large    u chunks are unsupported
uint64_t next_request_after(const std::string& events, uint64_t blob_size, uint64_t min_chunk_size) {
  UploadPlan plan(blob_size, kNoChunkLimit);
  plan.require_chunks_of(min_chunk_size);
  for (const char event : events) {
    if (event == 'f') plan.on_failure();
    if (event == 'p') plan.on_progress();
    if (event == 'l') plan.on_session_lost();
    if (event == 'u') plan.on_chunks_unsupported();
    if (event == 't' && !plan.on_too_large()) return 0;
  }
  if (plan.uses_chunks()) return plan.chunk_size() / kKiB;
  return blob_size / kKiB;
}

TEST(UploadPlan, AdaptsToFailures) {
  struct Case {
    std::string events;
    uint64_t blob_mib;
    uint64_t next_request_kib;
    uint64_t min_chunk_mib = 0;
  };
  const std::vector<Case> cases{
      {"", 100, 102400},    {"f", 100, 8192},        {"f", 6, 6144},      {"ft", 100, 4096},
      {"ft", 200, 8192},    {"ftt", 200, 4096},      {"t", 6, 4096},      {"fff", 100, 8192},
      {"ffff", 100, 4096},  {"fffpf", 100, 8192},    {"fff", 6, 4096},    {"fl", 100, 102400},
      {"fll", 100, 8192},   {"tl", 100, 8192},       {"fu", 100, 102400}, {"fut", 100, 0},
      {"ft", 100, 5120, 5}, {"ftt", 100, 102400, 5}, {"ttt", 100, 0, 5},  {"tttt", 1, 0},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(next_request_after(test.events, test.blob_mib * kMiB, test.min_chunk_mib * kMiB),
              test.next_request_kib)
        << test.events << " for " << test.blob_mib << " MiB";
  }
}

TEST(UploadPlan, StartsWithTheLimitThatAnotherUploadFound) {
  UploadPlan plan(6 * kMiB, 4 * kMiB);
  EXPECT_FALSE(plan.uses_chunks());
  plan.on_failure();
  EXPECT_TRUE(plan.uses_chunks());
  EXPECT_EQ(plan.chunk_size(), 4 * kMiB);
}

}  // namespace
}  // namespace slipway::registry

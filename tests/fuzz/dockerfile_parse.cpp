// Any bytes are a Dockerfile, an ignore file and a mode, or are refused as the user's fault.

#include <cstdint>
#include <cstdlib>
#include <functional>

#include "check/check.hpp"
#include "dockerfile/dockerfile.hpp"
#include "dockerfile/file_mode.hpp"
#include "dockerfile/patterns.hpp"
#include "plan/planner.hpp"

namespace {

void accept_or_refuse(const std::function<void()>& read) {
  try {
    read();
  } catch (const slipway::Error& error) {
    if (error.fault() != slipway::Fault::Input) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace slipway;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  accept_or_refuse([&] { check::examine(dockerfile::parse(bytes, "Dockerfile"), {}); });
  accept_or_refuse([&] { dockerfile::FileMode::parse(bytes).apply(0644, false); });
  accept_or_refuse([&] {
    const auto filter = dockerfile::PathFilter::parse_ignore_file(bytes, ".dockerignore");
    // A walk that stops at a directory must miss nothing that is kept.
    if (filter.excludes("a") && !filter.may_include_below("a") && !filter.excludes("a/b/c.d")) std::abort();
  });
  return 0;
}

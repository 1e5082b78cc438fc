// Any bytes as a file of an image. Examining them must neither throw nor crash.

#include <sys/mman.h>

#include "audit/file_facts.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const slipway::Fd file(::memfd_create("input", MFD_CLOEXEC), "the input");
  file.write(bytes);
  const auto facts =
      slipway::audit::examine_file(bytes.starts_with("SQLite") ? "/rpmdb.sqlite" : "/file",
                                   {size, [&](uint64_t count) { return std::string(bytes.substr(0, count)); },
                                    [&]() -> const slipway::Fd& { return file; }});
  if (facts) {
    for (const char* gpu : {"sm_90", "gfx90a"}) facts->code.on(slipway::gpu::Target::parse(gpu));
  }
  return 0;
}

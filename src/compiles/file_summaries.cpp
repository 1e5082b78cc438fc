// Computes and remembers the digest of each file that a step's compilers read.

#include "compiles/file_summaries.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/units.hpp"
#include "compiles/object_file.hpp"
#include "compiles/random_names.hpp"

namespace slipway::compiles {
namespace {

// A specs file of GCC tests for a flag with "%{march=native:...}", and removes one with "%<march=native".
// Neither form asks for the flag.
bool asks_for_native_processor(std::string_view text) {
  constexpr std::string_view kNative = "=native";
  for (size_t at = text.find(kNative); at != std::string_view::npos; at = text.find(kNative, at + 1)) {
    const size_t before_name = text.substr(0, at).find_last_not_of("abcdefghijklmnopqrstuvwxyz");
    const bool is_in_spec_rule = before_name != std::string_view::npos && text[before_name + 1] == 'm' &&
                                 std::string_view("{<>!|").find(text[before_name]) != std::string_view::npos;
    if (!is_in_spec_rule) return true;
  }
  return false;
}

// A file system's clock ticks slowly, so a second change within one tick leaves the change time as it is.
// A summary is remembered only for a file that is older than a tick.
constexpr int64_t kLongestClockTick = 20'000'000;  // nanoseconds
constexpr int64_t kLongestTickOfWholeSeconds = 2 * kNanosecondsPerSecond;

// A larger chunk makes fewer system calls, but falls out of the processor's cache.
constexpr size_t kHashedChunkSize = 256 * kKiB;

// A file is searched in memory. A larger file is no source text, but data such as that of .incbin.
constexpr off_t kLargestSearchedFile = 256 * kMiB;

bool has_settled(const struct stat& status) {
  const int64_t changed = to_nanoseconds(status.st_ctim);
  const int64_t tick = status.st_ctim.tv_nsec == 0 ? kLongestTickOfWholeSeconds : kLongestClockTick;
  return now() - changed > tick;
}

Digest hash_in_chunks(const Fd& file) {
  Sha256 hash;
  std::string chunk(kHashedChunkSize, '\0');
  while (const size_t size = file.read(chunk)) hash.update({chunk.data(), size});
  return hash.finish();
}

// Programs, libraries, archives, precompiled headers and Rust's metadata are large, and are no source text.
bool is_compiled_file(const Fd& file) {
  std::string start(8, '\0');
  file.read_at(start, 0);
  return is_elf(start) || start.starts_with("!<arch>") || start.starts_with("gpch") ||
         start.starts_with("CPCH") || start.starts_with(std::string_view("rust\0", 5));
}

}  // namespace

Mentions Mentions::in(std::string_view text) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return {.date = has("__DATE__") || has("__TIME__"),
          .file_time = has("__TIMESTAMP__"),
          .pragma_once = has("pragma once"),
          .native_processor = asks_for_native_processor(text),
          .any_variable = has("%:getenv")};
}

FileSummary FileSummaries::summarize(const FoundFile& file) const {
  if (!file.has_content()) return {};
  const Fd opened = Fd::open(file.handle.path(), O_RDONLY);
  if (is_compiled_file(opened) || file.status.st_size > kLargestSearchedFile)
    return {.content = hash_in_chunks(opened)};

  const std::string content = file.read();
  // This comparison also finds the file of a secret that is too short to search for.
  const bool is_secret = std::ranges::find(secrets_, content) != secrets_.end();
  const bool is_text = content.find('\0') == std::string::npos;
  return {.content = Digest::of(content),
          .may_have_random_name = is_text && RandomNames::may_be_in(content),
          .has_secret = is_secret || has_secret(content),
          .mentions = Mentions::in(content)};
}

FileSummary FileSummaries::of(const FoundFile& file) {
  const struct stat& status = file.status;
  if (!has_settled(status)) return summarize(file);

  Slot& slot = summaries_[{status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                           status.st_ctim.tv_nsec}];
  const std::lock_guard lock(slot.mutex);
  if (!slot.summary) slot.summary = summarize(file);
  return *slot.summary;
}

}  // namespace slipway::compiles

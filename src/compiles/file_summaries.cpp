// Computes and remembers the digest of each file that a step's compilers read.

#include "compiles/file_summaries.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "compiles/object_file.hpp"
#include "compiles/random_names.hpp"

namespace slipway::compiles {
namespace {

// A file system's clock ticks slowly, so a second change within one tick leaves the change time as it is.
// A summary is remembered only for a file that is older than a tick.
constexpr int64_t kLongestClockTick = 20'000'000;  // nanoseconds
constexpr int64_t kLongestTickOfWholeSeconds = 2 * kNanosecondsPerSecond;

// A larger chunk makes fewer system calls, but falls out of the processor's cache.
constexpr size_t kHashedChunkSize = 256 * kKiB;

bool has_settled(const struct stat& status) {
  const int64_t changed = status.st_ctim.tv_sec * kNanosecondsPerSecond + status.st_ctim.tv_nsec;
  const int64_t tick = status.st_ctim.tv_nsec == 0 ? kLongestTickOfWholeSeconds : kLongestClockTick;
  return now() - changed > tick;
}

// Only a line that is plainly all comment counts as a comment.
bool is_in_comment(std::string_view text, size_t position) {
  const size_t line_start = text.rfind('\n', position) + 1;
  const std::string_view before = trim(text.substr(line_start, position - line_start));
  if (before.starts_with("//")) return true;
  const bool opens_or_continues = before.starts_with("/*") || before.starts_with("* ");
  return opens_or_continues && before.find("*/") == std::string_view::npos;
}

bool uses_macro(std::string_view text, std::string_view macro) {
  for (size_t at = text.find(macro); at != std::string_view::npos; at = text.find(macro, at + 1)) {
    if (!is_in_comment(text, at)) return true;
  }
  return false;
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
  return {.date = uses_macro(text, "__DATE__") || uses_macro(text, "__TIME__"),
          .file_time = uses_macro(text, "__TIMESTAMP__"),
          .native_processor = text.find("=native") != std::string_view::npos,
          .any_variable = text.find("%:getenv") != std::string_view::npos};
}

FileSummary FileSummaries::summarize(const FoundFile& file) const {
  if (!file.has_content()) return {};
  const Fd opened = Fd::open(file.handle.path(), O_RDONLY);
  if (is_compiled_file(opened)) return {.content = hash_in_chunks(opened)};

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

  Once<FileSummary>& summary = summaries_[{status.st_dev, status.st_ino, status.st_size,
                                           status.st_ctim.tv_sec, status.st_ctim.tv_nsec}];
  return summary.get([&] { return summarize(file); });
}

}  // namespace slipway::compiles

// Reads text files of /proc and /sys, and extracts numbers from them. An unreadable file counts as empty.

#include "sandbox/kernel_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::sandbox {

std::string read_kernel_file(const fs::path& file) {
  const Fd descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC), "");
  if (!descriptor) return "";

  // A short read does not mark the end, because the kernel hands out some files a page at a time.
  std::string text;
  std::array<char, 8 * kKiB> buffer;
  while (true) {
    const ssize_t size = ::read(descriptor.get(), buffer.data(), buffer.size());
    if (size < 0) return "";
    if (size == 0) return text;
    text.append(buffer.data(), static_cast<size_t>(size));
  }
}

bool file_starts_with(const fs::path& file, std::string_view prefix) {
  const Fd descriptor(::open(file.c_str(), O_RDONLY | O_CLOEXEC), "");
  std::string start(prefix.size(), '\0');
  return descriptor && ::read(descriptor.get(), start.data(), start.size()) >= 0 && start == prefix;
}

std::optional<uint64_t> number_in(const fs::path& file, size_t index) {
  const std::vector<std::string> words = split(trim(read_kernel_file(file)), ' ');
  if (index >= words.size()) return std::nullopt;
  return parse_number<uint64_t>(words[index]);
}

std::optional<uint64_t> number_for_key(const fs::path& file, const std::string& key) {
  return number_after_key(read_kernel_file(file), key);
}

std::optional<uint64_t> number_after_key(std::string_view text, std::string_view key) {
  for (size_t start = text.find(key); start != std::string_view::npos; start = text.find(key, start + 1)) {
    const std::string_view rest = text.substr(start + key.size());
    const bool starts_line = start == 0 || text[start - 1] == '\n';
    const bool is_whole_word = rest.starts_with(' ') || rest.starts_with('\t');
    if (!starts_line || !is_whole_word) continue;

    const std::string_view value = trim(rest.substr(0, rest.find('\n')));
    return parse_number<uint64_t>(value.substr(0, value.find(' ')));
  }
  return std::nullopt;
}

uint64_t bytes_after_key(std::string_view text, std::string_view key) {
  return number_after_key(text, key).value_or(0) * kKiB;
}

}  // namespace slipway::sandbox

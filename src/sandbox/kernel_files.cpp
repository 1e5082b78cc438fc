// Reads small files of /proc and /sys, and extracts numbers from them. An unreadable file counts as empty.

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

  std::array<char, 8 * kKiB> buffer;
  const ssize_t size = ::read(descriptor.get(), buffer.data(), buffer.size());
  if (size < 0) return "";
  return {buffer.data(), static_cast<size_t>(size)};
}

std::optional<uint64_t> number_in(const fs::path& file, size_t index) {
  const std::vector<std::string> words = split(trim(read_kernel_file(file)), ' ');
  if (index >= words.size()) return std::nullopt;
  return parse_number<uint64_t>(words[index]);
}

std::optional<uint64_t> number_for_key(const fs::path& file, const std::string& key) {
  // The added newline lets the first line match like any other line.
  const std::string text = "\n" + read_kernel_file(file);
  const std::string line_start = "\n" + key + " ";
  const size_t position = text.find(line_start);
  if (position == std::string::npos) return std::nullopt;

  const std::string value = cut(std::string_view(text).substr(position + line_start.size()), '\n').before;
  const std::string first_word = cut(trim(value), ' ').before;
  return parse_number<uint64_t>(first_word);
}

}  // namespace slipway::sandbox

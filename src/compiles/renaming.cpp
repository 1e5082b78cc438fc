// Replaces the random names of an earlier compile in that compile's outputs.

#include "compiles/renaming.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "compiles/object_file.hpp"

namespace slipway::compiles {
namespace {

// An optimiser may cut a string into pieces of 8 or 16 bytes, and put the pieces into instructions.
// One of the pieces then has this many consecutive bytes of a name, among them some of the random bytes.
// A shorter trace would turn up by chance in a large object file, and cause needless misses.
constexpr size_t kTraceLength = 5;
constexpr size_t kLeastChangedBytesInTrace = 2;

// ASCII text as a wide string of a little-endian processor.
std::string widened(const std::string& text, size_t letter_size) {
  std::string wide(text.size() * letter_size, '\0');
  for (size_t i = 0; i < text.size(); ++i) wide[i * letter_size] = text[i];
  return wide;
}

std::vector<std::string> traces_of(const Replacement& replacement) {
  const auto& [from, to] = replacement;
  if (from.size() != to.size()) return {from};

  std::vector<std::string> traces{from, widened(from, sizeof(char16_t)), widened(from, sizeof(char32_t))};
  for (size_t start = 0; start + kTraceLength <= from.size(); ++start) {
    size_t changed_bytes = 0;
    for (size_t i = start; i < start + kTraceLength; ++i) changed_bytes += from[i] != to[i] ? 1 : 0;
    const std::string trace = from.substr(start, kTraceLength);
    if (changed_bytes >= kLeastChangedBytesInTrace && to.find(trace) == std::string::npos)
      traces.push_back(trace);
  }
  return traces;
}

// Assembly may spell a string as numbers, and LLVM's bitcode packs a string into fewer than 8 bits a letter.
bool is_encoded_code(std::string_view path, std::string_view content) {
  return path.ends_with(".s") || path.ends_with(".ll") || content.starts_with("BC\xC0\xDE");
}

bool is_encoded_section(const Section& section) {
  return (section.flags & SHF_COMPRESSED) != 0 || section.name.starts_with(".gnu.lto_") ||
         section.name.starts_with(".zdebug") || section.name.starts_with(".llvm.lto") ||
         section.name.starts_with(".llvm.offloading") ||
         section.name.starts_with("__CLANG_OFFLOAD_BUNDLE__") || section.name == ".llvmbc";
}

}  // namespace

Renaming::Renaming(const std::vector<RandomName>& earlier, const std::vector<RandomName>& present) {
  for (size_t i = 0; i < std::min(earlier.size(), present.size()); ++i) {
    // An unchanged name is listed too, so that it is not taken for a shorter name with which it starts.
    replacements_.push_back({.from = earlier[i].text, .to = present[i].text});
    if (earlier[i] == present[i]) continue;

    changes_directory_ |= earlier[i].kind == RandomName::Kind::Directory;
    changes_unit_id_ |= earlier[i].kind == RandomName::Kind::UnitId;
    // No program can get at the name of a temporary file, so no optimiser cuts such a name.
    if (earlier[i].kind == RandomName::Kind::TemporaryFile) continue;
    for (std::string& trace : traces_of(replacements_.back())) traces_.push_back(std::move(trace));
  }
  if (earlier == present) replacements_.clear();
}

bool Renaming::has_trace_of_earlier_name(std::string_view content) const {
  return std::ranges::any_of(traces_, [&](const std::string& trace) {
    return ::memmem(content.data(), content.size(), trace.data(), trace.size()) != nullptr;
  });
}

bool Renaming::apply_to_output(std::string_view path, std::string& content) const {
  if (replacements_.empty() || is_cubin(content)) return true;
  if (is_encoded_code(path, content) && (changes_directory_ || changes_unit_id_)) return false;

  const bool is_text = content.find('\0') == std::string::npos;
  if (is_text) {
    content = apply_to_text(content);
    return true;
  }
  if (sections_of(content)) return apply_to_object(content);
  return !has_trace_of_earlier_name(content);
}

bool Renaming::apply_to_object(std::string& content) const {
  // Other sections refer to a string by its offset, so a string must keep its length.
  std::vector<Replacement> in_place = replacements_;
  std::erase_if(in_place, [](const Replacement& entry) { return entry.from.size() != entry.to.size(); });

  const std::vector<Section> sections = sections_of(content).value();
  for (const Section& section : sections) {
    if (section.holds_gpu_code() || section.type == SHT_STRTAB) continue;
    if (is_encoded_section(section)) {
      if (changes_directory_ || changes_unit_id_) return false;
      continue;
    }

    const std::string renamed = replace_each(section.content_in(content), in_place);
    // The strings of debug information are never cut, and their many symbols would match traces by chance.
    const bool is_loaded = (section.flags & SHF_ALLOC) != 0;
    const bool has_lengthened_name = in_place.size() < replacements_.size();
    if ((is_loaded || has_lengthened_name) && has_trace_of_earlier_name(renamed)) return false;
    content.replace(section.offset, section.size, renamed);
  }

  rename_symbols(content, [&](std::string_view name) { return apply_to_text(name); });
  return true;
}

}  // namespace slipway::compiles

// Reads the small facts that an untrusted ELF file records about how it was built.
//
// The section .note.gnu.property holds one note, whose content is a list of properties:
//
//   note header   size of the name, size of the content, type, and the name "GNU\0"
//   property      type, size of the data, and the data, padded to 8 bytes

#include "audit/readers/elf_notes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/units.hpp"

namespace slipway::audit {
namespace {

constexpr size_t kNoteHeaderSize = 16;
constexpr size_t kPropertyHeaderSize = 8;
constexpr size_t kPropertyAlignment = 8;
constexpr gpu::Field kPropertyType{.offset = 0, .width = 4};
constexpr gpu::Field kPropertyDataSize{.offset = 4, .width = 4};
constexpr gpu::Field kPropertyBits{.offset = 8, .width = 4};

// GNU_PROPERTY_X86_ISA_1_NEEDED. Its data has a bit for each of the four levels.
constexpr uint64_t kNeededLevelsProperty = 0xc0008002;
constexpr uint64_t kLevelBits = 0b1111;

}  // namespace

bool has_executable_stack(Elf* elf) {
  size_t segment_count = 0;
  GElf_Ehdr header{};
  if (elf_getphdrnum(elf, &segment_count) != 0 || gelf_getehdr(elf, &header) == nullptr) return false;

  GElf_Phdr segment{};
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_GNU_STACK) return (segment.p_flags & PF_X) != 0;
  }
  // On x86-64, glibc takes a file that does not say for a file that asks.
  return segment_count > 0 && header.e_machine == EM_X86_64;
}

int read_x86_level(std::string_view section) {
  size_t offset = kNoteHeaderSize;
  while (offset < section.size()) {
    const std::string_view property = section.substr(offset);
    if (gpu::read_field(property, kPropertyType) == kNeededLevelsProperty) {
      return static_cast<int>(std::bit_width(gpu::read_field(property, kPropertyBits) & kLevelBits));
    }
    const uint64_t padded_size = gpu::read_field(property, kPropertyDataSize) + kPropertyAlignment - 1;
    offset += kPropertyHeaderSize + padded_size / kPropertyAlignment * kPropertyAlignment;
  }
  return 0;
}

std::set<std::string> find_markers(const gpu::FileBytes& section, const std::set<std::string>& markers) {
  // The section is read in windows. They overlap, so that a marker on a boundary is not missed.
  constexpr uint64_t kWindowSize = 128 * kKiB;
  constexpr uint64_t kOverlap = kKiB;

  std::set<std::string> found;
  for (uint64_t start = 0; start < section.size(); start += kWindowSize) {
    const std::string window = section.read(start, kWindowSize + kOverlap);
    for (const std::string& marker : markers) {
      if (::memmem(window.data(), window.size(), marker.data(), marker.size()) != nullptr)
        found.insert(marker);
    }
  }
  return found;
}

}  // namespace slipway::audit

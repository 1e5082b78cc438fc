// Reads the running program's build id from its ELF notes, which the loader has mapped into memory.

#include "driver/program_id.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

namespace slipway::driver {
namespace {

// Each note is a header, a name and a value. The name and the value are padded to the alignment.
std::optional<std::string> find_build_id_note(std::string_view notes, size_t alignment) {
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) header;
    std::memcpy(&header, notes.data(), sizeof(header));
    const size_t value_offset = padded(sizeof(header) + header.n_namesz);
    const bool is_gnu_note = notes.substr(sizeof(header)).starts_with(ELF_NOTE_GNU);
    if (is_gnu_note && header.n_type == NT_GNU_BUILD_ID) {
      return std::string(notes.substr(value_offset, header.n_descsz));
    }
    notes.remove_prefix(std::min(notes.size(), padded(value_offset + header.n_descsz)));
  }
  return std::nullopt;
}

// The callback of dl_iterate_phdr(). The first object is the program itself, so the result always ends the
// walk.
int read_build_id_of_first_object(dl_phdr_info* object, size_t /*size*/, void* result) {
  constexpr size_t kLeastNoteAlignment = 4;
  auto& build_id = *static_cast<std::optional<std::string>*>(result);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_NOTE || build_id) continue;
    const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    build_id =
        find_build_id_note({notes, segment.p_memsz}, std::max<size_t>(segment.p_align, kLeastNoteAlignment));
  }
  return 1;
}

}  // namespace

KeyHasher key_for_this_program(std::string_view purpose) {
  std::optional<std::string> build_id;
  ::dl_iterate_phdr(read_build_id_of_first_object, &build_id);

  KeyHasher hash(purpose);
  hash.add("program", build_id.value_or(random_hex(Digest::kSize)));
  return hash;
}

}  // namespace slipway::driver

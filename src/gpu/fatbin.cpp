// Lists the GPU code in NVIDIA's fat binaries ("fatbins"), which hold code for several GPU targets.
//
// The layout of a fatbin. All integers are little-endian.
//
//   header     16 bytes: kFatbinMagic, and the size of the body
//   body       entries that fill the body exactly, with no count and no terminator
//
// An entry is a header of at least 64 bytes, followed by a payload: a cubin, PTX or LTO code.
// The entry's header names the target, so listing the targets needs no decompression.

#include "gpu/fatbin.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace slipway::gpu {
namespace {

// Bounds the memory that a crafted fatbin can take up.
constexpr size_t kMaxEntriesInFatbin = 100'000;

constexpr uint64_t kMinEntryHeaderSize = 64;
constexpr Field kEntryKind{.offset = 0, .width = 2};
constexpr Field kEntryVersion{.offset = 2, .width = 2};
constexpr Field kEntryHeaderSize{.offset = 4, .width = 4};
constexpr Field kEntryPayloadSize{.offset = 8, .width = 8};      // includes padding
constexpr Field kEntryCompressedSize{.offset = 16, .width = 4};  // 0 if the payload is not compressed
constexpr Field kEntryMinorVersion{.offset = 24, .width = 2};    // of the cubin's format, or of PTX
constexpr Field kEntryMajorVersion{.offset = 26, .width = 2};
constexpr Field kEntrySm{.offset = 28, .width = 4};
constexpr Field kEntryFlags{.offset = 40, .width = 8};

// Values of kEntryKind.
constexpr uint64_t kKindPtx = 1;
constexpr uint64_t kKindCubin = 2;
constexpr uint64_t kKindLto = 8;

constexpr uint64_t kUsualEntryVersion = 0x0101;

// Bits of kEntryFlags.
constexpr uint64_t kFlagArchitectureSpecific = 0x100000;  // as in sm_90a
constexpr uint64_t kFlagFamilySpecific = 0x200000;        // as in sm_100f

std::optional<Code::Form> form_of_kind(uint64_t kind) {
  switch (kind) {
    case kKindPtx: return Code::Form::Ptx;
    case kKindCubin: return Code::Form::Machine;
    case kKindLto: return Code::Form::Lto;
    default: return std::nullopt;
  }
}

const char* variant_of_flags(uint64_t flags) {
  if ((flags & kFlagArchitectureSpecific) != 0) return "a";
  if ((flags & kFlagFamilySpecific) != 0) return "f";
  return "";
}

// Returns nullopt if the entry has an unknown kind, an implausible SM number, or no payload.
std::optional<Code> parse_entry_header(std::string_view header) {
  const std::optional<Code::Form> form = form_of_kind(read_field(header, kEntryKind));
  const uint64_t sm = read_field(header, kEntrySm);
  const bool is_plausible_sm = sm >= 10 && sm < 1000;
  if (!form || !is_plausible_sm || read_field(header, kEntryPayloadSize) == 0) return std::nullopt;

  return Code{.target = {.vendor = Vendor::Nvidia,
                         .processor = fmt::format("sm_{}", sm),
                         .variant = variant_of_flags(read_field(header, kEntryFlags))},
              .form = *form};
}

// nvcc emits a small cubin even for a source file that has no kernel and no device variable.
// This function recognises such a cubin by the names of its sections, and returns false when in doubt.
bool is_empty_cubin(const FileBytes& payload, uint64_t compressed_size) {
  // Larger cubins are assumed to contain kernels. These limits keep the reader from loading real code.
  constexpr uint64_t kMaxStoredSize = 4 * kKiB;
  constexpr uint64_t kMaxDecompressedSize = 16 * kKiB;
  if (payload.size() > kMaxStoredSize) return false;

  std::string cubin = payload.read(0, payload.size());
  if (compressed_size > 0) {
    std::string buffer(kMaxDecompressedSize, '\0');
    const size_t input_size = std::min(cubin.size(), compressed_size);
    const size_t output_size = ZSTD_decompress(buffer.data(), buffer.size(), cubin.data(), input_size);
    if (ZSTD_isError(output_size) != 0) return false;
    cubin = buffer.substr(0, output_size);
  }

  const auto has_section = [&](const char* name) { return cubin.find(name) != std::string::npos; };
  if (!cubin.starts_with(kElfMagic) || !has_section(".symtab")) return false;
  return !has_section(".text.") && !has_section(".nv.global") && !has_section(".nv.constant");
}

bool may_contain_kernels(const FileBytes& fatbin, const FatbinEntry& entry) {
  if (read_field(entry.header, kEntryKind) != kKindCubin) return true;
  const FileBytes payload =
      fatbin.part(entry.offset, entry.size).part(read_field(entry.header, kEntryHeaderSize));
  return !is_empty_cubin(payload, read_field(entry.header, kEntryCompressedSize));
}

// `fatbin` lists the entries of one fatbin.
void note_ptx_of_fatbin(CodeList& fatbin) {
  std::vector<Code> kinds;
  Version version;
  for (const auto& [kind, amount] : fatbin.entries) {
    kinds.push_back(kind);
    if (kind.form == Code::Form::Ptx) version = std::max(version, amount.version);
  }
  if (!version.empty()) fatbin.fatbins_with_ptx[kinds] = version;
}

// Reads the fatbin at the start of `data`. The entries are added to `code` only if the fatbin is intact.
FatbinLayout read_fatbin(const FileBytes& data, bool embedded, CodeList& code) {
  FatbinLayout layout = read_fatbin_layout(data);
  if (!layout.is_intact) return layout;

  CodeList entries;
  // Once a file is known to have kernels, no further payload needs to be read.
  bool has_kernels = code.has_kernels;
  for (FatbinEntry& entry : layout.entries) {
    if (entry.code) {
      const Version version{static_cast<int>(read_field(entry.header, kEntryMajorVersion)),
                            static_cast<int>(read_field(entry.header, kEntryMinorVersion))};
      entry.code->embedded = embedded;
      entries.add(*entry.code, entry.size, 1, version);
    } else {
      entries.unreadable = Vendor::Nvidia;
    }
    has_kernels = has_kernels || may_contain_kernels(data, entry);
  }

  entries.has_kernels = has_kernels;
  if (!embedded) note_ptx_of_fatbin(entries);
  code.add(entries);
  return layout;
}

// Whether `data`, which starts with kFatbinMagic, is a real fatbin that has lost its end.
// The version of the first entry tells a real fatbin from bytes that merely look like the magic number.
bool is_truncated_fatbin(const FileBytes& data) {
  const uint64_t body_size = read_field(data.read(0, kFatbinHeaderSize), kFatbinBodySize);
  if (data.contains(0, body_size)) return false;

  const std::string first_entry = data.read(kFatbinHeaderSize, kEntryVersion.offset + kEntryVersion.width);
  return read_field(first_entry, kEntryVersion) == kUsualEntryVersion;
}

// Returns the position of the first kFatbinMagic at or after `start`, or npos.
size_t find_fatbin_magic(std::string_view bytes, size_t start) {
  // find() looks for the first byte with memchr(), which is fastest for a rare byte. The magic's first is a
  // letter.
  const std::string_view tail = kFatbinMagic.substr(1);
  size_t match = bytes.find(tail, start + 1);
  while (match != std::string_view::npos && bytes[match - 1] != kFatbinMagic.front())
    match = bytes.find(tail, match + 1);
  if (match == std::string_view::npos) return match;
  return match - 1;
}

}  // namespace

FatbinLayout read_fatbin_layout(const FileBytes& data) {
  const std::string header = data.read(0, kFatbinHeaderSize);
  const uint64_t body_size = read_field(header, kFatbinBodySize);
  if (!header.starts_with(kFatbinMagic) || !data.contains(kFatbinHeaderSize, body_size)) {
    return {.is_intact = false, .size = 1};
  }

  const FileBytes body = data.part(kFatbinHeaderSize, body_size);
  FatbinLayout layout{.is_intact = true, .size = kFatbinHeaderSize + body_size};
  uint64_t offset = 0;
  while (offset < body_size) {
    const std::string entry_header = body.read(offset, kMinEntryHeaderSize);
    const uint64_t header_size = read_field(entry_header, kEntryHeaderSize);
    const uint64_t payload_size = read_field(entry_header, kEntryPayloadSize);
    const bool fits_in_body = header_size >= kMinEntryHeaderSize && body.contains(offset, header_size) &&
                              body.contains(offset + header_size, payload_size);
    if (!fits_in_body || layout.entries.size() == kMaxEntriesInFatbin) {
      return {.is_intact = false, .size = std::max<uint64_t>(offset, 1)};
    }

    FatbinEntry& entry = layout.entries.emplace_back();
    entry.offset = kFatbinHeaderSize + offset;
    entry.size = header_size + payload_size;
    entry.header = entry_header;
    entry.code = parse_entry_header(entry_header);
    entry.has_usual_version = read_field(entry_header, kEntryVersion) == kUsualEntryVersion;
    offset += entry.size;
  }
  return layout;
}

void read_fatbins(const FileBytes& section, CodeList& code) {
  constexpr uint64_t kPaddingReadSize = 4 * kKiB;
  uint64_t offset = 0;
  while (offset < section.size()) {
    const FatbinLayout fatbin = read_fatbin(section.part(offset), /*embedded=*/false, code);
    if (fatbin.is_intact) {
      offset += fatbin.size;
      continue;
    }

    const size_t padding = count_leading_zero_bytes(section.read(offset, kPaddingReadSize));
    if (padding == 0) {
      // The section is damaged here. Recover the fatbins that follow the damage.
      code.unreadable = Vendor::Nvidia;
      search_fatbins(section.part(offset + fatbin.size), code, /*embedded=*/false);
      return;
    }
    offset += padding;
  }
}

std::optional<uint64_t> read_one_fatbin(const FileBytes& data, CodeList& code) {
  const FatbinLayout fatbin = read_fatbin(data, /*embedded=*/false, code);
  if (!fatbin.is_intact) return std::nullopt;
  return fatbin.size;
}

void search_fatbins(const FileBytes& data, CodeList& code, bool embedded) {
  // The data is read in windows. They overlap, so that a magic number on a boundary is not missed.
  constexpr uint64_t kWindowSize = 128 * kKiB;
  constexpr uint64_t kOverlap = kFatbinMagic.size() - 1;

  uint64_t window_start = 0;
  while (window_start < data.size()) {
    const std::string window = data.read(window_start, kWindowSize + kOverlap);
    uint64_t position = 0;
    while (position < std::min<uint64_t>(kWindowSize, window.size())) {
      const size_t match = find_fatbin_magic(window, position);
      if (match == std::string_view::npos) break;

      const FileBytes candidate = data.part(window_start + match);
      const FatbinLayout fatbin = read_fatbin(candidate, embedded, code);
      if (!fatbin.is_intact && !embedded && is_truncated_fatbin(candidate)) code.unreadable = Vendor::Nvidia;
      position = match + fatbin.size;
    }

    // The last fatbin may extend far beyond the window.
    window_start += std::max(position, kWindowSize);
  }
}

}  // namespace slipway::gpu

#pragma once

// Lists the GPU code in NVIDIA fat binaries ("fatbins").
//
// nvcc puts the code of one source file, for all the requested targets, into one fatbin.
// NVIDIA does not publish the format. Therefore every length is checked, and anything that is not
// understood sets CodeList::unreadable.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/code.hpp"
#include "gpu/device_elf.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

// The first bytes of a fatbin: the magic number 0xBA55ED50, the version 1, and the header size 16.
constexpr std::string_view kFatbinMagic{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

constexpr uint64_t kFatbinHeaderSize = 16;
constexpr Field kFatbinBodySize{.offset = 8, .width = 8};

struct FatbinEntry {
  uint64_t offset = 0;       // from the start of the fatbin
  uint64_t size = 0;         // with the entry's header
  std::string header;        // only its part of fixed size
  std::optional<Code> code;  // unset if the entry is not understood
  bool has_usual_version = false;
};

struct FatbinLayout {
  bool is_intact = false;
  // The size of an intact fatbin. For a damaged fatbin, how far a search for the next fatbin may skip ahead.
  uint64_t size = 0;
  std::vector<FatbinEntry> entries;
};

// Locates the entries of the fatbin at the start of `data`, and reads no payload.
FatbinLayout read_fatbin_layout(const FileBytes& data);

// Reads a section such as .nv_fatbin, which consists of fatbins and of zero padding, and adds to `code`.
// Any other data sets `code.unreadable`. The intact fatbins after such data are still added.
void read_fatbins(const FileBytes& section, CodeList& code);

// Reads the fatbin at the start of `data`, adds to `code`, and returns its size. Unset if the fatbin is
// damaged.
std::optional<uint64_t> read_one_fatbin(const FileBytes& data, CodeList& code);

// Searches arbitrary data for intact fatbins, and adds them to `code` with Code::embedded set to `embedded`.
// Unless `embedded` is true, a fatbin that is cut off by the end of the data sets `code.unreadable`.
void search_fatbins(const FileBytes& data, CodeList& code, bool embedded);

}  // namespace slipway::gpu

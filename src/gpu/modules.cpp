// Locates the modules of GPU code in a file, by their magic numbers.

#include "gpu/modules.hpp"

#include <algorithm>
#include <array>

#include "base/units.hpp"
#include "gpu/bundle.hpp"
#include "gpu/device_elf.hpp"
#include "gpu/fatbin.hpp"

namespace slipway::gpu {
namespace {

// The offsets in `window` at which a module may start, in order.
std::vector<size_t> find_magic_numbers(std::string_view window) {
  std::vector<size_t> offsets;
  for (const std::string_view magic : std::array{kFatbinMagic, kPlainBundleMagic, kCompressedBundleMagic}) {
    for (size_t offset = window.find(magic); offset != std::string_view::npos;
         offset = window.find(magic, offset + 1)) {
      offsets.push_back(offset);
    }
  }
  std::ranges::sort(offsets);
  return offsets;
}

}  // namespace

std::vector<Module> find_modules(const FileBytes& file) {
  constexpr uint64_t kElfHeaderBytes = 64;
  Module whole_file{.size = file.size()};
  if (read_device_elf(file.read(0, kElfHeaderBytes), file.size(), whole_file.code)) {
    if (whole_file.code.unreadable) return {};
    return {whole_file};
  }

  // The file is read in windows. They overlap, so that a magic number on a boundary is not missed.
  constexpr uint64_t kWindowSize = 128 * kKiB;
  std::vector<Module> modules;
  uint64_t searched = 0;  // the end of the last module
  for (uint64_t start = 0; start < file.size(); start = std::max(start + kWindowSize, searched)) {
    const std::string window = file.read(start, kWindowSize + kPlainBundleMagic.size());
    for (const size_t position : find_magic_numbers(window)) {
      Module module{.offset = start + position};
      if (module.offset < searched) continue;
      const FileBytes rest = file.part(module.offset);
      const bool is_fatbin = window[position] == kFatbinMagic.front();
      module.size =
          (is_fatbin ? read_one_fatbin(rest, module.code) : read_one_bundle(rest, module.code)).value_or(0);
      if (module.size == 0) continue;
      searched = module.offset + module.size;
      if (!module.code.entries.empty()) modules.push_back(std::move(module));
    }
  }
  return modules;
}

}  // namespace slipway::gpu

#include "gpu/fatbin.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <array>
#include <cstring>

#include "base/units.hpp"

namespace slipway::gpu {
namespace {

constexpr uint64_t kContainerHeader = 16;
constexpr uint64_t kEntryHeader = 64;

// What nvcc makes of a source with no kernel and no device variable. In doubt, it is not.
bool is_hollow_cubin(const FileBytes& payload, uint64_t compressed_size) {
  if (payload.size() > 4 * kKiB) return false;
  std::string cubin = payload.read(0, payload.size());
  if (compressed_size > 0) {
    std::string plain(16 * kKiB, '\0');
    const size_t size =
        ZSTD_decompress(plain.data(), plain.size(), cubin.data(), std::min(cubin.size(), compressed_size));
    cubin = plain.substr(0, ZSTD_isError(size) != 0 ? 0 : size);
  }
  return cubin.starts_with("\177ELF") && cubin.find(".symtab") != std::string::npos &&
         std::ranges::none_of(std::array{".text.", ".nv.global", ".nv.constant"},
                              [&](const char* name) { return cubin.find(name) != std::string::npos; });
}

// Its size, or 0 if it is not whole. `walked` is then how far it seemed to be.
uint64_t read_container(const FileBytes& data, bool embedded, CodeList& code, uint64_t& walked) {
  const std::string header = data.read(0, kContainerHeader);
  const uint64_t size = number_at(header, 8, 8);
  walked = 1;
  if (!header.starts_with(kFatbinMagic) || !data.holds(kContainerHeader, size)) return 0;
  const FileBytes body = data.part(kContainerHeader, size);
  CodeList found;
  bool has_kernels = code.has_kernels;
  for (uint64_t at = 0; at < size;) {
    const std::string entry = body.read(at, kEntryHeader);
    const uint64_t header_size = number_at(entry, 4, 4);
    const uint64_t payload = number_at(entry, 8, 8);
    if (header_size < kEntryHeader || !body.holds(at, header_size) || !body.holds(at + header_size, payload))
      return 0;
    const uint64_t kind = number_at(entry, 0, 2);
    const uint64_t sm = number_at(entry, 28, 4);
    const uint64_t flags = number_at(entry, 40, 8);
    if ((kind == 1 || kind == 2 || kind == 8) && sm >= 10 && sm < 1000 && payload > 0) {
      const char* variant = (flags & 0x100000) != 0 ? "a" : (flags & 0x200000) != 0 ? "f" : "";
      found.add({{Vendor::Nvidia, fmt::format("sm_{}", sm), variant},
                 kind == 2   ? Code::Form::Machine
                 : kind == 1 ? Code::Form::Ptx
                             : Code::Form::Lto,
                 embedded},
                header_size + payload);
    } else {
      found.unreadable = Vendor::Nvidia;
    }
    has_kernels = has_kernels || kind != 2 ||
                  !is_hollow_cubin(body.part(at + header_size, payload), number_at(entry, 16, 4));
    walked = at += header_size + payload;
  }
  found.has_kernels = has_kernels;
  code.add(found);
  return kContainerHeader + size;
}

std::string amd_processor(uint64_t number) {
  static const std::map<uint64_t, const char*> kNames{
      {0x2a, "803"},          {0x2c, "900"},        {0x2d, "902"},        {0x2e, "904"},
      {0x2f, "906"},          {0x30, "908"},        {0x31, "909"},        {0x32, "90c"},
      {0x33, "1010"},         {0x34, "1011"},       {0x35, "1012"},       {0x36, "1030"},
      {0x37, "1031"},         {0x38, "1032"},       {0x39, "1033"},       {0x3d, "1035"},
      {0x3e, "1034"},         {0x3f, "90a"},        {0x40, "940"},        {0x41, "1100"},
      {0x42, "1013"},         {0x43, "1150"},       {0x44, "1103"},       {0x45, "1036"},
      {0x46, "1101"},         {0x47, "1102"},       {0x48, "1200"},       {0x4a, "1151"},
      {0x4b, "941"},          {0x4c, "942"},        {0x4e, "1201"},       {0x4f, "950"},
      {0x55, "1152"},         {0x58, "1153"},       {0x51, "9-generic"},  {0x52, "10-1-generic"},
      {0x53, "10-3-generic"}, {0x54, "11-generic"}, {0x59, "12-generic"}, {0x5f, "9-4-generic"}};
  return kNames.contains(number) ? std::string("gfx") + kNames.at(number) : "";
}

}  // namespace

void read_fatbins(const FileBytes& section, CodeList& code) {
  for (uint64_t at = 0, walked = 0; at < section.size();) {
    if (const uint64_t size = read_container(section.part(at), false, code, walked)) {
      at += size;
      continue;
    }
    const std::string padding = section.read(at, 4 * kKiB);
    const size_t zeros = std::min(padding.size(), padding.find_first_not_of('\0'));
    if (zeros == 0) {
      code.unreadable = Vendor::Nvidia;
      return search_fatbins(section.part(at + walked), code, false);
    }
    at += zeros;
  }
}

void search_fatbins(const FileBytes& data, CodeList& code, bool embedded) {
  constexpr uint64_t kWindow = 128 * kKiB;
  for (uint64_t start = 0; start < data.size();) {
    const std::string window = data.read(start, kWindow + kFatbinMagic.size() - 1);
    uint64_t at = 0;
    while (at < std::min<uint64_t>(kWindow, window.size())) {
      const void* hit =
          ::memmem(window.data() + at, window.size() - at, kFatbinMagic.data(), kFatbinMagic.size());
      if (hit == nullptr) break;
      at = static_cast<const char*>(hit) - window.data();
      uint64_t walked = 0;
      const uint64_t size = read_container(data.part(start + at), embedded, code, walked);
      if (size == 0 && !embedded && !data.holds(start + at, number_at(data.read(start + at, 16), 8, 8)) &&
          number_at(data.read(start + at, 20), 18, 2) == 0x101)
        code.unreadable = Vendor::Nvidia;  // the file ends inside it
      at += std::max(size, walked);
    }
    start += std::max(at, kWindow);
  }
}

bool read_device_elf(std::string_view header, uint64_t size, CodeList& code) {
  const uint64_t machine = number_at(header, 18, 2);
  if (!header.starts_with("\177ELF") || (machine != 190 && machine != 224)) return false;
  const uint64_t abi = number_at(header, 8, 1);
  const uint64_t flags = number_at(header, 48, 4);
  // The tables come last, so a file that was cut short has lost them.
  const uint64_t sections = number_at(header, 40, 8);
  const bool is_whole =
      header.size() >= 64 && sections <= size && number_at(header, 60, 2) * 64 <= size - sections;
  Target target{machine == 190 ? Vendor::Nvidia : Vendor::Amd};
  if (machine == 190 && (abi == 7 || abi == 8)) {
    const uint64_t sm = (abi == 7 ? flags : flags >> 8) & 0xff;
    if (sm >= 10) target = {Vendor::Nvidia, fmt::format("sm_{}", sm), sm >= 100 ? Code::kUnsureVariant : ""};
  } else if (machine == 224) {
    target.processor = amd_processor(flags & 0xff);
    for (const auto& [feature, shift] : {std::pair(":sramecc", 10), std::pair(":xnack", 8)}) {
      const uint64_t mode = (flags >> shift) & 3;
      if (abi >= 2 && mode >= 2) target.variant += feature + std::string(mode == 3 ? "+" : "-");
    }
  }
  if (is_whole && !target.processor.empty()) {
    code.add({target}, size);
  } else {
    code.unreadable = target.vendor;
  }
  return true;
}

}  // namespace slipway::gpu

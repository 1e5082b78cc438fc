// Reads the target of a standalone GPU ELF file: an NVIDIA cubin, or an AMD code object.
//
// Both vendors store the target in the e_flags field of the ELF header.
// The layout of e_flags depends on the vendor and on the header's ABI version:
//
//   NVIDIA, ABI version 7    bits 0-7: the SM number
//   NVIDIA, ABI version 8    bits 8-15: the SM number
//   AMD                      bits 0-7: the processor
//   AMD, from ABI version 2  bits 8-9: xnack, and bits 10-11: sramecc

#include "gpu/device_elf.hpp"

#include <fmt/core.h>

#include <map>
#include <string>

#include "gpu/file_bytes.hpp"

namespace slipway::gpu {
namespace {

// The 64-bit ELF header.
constexpr size_t kElfHeaderSize = 64;
constexpr Field kElfAbiVersion{.offset = 8, .width = 1};
constexpr Field kElfMachine{.offset = 18, .width = 2};
constexpr Field kElfSectionTableOffset{.offset = 40, .width = 8};
constexpr Field kElfFlags{.offset = 48, .width = 4};
constexpr Field kElfSectionCount{.offset = 60, .width = 2};
constexpr uint64_t kElfSectionHeaderSize = 64;

constexpr uint64_t kMachineNvidia = 190;  // EM_CUDA
constexpr uint64_t kMachineAmd = 224;     // EM_AMDGPU

// The section table is the last part of the file, so a truncated file lacks some of the table.
bool is_complete_elf(std::string_view header, uint64_t file_size) {
  const uint64_t table_offset = read_field(header, kElfSectionTableOffset);
  const uint64_t table_size = read_field(header, kElfSectionCount) * kElfSectionHeaderSize;
  return header.size() >= kElfHeaderSize && table_offset <= file_size &&
         table_size <= file_size - table_offset;
}

// The processor of the result is empty if the flags cannot be understood.
Target cubin_target(uint64_t abi_version, uint64_t flags) {
  constexpr uint64_t kLowestSm = 10;
  // From this processor on, the code may be for an architecture-specific target such as sm_100a, although the
  // header does not say so.
  // The doubt does not matter for sm_90, whose family has no later member.
  constexpr uint64_t kFirstAmbiguousSm = 100;

  uint64_t sm = 0;
  if (abi_version == 7) sm = flags & 0xff;
  if (abi_version == 8) sm = (flags >> 8) & 0xff;

  Target target{.vendor = Vendor::Nvidia};
  if (sm >= kLowestSm) target.processor = fmt::format("sm_{}", sm);
  if (sm >= kFirstAmbiguousSm) target.variant = Code::kUnknownVariant;
  return target;
}

// Translates one of LLVM's EF_AMDGPU_MACH values. Returns an empty string for an unknown value.
std::string amd_processor_name(uint64_t machine) {
  static const std::map<uint64_t, const char*> kNames{
      {0x2a, "gfx803"},          {0x2c, "gfx900"},        {0x2d, "gfx902"},        {0x2e, "gfx904"},
      {0x2f, "gfx906"},          {0x30, "gfx908"},        {0x31, "gfx909"},        {0x32, "gfx90c"},
      {0x33, "gfx1010"},         {0x34, "gfx1011"},       {0x35, "gfx1012"},       {0x36, "gfx1030"},
      {0x37, "gfx1031"},         {0x38, "gfx1032"},       {0x39, "gfx1033"},       {0x3d, "gfx1035"},
      {0x3e, "gfx1034"},         {0x3f, "gfx90a"},        {0x40, "gfx940"},        {0x41, "gfx1100"},
      {0x42, "gfx1013"},         {0x43, "gfx1150"},       {0x44, "gfx1103"},       {0x45, "gfx1036"},
      {0x46, "gfx1101"},         {0x47, "gfx1102"},       {0x48, "gfx1200"},       {0x4a, "gfx1151"},
      {0x4b, "gfx941"},          {0x4c, "gfx942"},        {0x4e, "gfx1201"},       {0x4f, "gfx950"},
      {0x55, "gfx1152"},         {0x58, "gfx1153"},       {0x51, "gfx9-generic"},  {0x52, "gfx10-1-generic"},
      {0x53, "gfx10-3-generic"}, {0x54, "gfx11-generic"}, {0x59, "gfx12-generic"}, {0x5f, "gfx9-4-generic"},
      {0x49, "gfx1250"},         {0x50, "gfx1310"},       {0x57, "gfx1154"},       {0x5a, "gfx1251"},
      {0x5c, "gfx1172"},         {0x5d, "gfx1170"},       {0x5e, "gfx1171"},       {0x5b, "gfx12-5-generic"},
      {0x62, "gfx11-7-generic"}, {0x63, "gfx13-generic"}};
  const auto name = kNames.find(machine);
  if (name == kNames.end()) return "";
  return name->second;
}

// Spells the two bits of a feature as in a target id. The values 0 (unsupported) and 1 (any) are left out.
std::string amd_feature_setting(const std::string& feature, uint64_t bits) {
  constexpr uint64_t kOff = 2;
  constexpr uint64_t kOn = 3;
  if (bits == kOff) return ":" + feature + "-";
  if (bits == kOn) return ":" + feature + "+";
  return "";
}

// The processor of the result is empty if the flags cannot be understood.
Target code_object_target(uint64_t abi_version, uint64_t flags) {
  Target target{.vendor = Vendor::Amd, .processor = amd_processor_name(flags & 0xff)};
  if (abi_version >= 2) {
    target.variant += amd_feature_setting("sramecc", (flags >> 10) & 0b11);
    target.variant += amd_feature_setting("xnack", (flags >> 8) & 0b11);
  }
  return target;
}

}  // namespace

bool read_device_elf(std::string_view header, uint64_t file_size, CodeList& code) {
  if (!header.starts_with(kElfMagic)) return false;

  const uint64_t machine = read_field(header, kElfMachine);
  const uint64_t abi_version = read_field(header, kElfAbiVersion);
  const uint64_t flags = read_field(header, kElfFlags);
  Target target;
  if (machine == kMachineNvidia) {
    target = cubin_target(abi_version, flags);
  } else if (machine == kMachineAmd) {
    target = code_object_target(abi_version, flags);
  } else {
    return false;
  }

  if (is_complete_elf(header, file_size) && !target.processor.empty()) {
    code.add({.target = target}, file_size);
  } else {
    code.unreadable = target.vendor;
  }
  return true;
}

}  // namespace slipway::gpu

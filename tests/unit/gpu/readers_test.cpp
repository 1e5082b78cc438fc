// Tests the readers of binary formats on small hand-made files.

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>

#include "base/text.hpp"
#include "gpu/bundle.hpp"
#include "gpu/device_elf.hpp"
#include "gpu/fatbin.hpp"
#include "gpu/kpack.hpp"

namespace slipway::gpu {
namespace {

class InMemoryFile {
 public:
  explicit InMemoryFile(const std::string& content) : size_(content.size()) { file_.write(content); }
  FileBytes bytes() const { return {file_, size_}; }

 private:
  Fd file_{::memfd_create("test", MFD_CLOEXEC), "a test file"};
  uint64_t size_;
};

std::string little_endian(uint64_t value, size_t width) {
  std::string bytes;
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

std::string with_field(std::string bytes, size_t offset, size_t width, uint64_t value) {
  return bytes.replace(offset, width, little_endian(value, width));
}

std::string zeros(size_t count) { return std::string(count, '\0'); }
std::string without_last_byte(const std::string& bytes) { return bytes.substr(0, bytes.size() - 1); }

// Lists the entries as TARGET=BYTES, followed by "unreadable" if some code is unreadable.
std::string summary(const CodeList& code) {
  std::vector<std::string> words;
  for (const auto& [entry, amount] : code.entries) {
    words.push_back(entry.str() + "=" + std::to_string(amount.bytes));
  }
  if (code.unreadable) words.emplace_back("unreadable");
  return join(words, " ");
}

CodeList read_with(void (*reader)(const FileBytes&, CodeList&), const std::string& content) {
  CodeList code;
  reader(InMemoryFile(content).bytes(), code);
  return code;
}

struct ReaderCase {
  const char* description;
  std::string content;
  std::string expected;
};

void expect_summaries(void (*reader)(const FileBytes&, CodeList&), const std::vector<ReaderCase>& cases) {
  for (const auto& [description, content, expected] : cases) {
    EXPECT_EQ(summary(read_with(reader, content)), expected) << description;
  }
}

constexpr uint64_t kPtxEntry = 1;
constexpr uint64_t kCubinEntry = 2;

// With the default payload, an entry has 72 bytes.
std::string fatbin_entry(uint64_t kind, uint64_t sm, uint64_t flags = 0,
                         const std::string& payload = "payload!") {
  std::string header = little_endian(kind, 2) + little_endian(0x101, 2) + little_endian(64, 4) +
                       little_endian(payload.size(), 8) + zeros(48);
  header = with_field(header, 28, 4, sm);
  return with_field(header, 40, 8, flags) + payload;
}

std::string fatbin(const std::string& entries) {
  return std::string(kFatbinMagic) + little_endian(entries.size(), 8) + entries;
}

TEST(Fatbin, ReadsASection) {
  const std::string sm_80 = fatbin(fatbin_entry(kCubinEntry, 80));
  const std::string sm_90 = fatbin(fatbin_entry(kCubinEntry, 90));
  const std::string variants =
      fatbin_entry(kCubinEntry, 90, 0x100000) + fatbin_entry(kPtxEntry, 100, 0x200000);
  const std::vector<ReaderCase> cases{
      {"variants and forms", fatbin(variants), "sm_100f+PTX=72 sm_90a=72"},
      {"padding, and an empty fatbin", sm_80 + zeros(5000) + fatbin("") + sm_80, "sm_80=144"},
      {"an unknown kind", fatbin(fatbin_entry(64, 80) + fatbin_entry(kCubinEntry, 90)),
       "sm_90=72 unreadable"},
      {"an implausible SM number", fatbin(fatbin_entry(kCubinEntry, 5000)), "unreadable"},
      {"garbage in between", sm_80 + "garbage" + sm_90, "sm_80=72 sm_90=72 unreadable"},
      {"truncated", sm_80 + without_last_byte(sm_90), "sm_80=72 unreadable"},
      {"an entry header of size 0", with_field(sm_80, 20, 4, 0) + sm_90, "sm_90=72 unreadable"},
      {"a payload size that overflows", with_field(sm_80, 24, 8, UINT64_MAX - 63), "unreadable"},
  };
  expect_summaries(read_fatbins, cases);
}

TEST(Fatbin, SearchesOtherData) {
  const std::string sm_80 = fatbin(fatbin_entry(kCubinEntry, 80));
  const std::string stray_magic = std::string(kFatbinMagic) + std::string(40, 'x');
  const auto search_archive = [](const FileBytes& data, CodeList& code) {
    search_fatbins(data, code, false);
  };
  const std::vector<ReaderCase> cases{
      {"a stray magic number", stray_magic + sm_80, "sm_80=72"},
      {"across two windows", std::string(128 * 1024 - 3, 'x') + sm_80 + "x" + sm_80, "sm_80=144"},
      {"truncated", "x" + sm_80.substr(0, 40), "unreadable"},
  };
  expect_summaries(search_archive, cases);

  const auto search_section = [](const FileBytes& data, CodeList& code) { search_fatbins(data, code, true); };
  const CodeList embedded = read_with(search_section, sm_80 + sm_80.substr(0, 40));
  ASSERT_EQ(summary(embedded), "sm_80=72");
  EXPECT_TRUE(embedded.entries.begin()->first.embedded);
}

TEST(Fatbin, RecognisesACubinWithoutKernels) {
  const std::string empty = fatbin(fatbin_entry(kCubinEntry, 80, 0, "\177ELF .symtab"));
  const std::string with_kernel = fatbin(fatbin_entry(kCubinEntry, 80, 0, "\177ELF .symtab .text.add"));
  EXPECT_FALSE(read_with(read_fatbins, empty + empty).has_kernels);
  EXPECT_TRUE(read_with(read_fatbins, with_kernel + empty).has_kernels);
  EXPECT_TRUE(read_with(read_fatbins, empty + fatbin(fatbin_entry(kPtxEntry, 80))).has_kernels);
}

// The header of a 256-byte file, whose last 128 bytes are the section table.
std::string elf_header(uint64_t machine, uint64_t abi_version, uint64_t flags) {
  std::string header = with_field("\177ELF" + zeros(60), 8, 1, abi_version);
  header = with_field(header, 18, 2, machine);
  header = with_field(header, 40, 8, 128);
  header = with_field(header, 48, 4, flags);
  return with_field(header, 60, 2, 2);
}

TEST(DeviceElf, ReadsTheTargetFromTheFlags) {
  const ReaderCase cases[] = {
      {"cubin, ABI 7", elf_header(190, 7, 80), "sm_80=256"},
      {"cubin, ABI 8", elf_header(190, 8, 120 << 8), "sm_120=256"},
      {"cubin, unknown ABI", elf_header(190, 9, 80), "unreadable"},
      {"AMD, with features", elf_header(224, 2, 0xe3f), "gfx90a:sramecc+:xnack-=256"},
      {"AMD, any mode", elf_header(224, 2, 0x54c), "gfx942=256"},
      {"AMD, generic", elf_header(224, 4, 0x54), "gfx11-generic=256"},
      {"AMD, unknown processor", elf_header(224, 2, 0xff), "unreadable"},
      {"truncated", with_field(elf_header(190, 7, 80), 60, 2, 3), "unreadable"},
      {"x86-64", elf_header(62, 0, 0), ""},
  };
  for (const auto& [description, header, expected] : cases) {
    CodeList code;
    EXPECT_EQ(read_device_elf(header, 256, code), !expected.empty()) << description;
    EXPECT_EQ(summary(code), expected) << description;
  }
}

// A 256-byte bundle with an empty host entry, and one payload of 128 bytes.
std::string plain_bundle(const std::string& target) {
  const auto record = [](uint64_t size, const std::string& id) {
    return little_endian(128, 8) + little_endian(size, 8) + little_endian(id.size(), 8) + id;
  };
  std::string bundle = "__CLANG_OFFLOAD_BUNDLE__" + little_endian(2, 8) + record(0, "host-x86_64-") +
                       record(128, "hipv4-amdhsa--" + target);
  bundle.resize(256, 'x');
  return bundle;
}

// A zlib stream with one stored block.
std::string zlib_stream(const std::string& data) {
  constexpr uint32_t kAdlerModulus = 65521;
  uint32_t low = 1;
  uint32_t high = 0;
  for (const unsigned char byte : data) {
    low = (low + byte) % kAdlerModulus;
    high = (high + low) % kAdlerModulus;
  }
  const std::string checksum = little_endian(high << 16 | low, 4);
  return "\x78\x01\x01" + little_endian(data.size(), 2) + little_endian(~data.size(), 2) + data +
         std::string(checksum.rbegin(), checksum.rend());
}

// A zstd frame with one raw block.
std::string zstd_frame(const std::string& data) {
  return "\x28\xB5\x2F\xFD\xA0" + little_endian(data.size(), 4) + little_endian(data.size() << 3 | 1, 3) +
         data;
}

constexpr uint64_t kZlibMethod = 0;
constexpr uint64_t kZstdMethod = 1;

std::string compressed_bundle(uint64_t version, uint64_t method) {
  const std::string plain = plain_bundle("gfx942");
  const std::string stream = method == kZlibMethod ? zlib_stream(plain) : zstd_frame(plain);
  const size_t width = version == 3 ? 8 : 4;
  std::string header = "CCOB" + little_endian(version, 2) + little_endian(method, 2);
  if (version > 1) header += little_endian(16 + 2 * width + stream.size(), width);
  return header + little_endian(plain.size(), width) + "hashhash" + stream;
}

TEST(Bundle, ReadsPlainBundles) {
  const std::string gfx942 = plain_bundle("gfx942");
  const std::vector<ReaderCase> cases{
      {"padding", gfx942 + zeros(40000) + plain_bundle("gfx90a:xnack+"), "gfx90a:xnack+=128 gfx942=128"},
      {"SPIR-V", plain_bundle("amdgcnspirv"), "amdgcnspirv=128"},
      {"an id without a target", plain_bundle("other") + gfx942, "gfx942=128 unreadable"},
      {"truncated", gfx942 + without_last_byte(gfx942), "gfx942=128 unreadable"},
      {"a huge count", with_field(gfx942, 24, 8, UINT64_MAX), "unreadable"},
      {"a huge id length", with_field(gfx942, 48, 8, UINT64_MAX), "unreadable"},
  };
  expect_summaries(read_bundles, cases);
  EXPECT_TRUE(is_offload_bundle(gfx942));
  EXPECT_FALSE(is_offload_bundle("CCOBOL source text"));
}

TEST(Bundle, ReadsCompressedBundles) {
  for (const uint64_t version : {1, 2, 3}) {
    for (const uint64_t method : {kZlibMethod, kZstdMethod}) {
      SCOPED_TRACE("version " + std::to_string(version) + ", method " + std::to_string(method));
      const std::string bundle = compressed_bundle(version, method);
      EXPECT_TRUE(is_offload_bundle(bundle));

      // The payload is half of the plain bundle, and so gets half of the compressed size.
      const std::string share = "gfx942=" + std::to_string(bundle.size() / 2);
      const size_t stream_start = bundle.find("hashhash") + 8;
      const std::vector<ReaderCase> cases{
          {"followed by another bundle", bundle + plain_bundle("gfx950"), share + " gfx950=128"},
          {"truncated", without_last_byte(bundle), "unreadable"},
          {"a damaged stream", with_field(bundle, stream_start, 1, 0), "unreadable"},
          {"an unknown version", with_field(bundle, 4, 2, 4), "unreadable"},
          {"an unknown method", with_field(bundle, 6, 2, 2), "unreadable"},
      };
      expect_summaries(read_bundles, cases);
    }
  }
}

std::string message_pack(const char* json) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json::parse(json), bytes);
  return bytes;
}

TEST(Kpack, ReadsAReference) {
  const std::string section =
      message_pack(R"({"kernel_name": "lib/a.so", "kpack_search_paths": ["x", "y"]})");
  const std::optional<KpackReference> reference =
      read_kpack_reference(InMemoryFile(section + zeros(4)).bytes());
  ASSERT_TRUE(reference);
  EXPECT_EQ(reference->kernel_name, "lib/a.so");
  EXPECT_EQ(join(reference->search_paths, " "), "x y");

  const std::string deeply_nested_arrays(100000, '\x91');
  for (const std::string& damaged : {without_last_byte(section), message_pack("{}"), deeply_nested_arrays}) {
    EXPECT_FALSE(read_kpack_reference(InMemoryFile(damaged).bytes()));
  }
}

TEST(Kpack, ReadsTheIndexOfAnArchive) {
  const std::string header = "KPAK" + little_endian(1, 4) + little_endian(20, 8) + "data";
  const std::string file = header + message_pack(R"({"gfx_arches": ["gfx942", "gfx950"],
      "toc": {"a.so#0": {"gfx942": 0}, "a.so#1": {"gfx950": 1}, "b.so#0": {"gfx942": 2}}})");
  const std::optional<KpackArchive> archive = read_kpack_archive(InMemoryFile(file).bytes());
  ASSERT_TRUE(archive);
  EXPECT_EQ(join(archive->targets, " "), "gfx942 gfx950");
  EXPECT_EQ(join({archive->kernel_names.begin(), archive->kernel_names.end()}, " "), "a.so b.so");

  const std::string newer_version = with_field(file, 4, 4, 2);
  const std::string index_past_end = with_field(file, 8, 8, UINT64_MAX);
  const std::string no_targets = header + message_pack("{}");
  for (const std::string& damaged : {newer_version, index_past_end, no_targets, without_last_byte(file)}) {
    EXPECT_FALSE(read_kpack_archive(InMemoryFile(damaged).bytes()));
  }
}

}  // namespace
}  // namespace slipway::gpu

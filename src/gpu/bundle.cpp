#include "gpu/bundle.hpp"

#include <zlib.h>
#include <zstd.h>

#include <memory>

#include "base/units.hpp"

namespace slipway::gpu {
namespace {

constexpr std::string_view kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedMagic = "CCOB";
constexpr uint64_t kLongestList = 32 * kKiB;

// Reads the list at the start of a plain bundle of at most `room` bytes. Returns its size, or 0 if it is
// damaged.
uint64_t read_list(std::string_view start, uint64_t room, CodeList& code) {
  if (!start.starts_with(kPlainMagic) || start.size() < 32) return 0;
  uint64_t at = 32;
  uint64_t end = at;
  for (uint64_t left = number_at(start, 24, 8); left > 0; --left) {
    const uint64_t offset = number_at(start, at, 8);
    const uint64_t size = number_at(start, at + 8, 8);
    const uint64_t length = number_at(start, at + 16, 8);
    if (at + 24 > start.size() || length > start.size() - at - 24 || offset > room || size > room - offset)
      return 0;
    const std::string_view id = start.substr(at + 24, length);
    at += 24 + length;
    end = std::max({end, at, offset + size});
    const size_t processor = std::min(id.find("-gfx"), id.find("-amdgcnspirv"));
    if (id.starts_with("host") || size == 0) continue;
    if (processor == std::string_view::npos) code.unreadable = Vendor::Amd;
    if (processor != std::string_view::npos) code.add({amd_target(id.substr(processor + 1, 64))}, size);
  }
  return end;
}

struct Inflated {
  std::string start;
  uint64_t consumed = 0;  // 0 unless the stream was followed to its end
};

// `step` moves some input to the output. It returns 0 at the stream's end, and less on damage.
template <class Step>
Inflated inflate_start(const FileBytes& stream, bool to_the_end, const Step& step) {
  Inflated result;
  std::string output(kLongestList, '\0');
  constexpr uint64_t kMostOutput = 16 * kGiB;
  for (uint64_t at = 0, made = 0; made < kMostOutput;) {
    const std::string input = stream.read(at, 32 * kKiB);
    size_t used = 0;
    size_t written = 0;
    const int state = step(input, used, output, written);
    result.start.append(output, 0, std::min<size_t>(written, kLongestList - result.start.size()));
    at += used;
    made += written;
    if (state == 0) result.consumed = at;
    if (state <= 0 || used + written == 0 || (!to_the_end && result.start.size() == kLongestList)) break;
  }
  return result;
}

Inflated inflate_zstd(const FileBytes& stream, bool to_the_end) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 28);
  return inflate_start(stream, to_the_end,
                       [&](const std::string& input, size_t& used, std::string& output, size_t& written) {
                         ZSTD_inBuffer in{input.data(), input.size(), 0};
                         ZSTD_outBuffer out{output.data(), output.size(), 0};
                         const size_t state = ZSTD_decompressStream(context.get(), &out, &in);
                         used = in.pos;
                         written = out.pos;
                         return ZSTD_isError(state) != 0 ? -1 : state == 0 ? 0 : 1;
                       });
}

Inflated inflate_zlib(const FileBytes& stream, bool to_the_end) {
  z_stream state{};
  if (inflateInit(&state) != Z_OK) return {};
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&state, inflateEnd);
  return inflate_start(stream, to_the_end,
                       [&](const std::string& input, size_t& used, std::string& output, size_t& written) {
                         state.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
                         state.avail_in = static_cast<uInt>(input.size());
                         state.next_out = reinterpret_cast<Bytef*>(output.data());
                         state.avail_out = static_cast<uInt>(output.size());
                         const int status = inflate(&state, Z_NO_FLUSH);
                         used = input.size() - state.avail_in;
                         written = output.size() - state.avail_out;
                         return status == Z_STREAM_END ? 0 : status == Z_OK ? 1 : -1;
                       });
}

uint64_t read_compressed(const FileBytes& data, std::string_view header, CodeList& code) {
  const uint64_t version = number_at(header, 4, 2);
  const uint64_t method = number_at(header, 6, 2);
  if (version < 1 || version > 3 || method > 1) return 0;
  const uint64_t header_size = version == 1 ? 20 : version == 2 ? 24 : 32;
  const size_t width = version == 3 ? 8 : 4;
  const uint64_t plain_size = number_at(header, version == 1 ? 8 : 8 + width, width);
  uint64_t total = version == 1 ? data.size() : number_at(header, 8, width);  // the first version gives none
  if (total < header_size || total > data.size()) return 0;
  const Inflated plain =
      (method == 0 ? inflate_zlib : inflate_zstd)(data.part(header_size, total - header_size), version == 1);
  if (version == 1) total = header_size + plain.consumed;
  CodeList found;
  if (total == header_size || read_list(plain.start, plain_size, found) == 0) return 0;
  for (auto& entry : found.entries) {
    const double share =
        std::min(1.0, static_cast<double>(entry.second.bytes) / static_cast<double>(plain_size));
    entry.second.bytes = static_cast<uint64_t>(share * static_cast<double>(total));
  }
  code.add(found);
  return total;
}

}  // namespace

bool starts_bundle(std::string_view start) {
  return start.starts_with(kPlainMagic) ||
         (start.starts_with(kCompressedMagic) && number_at(start, 5, 1) == 0 && start.size() > 8);
}

void read_bundles(const FileBytes& section, CodeList& code) {
  for (uint64_t at = 0; at < section.size();) {
    const std::string start = section.read(at, kLongestList);
    uint64_t size = std::min(start.size(), start.find_first_not_of('\0'));
    CodeList found;
    if (size == 0)
      size = start.starts_with(kCompressedMagic) ? read_compressed(section.part(at), start, found)
                                                 : read_list(start, section.size() - at, found);
    if (size == 0) {
      code.unreadable = Vendor::Amd;
      return;
    }
    code.add(found);
    at += size;
  }
}

}  // namespace slipway::gpu

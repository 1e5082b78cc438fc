// Records and finds "pieces": separately compressed ranges of large files, which a new layer can copy from an
// earlier layer's blob.

#include "store/pieces.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/direct_io.hpp"
#include "base/text.hpp"

namespace slipway::store {
namespace {

// The value of a record of the kind Piece, which is stored as the text "BLOB_DIGEST OFFSET LENGTH CRC".
struct PieceRecord {
  Digest blob;
  uint64_t offset = 0;
  uint32_t length = 0;
  uint32_t crc = 0;
};

std::string format_piece_record(const Digest& blob, const Pieces::Placement& placement) {
  return fmt::format("{} {} {} {}", blob.str(), placement.offset, placement.length, placement.crc);
}

std::optional<PieceRecord> parse_piece_record(std::string_view value) {
  const std::vector<std::string> fields = split(value, ' ');
  if (fields.size() != 4) return std::nullopt;

  const std::optional<Digest> blob = Digest::try_parse(fields[0]);
  const std::optional<uint64_t> offset = parse_number<uint64_t>(fields[1]);
  const std::optional<uint32_t> length = parse_number<uint32_t>(fields[2]);
  const std::optional<uint32_t> crc = parse_number<uint32_t>(fields[3]);
  if (!blob || !offset || !length || !crc) return std::nullopt;
  return PieceRecord{.blob = *blob, .offset = *offset, .length = *length, .crc = *crc};
}

}  // namespace

std::string Pieces::key_of(const image::Extent& file_range) const {
  return fmt::format("{} {} {} {}", file_range.content.bytes(), file_range.offset, file_range.length, codec_);
}

std::optional<std::string_view> Pieces::find(const image::Extent& file_range,
                                             std::vector<char>& buffer) const {
  const std::string value = index_.get(RecordKind::Piece, key_of(file_range)).value_or("");
  const std::optional<PieceRecord> piece = parse_piece_record(value);
  if (!piece) return std::nullopt;

  const Placement placement{.offset = piece->offset, .length = piece->length, .crc = piece->crc};
  return read(blobs_.path_of(piece->blob), placement, buffer);
}

// The blob is neither protected from gc nor verified. The CRC detects damage in the part that is read.
std::optional<std::string_view> Pieces::read(const fs::path& blob, const Placement& placement,
                                             std::vector<char>& buffer) {
  const Fd file(::open(blob.c_str(), O_RDONLY | O_CLOEXEC), blob.string());
  if (!file) return std::nullopt;

  const std::string_view compressed = read_direct(file, placement.offset, placement.length, buffer);
  const bool is_intact = compressed.size() == placement.length && image::crc32(compressed) == placement.crc;
  if (!is_intact) return std::nullopt;
  return compressed;
}

void Pieces::record(const Digest& blob, const std::vector<Placement>& placements) const {
  std::vector<Index::Record> records;
  records.reserve(placements.size());
  for (const Placement& placement : placements) {
    records.push_back({.key = key_of(placement.file_range), .value = format_piece_record(blob, placement)});
  }
  index_.put_all(RecordKind::Piece, records);
}

}  // namespace slipway::store

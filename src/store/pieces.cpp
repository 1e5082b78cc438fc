#include "store/pieces.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/direct_io.hpp"
#include "base/text.hpp"

namespace slipway::store {

std::string Pieces::key_of(const image::Extent& data) const {
  return fmt::format("{} {} {} {}", data.content.bytes(), data.offset, data.length, codec_);
}

std::optional<std::string_view> Pieces::find(const image::Extent& data, std::vector<char>& buffer) const {
  const std::vector<std::string> fields =
      split(index_.get(RecordKind::Piece, key_of(data)).value_or(""), ' ');
  if (fields.size() != 4) return std::nullopt;
  const auto blob = Digest::try_parse(fields[0]);
  const auto offset = parse_number<uint64_t>(fields[1]);
  const auto length = parse_number<uint32_t>(fields[2]);
  if (!blob || !offset || !length) return std::nullopt;

  const fs::path path = blobs_.path_of(*blob);
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path.string());
  if (!file) return std::nullopt;
  const std::string_view packed = read_direct(file, *offset, *length, buffer);
  if (packed.size() != *length || parse_number<uint32_t>(fields[3]) != image::crc32(packed))
    return std::nullopt;
  return packed;
}

void Pieces::record(const Digest& blob, const std::vector<Placed>& pieces) const {
  std::vector<Index::Record> records;
  records.reserve(pieces.size());
  for (const auto& [data, offset, length, crc] : pieces) {
    records.push_back({key_of(data), fmt::format("{} {} {} {}", blob.str(), offset, length, crc)});
  }
  if (!records.empty()) index_.put_all(RecordKind::Piece, records);
}

}  // namespace slipway::store

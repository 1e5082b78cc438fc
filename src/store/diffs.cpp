#include "store/diffs.hpp"

#include "image/tar_stream.hpp"
#include "store/encoding.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::store {

std::string DiffRef::encode() const {
  return Encoder()
      .digest(manifest)
      .number(manifest_size)
      .digest(files)
      .number(empty ? 1 : 0)
      .number(tar_size)
      .bytes();
}

DiffRef DiffRef::decode(std::string_view text) {
  Decoder in(text);
  return {.manifest = in.digest(),
          .manifest_size = in.number(),
          .files = in.digest(),
          .empty = in.number() != 0,
          .tar_size = in.number()};
}

DiffRef DiffStore::save(const image::NodePtr& diff) {
  contents_.gather(*diff);
  return expect(diff);
}

DiffRef DiffStore::expect(const image::NodePtr& diff) {
  const std::string manifest = encode_tree(*diff);
  const Digest digest = contents_.add(manifest);
  contents_.flush();
  const DiffRef saved = keep(diff, digest, manifest.size());
  lease_.pin(RecordKind::Diff, saved.encode());
  return saved;
}

DiffRef DiffStore::hold(const image::NodePtr& diff) {
  const std::string manifest = encode_tree(*diff);
  return keep(diff, Digest::of(manifest), manifest.size());
}

DiffRef DiffStore::keep(const image::NodePtr& diff, const Digest& manifest, uint64_t size) {
  loaded_[manifest].get([&] { return diff; });
  return {manifest, size, digest_of_files(*diff), diff->children.empty(), image::tar_size_of(*diff)};
}

image::NodePtr DiffStore::load(const DiffRef& diff) {
  lease_.pin(RecordKind::Diff, diff.encode());
  return loaded_[diff.manifest].get(
      [&] { return decode_tree(contents_.read_all(diff.manifest, diff.manifest_size)); });
}

}  // namespace slipway::store

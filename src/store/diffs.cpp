#include "store/diffs.hpp"

#include "image/tar_stream.hpp"
#include "store/encoding.hpp"
#include "store/manifest.hpp"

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

DiffRef Diffs::save(const image::NodePtr& diff) {
  contents_.gather(*diff);
  return expect(diff);
}

DiffRef Diffs::expect(const image::NodePtr& diff) {
  const std::string manifest = encode_manifest(*diff);
  const Digest digest = contents_.add(manifest);
  contents_.flush();
  const DiffRef saved = keep(diff, digest, manifest.size());
  lease_.pin(Kind::Diff, saved.encode());
  return saved;
}

DiffRef Diffs::hold(const image::NodePtr& diff) {
  const std::string manifest = encode_manifest(*diff);
  return keep(diff, Digest::of(manifest), manifest.size());
}

DiffRef Diffs::keep(const image::NodePtr& diff, const Digest& manifest, uint64_t size) {
  loaded_[manifest].get([&] { return diff; });
  return {manifest, size, digest_of_files(*diff), diff->children.empty(), image::tar_size_of(*diff)};
}

image::NodePtr Diffs::load(const DiffRef& diff) {
  lease_.pin(Kind::Diff, diff.encode());
  return loaded_[diff.manifest].get(
      [&] { return decode_manifest(contents_.read_all(diff.manifest, diff.manifest_size)); });
}

}  // namespace slipway::store

#include "store/unpack.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/read_ahead.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// Streams wait for the network more than for a core.
constexpr unsigned kStreams = 6;

// Passes a blob through, and keeps it in the store if it turns out to be the one asked for.
class KeepingReader final : public Reader {
 public:
  KeepingReader(BlobStore& blobs, image::BlobSource& source, const image::Descriptor& blob)
      : blob_(blob), source_(source.open(blob)), writer_(blobs) {}

  size_t read(std::span<char> buffer) override {
    const size_t count = source_->read(buffer);
    writer_.write({buffer.data(), count});
    if (writer_.size() > blob_.size) throw mismatch();
    return count;
  }

  void finish() {
    NullWriter nowhere;
    copy(*this, nowhere);
    if (writer_.commit().digest != blob_.digest) throw mismatch();
  }

 private:
  Error mismatch() const {
    return Error(Fault::Host, "its bytes do not match its digest")
        .remedy("the image is damaged where it lies; get it again");
  }

  const image::Descriptor& blob_;
  std::unique_ptr<Reader> source_;
  BlobWriter writer_;
};

image::NodePtr read_and_hash(Store& store, Reader& blob, const Digest& diff_id, Digest& actual) {
  // Fetching, decompressing and storing each have a thread.
  ReadAhead packed(blob);
  const std::unique_ptr<Reader> decompressor = image::decompress(packed);
  ReadAhead plain(*decompressor);
  HashingReader hashed(plain);
  image::NodePtr diff = image::read_layer(hashed, store.contents(), diff_id);
  actual = hashed.finish();
  return diff;
}

void unpack_layer(Store& store, image::BlobSource& source, const image::Descriptor& blob,
                  const Digest& diff_id) {
  image::NodePtr diff;
  Digest actual;
  if (store.blobs().has(blob)) {
    try {
      diff = read_and_hash(store, *store.blobs().open(blob), diff_id, actual);
    } catch (const Error& error) {
      if (error.fault() != Fault::Input || store.blobs().verify(blob.digest)) throw;
    }
    // Damage that left the seal whole shows only now.
    if (actual != diff_id && (!diff || !store.blobs().verify(blob.digest)))
      return unpack_layer(store, source, blob, diff_id);
  } else {
    KeepingReader kept(store.blobs(), source, blob);
    try {
      diff = read_and_hash(store, kept, diff_id, actual);
    } catch (const Error& error) {
      if (error.fault() == Fault::Input) kept.finish();  // damage on the way is the better explanation
      throw;
    }
    kept.finish();
  }
  if (actual != diff_id) {
    throw Error(Fault::Input, "its content has the digest " + actual.str() +
                                  ", but the image's config says " + diff_id.str())
        .remedy("the image is damaged; build or get it again");
  }
  store.index().put(RecordKind::Unpacked, diff_id.bytes(), store.diffs().save(diff).encode());
}

// The numbers of the layers to read, the largest first.
std::vector<size_t> missing_layers(Store& store, const image::Image& image) {
  std::vector<size_t> missing;
  std::set<Digest> seen;
  for (size_t i = 0; i < image.layers.size(); ++i) {
    const Digest& diff_id = image.config.diff_ids[i];
    if (seen.insert(diff_id).second && !store.index().has(RecordKind::Unpacked, diff_id.bytes()))
      missing.push_back(i);
  }
  std::ranges::stable_sort(missing, std::greater(), [&](size_t i) { return image.layers[i].size; });
  return missing;
}

}  // namespace

std::vector<image::NodePtr> unpack_layers(Store& store, const image::Image& image) {
  const std::vector<size_t> missing = missing_layers(store, image);
  const auto unpack_one = [&](size_t i) {
    const image::Descriptor& blob = image.layers[missing[i]];
    try {
      unpack_layer(store, *image.blobs, blob, image.config.diff_ids[missing[i]]);
    } catch (Error& error) {
      if (error.fault() != Fault::Interrupted) error.prefix("cannot unpack the layer " + blob.digest.str());
      throw;
    }
  };
  parallel_for(missing.size(), unpack_one, std::max(kStreams, usable_cores()));

  std::vector<image::NodePtr> diffs;
  for (const Digest& diff_id : image.config.diff_ids) {
    const DiffRef diff =
        DiffRef::decode(store.index().get(RecordKind::Unpacked, diff_id.bytes()).value_or(""));
    diffs.push_back(store.diffs().load(diff));
  }
  return diffs;
}

image::NodePtr unpack(Store& store, const image::Image& image) {
  image::NodePtr tree = image::empty_tree();
  for (const image::NodePtr& diff : unpack_layers(store, image)) tree = image::apply_diff(tree, diff);
  return tree;
}

bool is_unpacked(Store& store, const image::Image& image) { return missing_layers(store, image).empty(); }

}  // namespace slipway::store

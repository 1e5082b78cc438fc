#include "store/layer_pipeline.hpp"

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "store/pieces.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// Such files are mostly GPU libraries, which take most of the time and gain least.
constexpr uint64_t kHugeFile = 32 * kMiB;

// A chunk on its way. The buffers serve the next chunk that takes this place in the window.
struct LastKey {
  image::TarChunk chunk;
  std::vector<char> plain_buffer;
  std::vector<char> packed_buffer;
  std::string_view plain;
  std::string_view packed;
  uint32_t crc = 0;
  std::future<void> done;
};

class Pipeline {
 public:
  Pipeline(Store& store, const image::Codec& codec, unsigned workers)
      : contents_(store.contents()),
        codec_(codec),
        pieces_(store.index(), store.blobs(), codec),
        blob_(store.blobs()),
        // Every other chunk may be a lone header, which keeps no worker busy.
        window_(2 * size_t{workers} + 4),
        workers_(workers) {}

  Layer run(const std::function<bool(image::TarChunk&)>& next) {
    size_t started = 0;
    size_t written = 0;
    for (;; ++started) {
      throw_if_interrupted();
      if (started - written == window_.size()) write(slot(written++));
      if (!next(slot(started).chunk)) break;
      start(slot(started));
    }
    while (written < started) write(slot(written++));
    Layer layer{blob_.commit(), diff_id_.finish()};
    pieces_.record(layer.blob.digest, placed_);
    return layer;
  }

 private:
  LastKey& slot(size_t number) { return window_[number % window_.size()]; }

  std::optional<image::Extent> piece_of(const LastKey& slot) const {
    return codec_.compression == image::Compression::None ? std::nullopt : slot.chunk.piece();
  }

  void start(LastKey& slot) {
    slot.done =
        hasher_.submit([this, &slot, packed = workers_.submit([this, &slot] { pack(slot); })]() mutable {
          packed.get();
          diff_id_.update(slot.plain);
        });
  }

  void pack(LastKey& slot) {
    slot.plain = slot.chunk.read(contents_, slot.plain_buffer);
    const std::optional<image::Extent> piece = piece_of(slot);
    const std::optional<std::string_view> known =
        piece ? pieces_.find(*piece, slot.packed_buffer) : std::nullopt;
    const image::Effort effort =
        piece && piece->size >= kHugeFile ? image::Effort::Fast : image::Effort::Thorough;
    slot.packed = known ? *known : image::compress(codec_, slot.plain, slot.packed_buffer, effort);
    if (piece) slot.crc = image::crc32(slot.packed);
  }

  void write(LastKey& slot) {
    slot.done.get();
    if (const auto piece = piece_of(slot))
      placed_.push_back({*piece, blob_.size(), slot.packed.size(), slot.crc});
    blob_.write(slot.packed);
  }

  ContentStore& contents_;
  image::Codec codec_;
  Pieces pieces_;
  std::vector<Pieces::Placed> placed_;
  BlobWriter blob_;
  Sha256 diff_id_;
  std::vector<LastKey> window_;
  // Last, so that they end first; and the workers before the hasher, whose wait their dropped tasks break.
  ThreadPool hasher_{1};
  ThreadPool workers_;
};

}  // namespace

Layer pack_layer(Store& store, const std::function<bool(image::TarChunk&)>& next, const image::Codec& codec,
                 unsigned workers) {
  return Pipeline(store, codec, workers).run(next);
}

}  // namespace slipway::store

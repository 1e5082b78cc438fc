#pragma once

// Lets layers that are compressed at the same time share their "pieces", the separately compressed ranges of
// large files (store/pieces.hpp).
//
// The layer of a `chmod -R` repeats the pieces of the layer below. Made after that layer, it would read every
// piece back from the disk, and would keep the disk busy while the cores idle. Made at the same time, the two
// layers cost hardly more than the slower of compressing and writing:
//
//   - The layer that reaches a piece first compresses the piece, and passes the bytes on in memory.
//   - A layer that is a few pieces ahead waits for the other layer, which bounds that memory.
//   - A layer that starts late reads the pieces that it has missed from the other layer's unfinished blob.

#include <condition_variable>
#include <cstdint>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "image/tree.hpp"
#include "store/pieces.hpp"

namespace slipway::store {

// Thread-safe.
class PieceExchange {
 public:
  // What a layer does about a piece. At most one member is set, and none if no other layer has the piece.
  struct Handover {
    // Another layer makes the piece. If that layer fails, get() throws std::future_error.
    std::optional<std::shared_future<std::string>> incoming;
    // Another layer waits for the piece.
    std::optional<std::promise<std::string>> outgoing;
  };

  // A layer that is being compressed. Other layers may wait for the member until the member is destroyed.
  class Member {
   public:
    // `files` is the layer's tree, and `blob` is the file to which the layer is written.
    Member(PieceExchange& exchange, const image::Codec& codec, const image::Node& files, const Fd& blob);
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

    // Call for each piece, in the order of the archive. May wait for another layer to catch up.
    // The layer must start the work on its pieces in that same order, which rules out deadlock.
    Handover begin_piece(const image::Extent& piece);
    // Reports where the layer has written a piece.
    void note_written(const Pieces::Placement& placement);
    // Reads a piece from the unfinished blob of any member. The result points into `buffer`.
    std::optional<std::string_view> find_written(const image::Extent& piece, std::vector<char>& buffer) const;

   private:
    // A content's digest, and the piece's offset in the content.
    using PieceId = std::pair<Digest, uint64_t>;

    // These functions need the exchange's lock.
    std::vector<Member*> others_that_need(const PieceId& piece) const;
    void wait_if_ahead(const PieceId& piece, std::unique_lock<std::mutex>& lock);
    bool has_full_inbox() const;

    PieceExchange& exchange_;
    image::Codec codec_;
    std::shared_ptr<const Fd> blob_;

    // Guarded by the exchange's lock.
    std::map<Digest, uint64_t> next_offsets_;  // for each large file, where the pieces not yet begun start
    std::map<PieceId, std::shared_future<std::string>> inbox_;
    std::map<PieceId, Pieces::Placement> written_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Member*> members_;
  bool has_waiting_member_ = false;
};

}  // namespace slipway::store

// Passes compressed pieces of large files between layers that are made at the same time.
//
// Each member has an "inbox" of the pieces that other members have promised, and that the member has not
// reached yet. Two layers may have their files in different orders, and then each could wait for room in the
// other's inbox. So only one member waits at a time. Any other member passes a full inbox by, and the inbox's
// owner later reads the piece from the disk.

#include "store/piece_exchange.hpp"

#include <algorithm>

namespace slipway::store {
namespace {

// A larger inbox lets the layers drift further apart before one waits, and takes more memory.
constexpr size_t kPiecesInInbox = 4;

void list_large_files(const image::Node& node, std::map<Digest, uint64_t>& next_offsets) {
  if (node.info.size >= image::TarStream::kLargeFileSize) next_offsets[node.info.content] = 0;
  for (const auto& [name, child] : node.children) list_large_files(*child, next_offsets);
}

}  // namespace

PieceExchange::Member::Member(PieceExchange& exchange, const image::Codec& codec, const image::Node& files,
                              const Fd& blob)
    : exchange_(exchange),
      codec_(codec),
      blob_(std::make_shared<Fd>(Fd::duplicate(blob.get(), blob.name()))) {
  list_large_files(files, next_offsets_);
  const std::lock_guard lock(exchange_.mutex_);
  exchange_.members_.push_back(this);
}

PieceExchange::Member::~Member() {
  const std::lock_guard lock(exchange_.mutex_);
  exchange_.members_.remove(this);
  exchange_.changed_.notify_all();
}

PieceExchange::Handover PieceExchange::Member::begin_piece(const image::Extent& piece) {
  const PieceId id{piece.content, piece.offset};
  std::unique_lock lock(exchange_.mutex_);
  wait_if_ahead(id, lock);

  uint64_t& next_offset = next_offsets_[piece.content];
  next_offset = std::max(next_offset, piece.offset + piece.length);
  exchange_.changed_.notify_all();

  Handover handover;
  if (auto promised = inbox_.extract(id)) {
    handover.incoming = std::move(promised.mapped());
    return handover;
  }

  std::vector<Member*> receivers = others_that_need(id);
  std::erase_if(receivers, [](const Member* member) { return member->has_full_inbox(); });
  if (receivers.empty()) return handover;

  const std::shared_future<std::string> bytes = handover.outgoing.emplace().get_future();
  for (Member* receiver : receivers) receiver->inbox_.emplace(id, bytes);
  return handover;
}

void PieceExchange::Member::wait_if_ahead(const PieceId& piece, std::unique_lock<std::mutex>& lock) {
  if (exchange_.has_waiting_member_) return;
  const auto can_go_on = [&] {
    return inbox_.contains(piece) || std::ranges::none_of(others_that_need(piece), &Member::has_full_inbox);
  };
  exchange_.has_waiting_member_ = true;
  exchange_.changed_.wait(lock, can_go_on);
  exchange_.has_waiting_member_ = false;
}

std::vector<PieceExchange::Member*> PieceExchange::Member::others_that_need(const PieceId& piece) const {
  const auto& [content, offset] = piece;
  std::vector<Member*> others;
  for (Member* member : exchange_.members_) {
    if (member == this || member->codec_ != codec_) continue;
    const auto file = member->next_offsets_.find(content);
    if (file != member->next_offsets_.end() && file->second <= offset) others.push_back(member);
  }
  return others;
}

bool PieceExchange::Member::has_full_inbox() const { return inbox_.size() >= kPiecesInInbox; }

void PieceExchange::Member::note_written(const Pieces::Placement& placement) {
  const PieceId id{placement.file_range.content, placement.file_range.offset};
  const std::lock_guard lock(exchange_.mutex_);
  written_.emplace(id, placement);
}

std::optional<std::string_view> PieceExchange::Member::find_written(const image::Extent& piece,
                                                                    std::vector<char>& buffer) const {
  std::unique_lock lock(exchange_.mutex_);
  for (const Member* member : exchange_.members_) {
    if (member->codec_ != codec_) continue;
    const auto written = member->written_.find({piece.content, piece.offset});
    if (written == member->written_.end()) continue;

    // The copies outlive a member that ends during the read.
    const std::shared_ptr<const Fd> blob = member->blob_;
    const Pieces::Placement placement = written->second;
    lock.unlock();
    return Pieces::read(blob->path(), placement, buffer);
  }
  return std::nullopt;
}

}  // namespace slipway::store

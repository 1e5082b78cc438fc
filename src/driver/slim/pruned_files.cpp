// Writes pruned copies of binaries to the store, and remembers each copy by the digest of its original.

#include "driver/slim/pruned_files.hpp"

#include "base/encoding.hpp"
#include "gpu/bundle.hpp"
#include "gpu/prune.hpp"
#include "store/sparse.hpp"

namespace slipway::driver {
namespace {

// Copies a file from its start to its end, with some ranges replaced.
class PatchedCopy {
 public:
  PatchedCopy(const gpu::FileBytes& original, const fs::path& directory)
      : original_(original), file_(directory, Durability::Deferred), out_(file_) {}

  // The ranges must come in order. Zeros fill the part of the range that `bytes` leaves.
  void replace(uint64_t offset, uint64_t size, std::string_view bytes) {
    copy_up_to(offset);
    out_.write(bytes);
    const std::string zeros(std::min(kChunkSize, size - bytes.size()), '\0');
    for (uint64_t done = bytes.size(); done < size; done += zeros.size()) {
      out_.write(std::string_view(zeros).substr(0, size - done));
    }
    position_ = offset + size;
  }

  void save(const fs::path& path) {
    copy_up_to(original_.size());
    out_.finish();
    file_.commit(path);
  }

 private:
  static constexpr uint64_t kChunkSize = kMiB;

  void copy_up_to(uint64_t end) {
    while (position_ < end) {
      const uint64_t count = std::min(kChunkSize, end - position_);
      out_.write(original_.read(position_, count));
      position_ += count;
    }
  }

  gpu::FileBytes original_;
  AtomicFile file_;
  store::SparseWriter out_;
  uint64_t position_ = 0;
};

std::optional<PrunedFile> make_pruned_copy(store::Store& store, const image::FileInfo& file,
                                           const audit::FileFacts& facts, const gpu::KeptCode& kept) {
  const Fd descriptor = store.contents().open_file(file.content, file.size);
  const gpu::FileBytes original(descriptor, file.size);
  // A file that is no ELF file for the CPU can only be pruned if it consists of modules.
  const uint64_t start = facts.executable ? facts.executable->modules_offset : 0;
  const uint64_t size = facts.executable ? facts.executable->modules_size : file.size;

  const TempDir scratch = store.scratch();
  PatchedCopy copy(original, scratch.path());
  PrunedFile pruned{.size = file.size};
  const auto replace = [&](uint64_t offset, const gpu::PrunedModule& module) {
    copy.replace(start + offset, module.old_size, module.bytes);
    for (const auto& [code, amount] : module.dropped.entries)
      pruned.dropped_bytes[code.str()] += amount.bytes;
    // Some readers take all the rest of such a file for the compressed stream.
    const bool is_whole_file = module.old_size == file.size;
    if (is_whole_file && module.bytes.starts_with(gpu::kCompressedBundleMagic))
      pruned.size = module.bytes.size();
  };
  const bool is_understood = gpu::prune_modules(original.part(start, size), kept, replace);
  if (!is_understood || pruned.dropped_bytes.empty()) return std::nullopt;

  const fs::path path = scratch.path() / "pruned";
  copy.save(path);
  fs::resize_file(path, pruned.size);
  pruned.content = store.contents().adopt(path, pruned.size);
  store.contents().flush();
  return pruned;
}

// An empty record stands for a file from which nothing can be dropped.
std::string encode_pruned_file(const std::optional<PrunedFile>& pruned) {
  if (!pruned) return "";
  Encoder out;
  out.digest(pruned->content).number(pruned->size);
  for (const auto& [code, bytes] : pruned->dropped_bytes) out.text(code).number(bytes);
  return out.bytes();
}

PrunedFile decode_pruned_file(std::string_view record) {
  Decoder in(record);
  PrunedFile pruned;
  pruned.content = in.digest();
  pruned.size = in.number();
  while (!in.is_done()) {
    const std::string code(in.text());
    pruned.dropped_bytes[code] = in.number();
  }
  return pruned;
}

}  // namespace

uint64_t prunable_bytes(const audit::FileFacts& facts, const gpu::KeptCode& kept) {
  if (facts.damaged) return 0;
  uint64_t bytes = 0;
  for (const auto& [code, amount] : facts.code.entries) {
    // The library finds embedded code by its own means, which may depend on every byte.
    if (!code.embedded && !kept.keeps(code)) bytes += amount.bytes;
  }
  return bytes;
}

std::optional<PrunedFile> prune_file(store::Store& store, const image::FileInfo& file,
                                     const audit::FileFacts& facts, const gpu::KeptCode& kept) {
  // The number must change whenever the same file would give another copy.
  const Digest key =
      KeyHasher("pruned file 1").add("content", file.content).add_all("gpus", kept.key()).finish();
  if (const auto record = store.index().get(store::RecordKind::Shortcut, key.bytes())) {
    if (record->empty()) return std::nullopt;
    PrunedFile pruned = decode_pruned_file(*record);
    if (store.contents().has(pruned.content, pruned.size)) return pruned;
  }

  std::optional<PrunedFile> pruned = make_pruned_copy(store, file, facts, kept);
  store.index().put(store::RecordKind::Shortcut, key.bytes(), encode_pruned_file(pruned));
  return pruned;
}

}  // namespace slipway::driver

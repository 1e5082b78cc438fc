// Prunes a shared cache in a directory: removes entries, and then the blobs that no remaining entry lists.
// The result of a compile is a single file, which is simply removed.
//
// A build may be about to write an entry that lists a removed blob. No lock keeps the two apart, because
// locks are unreliable on NFS. Instead, each side acts first and looks afterwards:
//   - Pruning hides the blob under another name, reads the entries again, and restores a blob that is listed.
//   - The build writes its entry, checks the entry's blobs, and writes a missing blob again.
// Whichever side looks later sees what the other side has done.

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/directory_board.hpp"
#include "cache/directory_storage.hpp"
#include "cache/prune.hpp"

namespace slipway::cache {
namespace {

constexpr std::string_view kHiddenBlobSuffix = ".pruned";
// The start of the name of an AtomicFile that has not been committed.
constexpr std::string_view kTemporaryFilePrefix = ".slipway-";

// A file that no entry lists may belong to an upload in progress, and is kept for this long after its last
// write. A longer time spares slower uploads from writing a blob twice, but keeps garbage for longer.
constexpr int64_t kUploadGrace = 3600 * kNanosecondsPerSecond;

struct CacheFile {
  fs::path path;
  // The blob's digest or the entry's name. A temporary file has none.
  std::optional<Digest> digest;
  uint64_t size = 0;
  int64_t mtime = 0;
};

// Returns nullopt unless `path` is a regular file.
std::optional<CacheFile> stat_cache_file(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ESTALE) return std::nullopt;
    throw os_error("read the status of " + path.string());
  }
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return CacheFile{
      .path = path, .size = static_cast<uint64_t>(status.st_size), .mtime = to_nanoseconds(status.st_mtim)};
}

// Lists only files with names that Slipway gives, and follows no symlink below `directory`.
std::vector<CacheFile> list_cache_files(const fs::path& directory) {
  std::vector<CacheFile> files;
  if (!fs::exists(directory)) return files;

  for (const fs::path& path : fs::recursive_directory_iterator(directory)) {
    throw_if_interrupted();
    std::optional<CacheFile> file = stat_cache_file(path);
    if (!file) continue;

    std::string name = path.filename().string();
    if (name.ends_with(kHiddenBlobSuffix)) name.resize(name.size() - kHiddenBlobSuffix.size());
    file->digest = Digest::try_parse("sha256:" + path.parent_path().filename().string() + name);
    if (file->digest || name.starts_with(kTemporaryFilePrefix)) files.push_back(std::move(*file));
  }
  return files;
}

// Other pruning may have been faster, so a missing file is no error in these two functions.
void remove_cache_file(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw os_error("remove " + path.string());
}

void rename_cache_file(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) throw os_error("rename " + from.string());
}

std::set<Digest> blobs_listed_by(const EntrySummaries& entries) {
  std::set<Digest> blobs;
  for (const auto& [name, entry] : entries) {
    for (const auto& [digest, size] : entry.blobs) blobs.insert(digest);
  }
  return blobs;
}

class DirectoryPruner {
 public:
  DirectoryPruner(const fs::path& directory, const PruneOptions& options)
      : storage_(directory), options_(options) {}

  PruneResult run() {
    // The blobs are listed first, so a blob that a build adds meanwhile is never a candidate for removal.
    const std::vector<CacheFile> blob_files = list_cache_files(storage_.blobs_directory());
    const std::vector<CacheFile> entry_files = list_cache_files(storage_.entries_directory());
    EntrySummaries entries = read_entries(entry_files);
    const std::set<Digest> listed_before = blobs_listed_by(entries);

    const std::vector<store::CompileFile> compile_files = compiles_.list_all();
    EntrySummaries candidates = summarise_compiles(compile_files);
    candidates.insert(entries.begin(), entries.end());
    const std::set<Digest> unwanted = entries_to_remove(candidates, options_.limits);
    for (const Digest& name : unwanted) candidates.erase(name);

    remove_entries(entry_files, unwanted, entries);
    const std::set<Digest> listed_after = blobs_listed_by(entries);

    std::vector<CacheFile> garbage;
    for (const CacheFile& file : blob_files) {
      result_.before += file.size;
      if (file.digest && listed_after.contains(*file.digest)) {
        // Pruning that was killed may have left the blob hidden.
        if (!options_.dry_run && is_hidden(file)) restore(file);
        continue;
      }
      const bool was_listed = file.digest && listed_before.contains(*file.digest);
      if (was_listed || is_abandoned(file)) garbage.push_back(file);
    }
    result_.after = result_.before - remove_blobs(garbage);
    remove_other_compiles(compile_files, candidates);
    if (!options_.dry_run) remove_idle_boards(storage_.boards_directory());
    return result_;
  }

 private:
  static bool is_hidden(const CacheFile& file) { return file.path.string().ends_with(kHiddenBlobSuffix); }
  static bool is_abandoned(const CacheFile& file) { return file.mtime < now() - kUploadGrace; }

  // Leaves out damaged entries. Throws for an entry that cannot be read, whose blobs would pass for garbage.
  EntrySummaries read_entries(const std::vector<CacheFile>& files) {
    EntrySummaries entries;
    for (const CacheFile& file : files) {
      throw_if_interrupted();
      if (!file.digest) continue;
      try {
        const std::optional<std::string> manifest = storage_.find_manifest(*file.digest);
        if (!manifest) continue;
        EntrySummary entry = EntrySummary::of_manifest(*manifest);
        entry.last_use = file.mtime;
        entries[*file.digest] = std::move(entry);
      } catch (const Error& error) {
        if (error.fault() != Fault::Input) throw;
      }
    }
    return entries;
  }

  // Removes entries from the cache and from `entries`.
  void remove_entries(const std::vector<CacheFile>& files, const std::set<Digest>& unwanted,
                      EntrySummaries& entries) {
    for (const CacheFile& file : files) {
      if (!file.digest) {
        if (!options_.dry_run && is_abandoned(file)) remove_cache_file(file.path);
        continue;
      }
      ++result_.entries;
      const bool is_damaged = !entries.contains(*file.digest);
      if (!is_damaged && !unwanted.contains(*file.digest)) continue;

      const std::optional<CacheFile> current = stat_cache_file(file.path);
      const bool was_just_used = current && current->mtime != file.mtime;
      if (was_just_used) continue;

      if (!options_.dry_run) remove_cache_file(file.path);
      entries.erase(*file.digest);
      ++result_.removed;
    }
  }

  // Returns the number of bytes that were freed.
  uint64_t remove_blobs(std::vector<CacheFile> garbage) {
    std::set<Digest> listed;
    if (!options_.dry_run && !garbage.empty()) {
      for (CacheFile& file : garbage) {
        if (!file.digest || is_hidden(file)) continue;
        const fs::path hidden_path = file.path.string() + std::string(kHiddenBlobSuffix);
        rename_cache_file(file.path, hidden_path);
        file.path = hidden_path;
      }
      listed = blobs_listed_by(read_entries(list_cache_files(storage_.entries_directory())));
    }

    uint64_t freed = 0;
    for (const CacheFile& file : garbage) {
      if (file.digest && listed.contains(*file.digest)) {
        restore(file);
        continue;
      }
      if (!options_.dry_run) remove_cache_file(file.path);
      freed += file.size;
    }
    return freed;
  }

  // A name for the result of a compile, so that entries_to_remove() can rank the result among the entries.
  static Digest name_of(const store::CompileId& id) {
    return KeyHasher("compile").add("key", id.key).add("record", id.record).finish();
  }

  // Leaves out the results that are damaged, and a key's results beyond the newest kResultsPerKey.
  EntrySummaries summarise_compiles(const std::vector<store::CompileFile>& files) const {
    EntrySummaries summaries;
    std::map<Digest, size_t> count_by_key;
    for (const store::CompileFile& file : files) {
      throw_if_interrupted();
      try {
        if (!compiles_.read_header(file.id)) continue;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::DamagedData) throw;
        continue;
      }
      if (++count_by_key[file.id.key] > store::kResultsPerKey) continue;
      const Digest name = name_of(file.id);
      summaries[name] = {.blobs = {{name, file.size}}, .last_use = file.last_use};
    }
    return summaries;
  }

  void remove_other_compiles(const std::vector<store::CompileFile>& files, const EntrySummaries& kept) {
    for (const store::CompileFile& file : files) {
      ++result_.compiles;
      result_.before += file.size;
      if (kept.contains(name_of(file.id))) {
        result_.after += file.size;
        continue;
      }
      if (!options_.dry_run) compiles_.remove(file.id);
      ++result_.removed_compiles;
    }
    if (!options_.dry_run) compiles_.remove_leftovers();
  }

  void restore(const CacheFile& hidden) {
    rename_cache_file(hidden.path, storage_.blob_path(*hidden.digest));
  }

  DirectoryStorage storage_;
  const store::CompileDirectory compiles_ = storage_.compiles();
  const PruneOptions& options_;
  PruneResult result_;
};

}  // namespace

PruneResult prune_directory(const fs::path& directory, const PruneOptions& options) {
  if (!fs::is_directory(directory)) {
    throw Error(Fault::Input, "there is no shared cache in " + quote(directory.string()))
        .remedy("name the directory that --cache-to writes to");
  }
  return DirectoryPruner(directory, options).run();
}

}  // namespace slipway::cache

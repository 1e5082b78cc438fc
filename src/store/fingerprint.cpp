// Computes the "fingerprint" of an overlay's lower directory: a digest of the status of all its entries.

#include "store/fingerprint.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "store/survey.hpp"

namespace slipway::store {
namespace {

// Without root, the owner of a symlink or a FIFO is in a table outside the directory (base/owners.hpp), which
// can be damaged too. The nanoseconds of the file's mtime hold the number of the file's record in that table,
// or 0 if the file has no record.
bool may_have_owner_in_table(const struct stat& status) {
  const bool has_no_xattrs = S_ISLNK(status.st_mode) || S_ISFIFO(status.st_mode);
  return has_no_xattrs && status.st_mtim.tv_nsec != 0 && !is_real_root();
}

// The size, mode and owner reveal a change within the same tick of the clock, which the ctime would miss.
std::string describe_exactly(const SurveyedEntry& entry, const EmulatedOwners& owners) {
  const struct stat& status = entry.status;
  Encoder facts;
  facts.number(status.st_ino).number(status.st_ctim.tv_sec).number(status.st_ctim.tv_nsec);
  facts.number(status.st_mode).number(status.st_uid).number(status.st_gid).number(status.st_size);

  if (may_have_owner_in_table(status)) {
    const Fd file(::open(entry.path().c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), entry.name);
    const Ownership owner = owners.read(file, status).value_or(Ownership());
    facts.number(owner.uid).number(owner.gid);
  }
  return facts.bytes();
}

}  // namespace

Fingerprint fingerprint_of(const fs::path& directory, const EmulatedOwners& owners) {
  const auto describe = [&](const SurveyedEntry& entry) { return describe_exactly(entry, owners); };
  const Survey entries = survey(directory, describe);

  // Root writes real owners, and other users write emulated owners. Neither can use the other's directory.
  KeyHasher hash("lower directory 1");
  hash.add("real owners", uint64_t{is_real_root()});
  hash.add("marks", bytes_of_marks(entries.marks));
  return {.digest = hash.finish(), .entry_count = entries.marks.size(), .disk_usage = entries.disk_usage};
}

std::string DirectoryRecord::format() const {
  return fmt::format("{} {}", disk_usage, fingerprint.value().str());
}

DirectoryRecord DirectoryRecord::parse(std::string_view value) {
  const Cut fields = cut(value, ' ');
  return {.disk_usage = parse_number<uint64_t>(fields.before).value_or(0),
          .fingerprint = Digest::try_parse(fields.after.value_or(""))};
}

}  // namespace slipway::store

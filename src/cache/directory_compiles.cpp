// Reads and writes the results of compiles in a shared directory, and remembers which results need replacing.

#include "cache/directory_compiles.hpp"

#include "base/interrupt.hpp"

namespace slipway::cache {

// A file that cannot be read, for whatever reason, says nothing about the other files.
void DirectoryCompiles::report_damage(const store::CompileId& id, Error error) {
  throw_if_interrupted();
  if (error.kind() == ErrorKind::DamagedData) {
    error.prefix(directory_.path_of(id).string());
    const std::lock_guard lock(mutex_);
    damaged_.insert(id);
  }
  on_damage_(error);
}

std::vector<std::string> DirectoryCompiles::find_records(const Digest& key) {
  std::vector<std::string> records;
  for (const store::CompileFile& file : directory_.list(key)) {
    if (records.size() == store::kResultsPerKey) break;
    try {
      std::optional<std::string> record = directory_.read_record(file.id);
      if (record) records.push_back(std::move(*record));
    } catch (const Error& error) {
      report_damage(file.id, error);
    }
  }
  return records;
}

std::optional<store::EncodedCompile> DirectoryCompiles::fetch(const store::CompileId& id) {
  try {
    std::optional<store::EncodedCompile> result = directory_.read(id);
    if (result) directory_.note_use(id);
    return result;
  } catch (const Error& error) {
    report_damage(id, error);
    return std::nullopt;
  }
}

bool DirectoryCompiles::renew(const store::CompileId& id) {
  {
    const std::lock_guard lock(mutex_);
    if (damaged_.contains(id)) return false;
  }
  try {
    if (!directory_.read_header(id)) return false;
  } catch (const Error&) {
    return false;
  }
  directory_.note_use(id);
  return true;
}

void DirectoryCompiles::put(const store::EncodedCompile& result) {
  directory_.write(result);

  // A repeated compile may have another record, and so another file than the damaged result that it replaces.
  const std::lock_guard lock(mutex_);
  damaged_.erase(result.id);
  std::erase_if(damaged_, [&](const store::CompileId& id) {
    if (id.key != result.id.key) return false;
    std::error_code ignored;
    fs::remove(directory_.path_of(id), ignored);
    return true;
  });
}

}  // namespace slipway::cache

// Writes, reads and removes the files of bulletins.

#include "cache/directory_board.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"

namespace slipway::cache {
namespace {

constexpr std::chrono::milliseconds kDirectoryBoardInterval{20};
// A live job posts every few seconds. The margin is for hosts whose clocks differ.
constexpr std::chrono::hours kIdleBoardAge{1};

// On NFS, a read fails if the job replaces its file meanwhile, which hardly happens several times in a row.
constexpr int kBulletinReadAttempts = 4;

std::optional<std::string> read_bulletin(const fs::path& path) {
  for (int attempt = 1;; ++attempt) {
    try {
      if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
      return read_file(path);
    } catch (const Error&) {
      if (attempt == kBulletinReadAttempts) throw;
    }
  }
}

}  // namespace

void DirectoryBoard::post(unsigned job, const std::string& text) {
  std::error_code failure;
  fs::create_directories(directory_, failure);
  if (failure) throw os_error("create " + directory_.string(), failure.value());

  AtomicFile file(directory_, Durability::Deferred);
  file.write(text);
  file.send_to_server();
  file.commit(directory_ / std::to_string(job));
}

std::vector<std::optional<std::string>> DirectoryBoard::read(const std::vector<unsigned>& jobs) {
  // Opening the directory makes an NFS client ask the server whether the files have been replaced.
  const Fd directory = Fd::open(directory_, O_RDONLY | O_DIRECTORY);

  std::vector<std::optional<std::string>> texts;
  texts.reserve(jobs.size());
  for (const unsigned job : jobs) texts.push_back(read_bulletin(directory_ / std::to_string(job)));
  return texts;
}

std::chrono::milliseconds DirectoryBoard::shortest_interval() const { return kDirectoryBoardInterval; }

void remove_idle_boards(const fs::path& parent) {
  const fs::file_time_type threshold = fs::file_time_type::clock::now() - kIdleBoardAge;
  for (const std::string& name : list_directory_if_exists(parent)) {
    std::error_code failure;
    const fs::file_time_type last_post = fs::last_write_time(parent / name, failure);
    if (!failure && last_post < threshold) fs::remove_all(parent / name, failure);
  }
}

}  // namespace slipway::cache

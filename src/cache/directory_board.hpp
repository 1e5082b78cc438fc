#pragma once

// A team's bulletin board in a shared cache that is a directory. Each bulletin is a file, whose name is the
// number of its job.

#include <utility>

#include "base/fd.hpp"
#include "cache/bulletin_board.hpp"

namespace slipway::cache {

class DirectoryBoard final : public BulletinBoard {
 public:
  explicit DirectoryBoard(fs::path directory) : directory_(std::move(directory)) {}

  void post(unsigned job, const std::string& text) override;
  std::vector<std::optional<std::string>> read(const std::vector<unsigned>& jobs) override;
  std::chrono::milliseconds shortest_interval() const override;

 private:
  fs::path directory_;
};

// Removes the boards in `parent` on which no job has posted for a long time.
void remove_idle_boards(const fs::path& parent);

}  // namespace slipway::cache

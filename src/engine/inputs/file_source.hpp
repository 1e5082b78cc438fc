#pragma once

// The interface through which steps read files from a build context, an image or another stage.

#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "image/tree.hpp"
#include "store/scan.hpp"

namespace slipway::engine {

// A directory tree that is read only as far as callers ask, since a build context may hold a large data set
// that no step uses. No method follows a symlink.
class FileSource {
 public:
  virtual ~FileSource() = default;

  // Returns a node that has at least the entry's type and, for a symlink, the target.
  // Returns null if the entry is absent or ignored.
  virtual image::NodePtr peek(const RootPath& path) = 0;

  // The names in an existing directory, sorted. The list may include ignored entries.
  virtual std::vector<std::string> list(const RootPath& directory) = 0;

  // Loads an existing entry, with everything below the entry that passes `filter`. The filter may be unset.
  // Afterwards the store (Slipway's local cache directory) has the content of the loaded files.
  virtual image::NodePtr load(const RootPath& path, const store::Filter& filter) = 0;

  // If peek() returns null for an entry that does exist, returns the reason for the user. Otherwise empty.
  virtual std::string why_hidden(const RootPath& /*path*/) { return {}; }

  // Files on a disk can change while they are read. A "pass" is one attempt to read a consistent version.
  // start_pass() must not overlap with any other call.
  virtual void start_pass() {}
  // False if nothing that was read since start_pass() has changed since that call.
  virtual bool may_have_changed_in_pass() const { return false; }
};

// The error for a context file that changes while the build tries to read the file.
Error changing_file_error(const std::string& path);

// A tree that is already in memory, such as a stage's files or a git checkout.
class TreeSource final : public FileSource {
 public:
  explicit TreeSource(image::NodePtr root) : root_(std::move(root)) {}

  image::NodePtr peek(const RootPath& path) override { return image::find(root_, path); }
  std::vector<std::string> list(const RootPath& directory) override;
  image::NodePtr load(const RootPath& path, const store::Filter& filter) override;

 private:
  image::NodePtr root_;
};

}  // namespace slipway::engine

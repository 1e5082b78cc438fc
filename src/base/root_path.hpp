#pragma once

// Paths inside a root file system, such as an image or a build context. Paths on the host are fs::path.

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// An absolute, normalised path. It has no ".", ".." or empty component, so its text cannot escape the root.
// All operations are lexical and follow no symlink. A default-constructed RootPath is "/".
class RootPath {
 public:
  RootPath() = default;
  // Normalises `text`. A relative path starts at the root, and ".." at the root stays at the root.
  // A NUL byte is an input error.
  explicit RootPath(std::string_view text);

  bool is_root() const { return path_.size() == 1; }

  // The comments show the results for "/a/b" and for "/".
  const std::string& str() const { return path_; }          // "/a/b"      "/"
  std::string relative() const { return path_.substr(1); }  // "a/b"       ""
  std::string name() const;                                 // "b"         ""
  RootPath parent() const;                                  // "/a"        "/"
  std::vector<std::string> parts() const;                   // {"a", "b"}  {}

  // Whether `other` is this path or a descendant of this path.
  bool contains(const RootPath& other) const;

  // Appends `text`. Unlike with fs::path, an absolute `text` is appended too.
  RootPath operator/(std::string_view text) const;
  // A faster operator/ for the name of a directory entry, which needs no normalising.
  RootPath child(std::string_view name) const;
  // Interprets `text` with this path as the working directory, so an absolute `text` replaces the path.
  RootPath resolve(std::string_view text) const;

  auto operator<=>(const RootPath&) const = default;

 private:
  void append(std::string_view text);

  std::string path_ = "/";
};

}  // namespace slipway

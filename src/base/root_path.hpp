#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// An absolute, clean path inside some root. It holds no ".", ".." or empty part, so as text it cannot name
// anything above the root. The default one is the root itself.
class RootPath {
 public:
  RootPath() = default;
  // Cleans `text`, relative or not. A ".." at the root stays at the root.
  explicit RootPath(std::string_view text);

  bool is_root() const { return path_.size() == 1; }
  const std::string& str() const { return path_; }          // "/", "/a/b"
  std::string relative() const { return path_.substr(1); }  // "", "a/b"
  std::string name() const;                                 // "", "b"
  RootPath parent() const;
  std::vector<std::string> parts() const;
  // Whether `other` is this path or lies below it.
  bool contains(const RootPath& other) const;

  // Appends, even if `text` is absolute.
  RootPath operator/(std::string_view text) const;
  // As a shell would read `text` with this as its working directory.
  RootPath resolve(std::string_view text) const;

  auto operator<=>(const RootPath&) const = default;

 private:
  void append(std::string_view text);
  std::string path_ = "/";
};

}  // namespace slipway

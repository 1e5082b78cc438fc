// Normalises and combines absolute paths inside a container's root file system. Only the text of a path is
// examined, and ".." never leads above "/".

#include "base/root_path.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {

RootPath::RootPath(std::string_view text) { append(text); }

void RootPath::append(std::string_view text) {
  // A system call would silently cut the path at the NUL.
  if (text.find('\0') != std::string_view::npos) {
    throw Error(Fault::Input, "the path " + quote(text) + " holds a NUL byte");
  }

  while (!text.empty()) {
    const std::string_view component = text.substr(0, text.find('/'));
    text.remove_prefix(std::min(text.size(), component.size() + 1));
    if (component.empty() || component == ".") continue;

    if (component == "..") {
      // Drop the last component, but never the leading slash.
      path_.erase(std::max<size_t>(path_.rfind('/'), 1));
    } else {
      if (!is_root()) path_ += '/';
      path_ += component;
    }
  }
}

std::string RootPath::name() const { return path_.substr(path_.rfind('/') + 1); }

RootPath RootPath::parent() const { return *this / ".."; }

std::vector<std::string> RootPath::parts() const { return split(std::string_view(path_).substr(1), '/'); }

bool RootPath::contains(const RootPath& other) const {
  if (is_root() || other.path_ == path_) return true;
  // The slash distinguishes "/a/b", which is inside "/a", from "/ab".
  return other.path_.starts_with(path_) && other.path_[path_.size()] == '/';
}

RootPath RootPath::operator/(std::string_view text) const {
  RootPath result = *this;
  result.append(text);
  return result;
}

RootPath RootPath::child(std::string_view name) const {
  RootPath result;
  result.path_.reserve(path_.size() + 1 + name.size());
  if (!is_root()) result.path_.assign(path_).push_back('/');
  result.path_ += name;
  return result;
}

RootPath RootPath::resolve(std::string_view text) const {
  if (text.starts_with('/')) return RootPath(text);
  return *this / text;
}

}  // namespace slipway

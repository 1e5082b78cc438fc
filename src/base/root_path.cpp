#include "base/root_path.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {

RootPath::RootPath(std::string_view text) { append(text); }

void RootPath::append(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error(Fault::Input, "the path " + quote(text) + " holds a NUL byte");
  }
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find('/'));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    if (part == "..") {
      path_.erase(std::max<size_t>(path_.rfind('/'), 1));
    } else if (!part.empty() && part != ".") {
      if (!is_root()) path_ += '/';
      path_ += part;
    }
  }
}

std::string RootPath::name() const { return path_.substr(path_.rfind('/') + 1); }

RootPath RootPath::parent() const { return *this / ".."; }

std::vector<std::string> RootPath::parts() const { return split(std::string_view(path_).substr(1), '/'); }

bool RootPath::contains(const RootPath& other) const {
  return is_root() || other.path_ == path_ ||
         (other.path_.starts_with(path_) && other.path_[path_.size()] == '/');
}

RootPath RootPath::operator/(std::string_view text) const {
  RootPath result = *this;
  result.append(text);
  return result;
}

RootPath RootPath::resolve(std::string_view text) const {
  return text.starts_with('/') ? RootPath(text) : *this / text;
}

}  // namespace slipway

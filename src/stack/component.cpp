// Answers small questions about a component, which is one project that is compiled or installed into an
// image: where its source is, whether it is built from source, and what its Python package is called.

#include "stack/component.hpp"

#include "base/text.hpp"

namespace slipway::stack {
namespace {

// Such as "==2.8.3", or "* from https://index.example".
std::string describe_index_version(const Source& source) {
  std::string text = source.where.empty() ? "*" : source.where;
  if (!source.index.empty()) text += " from " + source.index;
  return text;
}

}  // namespace

bool Source::is_local() const {
  if (kind == Kind::Path) return true;
  if (kind != Kind::Git && kind != Kind::Archive) return false;

  // This is git's rule: a remote address, such as https://host/path or host:path,
  // has a colon before any slash.
  const size_t colon = where.find(':');
  return colon == std::string::npos || where.find('/') < colon;
}

std::string Source::str() const {
  switch (kind) {
    case Kind::Git:
      if (ref.empty()) return "git " + where;
      return "git " + where + " at " + ref;
    case Kind::Sdist: return "sdist " + describe_index_version(*this);
    case Kind::Wheel: return "wheel " + describe_index_version(*this);
    case Kind::Archive: return "archive " + where;
    case Kind::AptSource: return "apt_source " + where;
    case Kind::Path: return "path " + where;
    case Kind::InBase: return "in_base " + where;
    default: return "preinstalled";
  }
}

bool Component::is_built() const {
  return source.kind != Source::Kind::Wheel && source.kind != Source::Kind::Preinstalled;
}

std::string Component::distribution() const {
  if (provides.empty()) return normalize_python_name(name);
  return provides.front();
}

}  // namespace slipway::stack

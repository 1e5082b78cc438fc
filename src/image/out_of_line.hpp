#pragma once

// A string or a vector that takes only a pointer's room while it is empty.
//
// A file tree may have millions of nodes, and most nodes have no link target, no xattrs and no children.

#include <memory>
#include <utility>

namespace slipway::image {

// Has the semantics of a value: a copy is independent, and equal contents compare equal.
template <class Container>
class OutOfLine {
 public:
  OutOfLine() = default;
  // Is implicit, so that a member of this type can be set like a plain Container.
  OutOfLine(Container value) {
    if (!value.empty()) value_ = std::make_unique<Container>(std::move(value));
  }
  OutOfLine(const OutOfLine& other) : OutOfLine(*other) {}
  OutOfLine(OutOfLine&&) noexcept = default;
  OutOfLine& operator=(OutOfLine other) noexcept {
    value_.swap(other.value_);
    return *this;
  }

  const Container& operator*() const { return value_ ? *value_ : kEmpty; }
  const Container* operator->() const { return &**this; }
  // Allocates the container if necessary, so call this function only to make a change.
  Container& edit() {
    if (!value_) value_ = std::make_unique<Container>();
    return *value_;
  }

  bool operator==(const OutOfLine& other) const { return **this == *other; }

 private:
  static inline const Container kEmpty;

  std::unique_ptr<Container> value_;
};

}  // namespace slipway::image

#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <optional>

namespace slipway {

// A value computed by the first thread that asks. The others wait, and get the same value or failure.
template <class Value>
class Once {
 public:
  template <class Compute>
  const Value& get(const Compute& compute) {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    try {
      if (!value_) value_.emplace(compute());
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<Value> value_;
  std::exception_ptr failure_;
};

// One default-constructed value a key, whose address stays while the map lives. Safe across threads.
template <class Key, class Value>
class PerKey {
 public:
  Value& operator[](const Key& key) {
    const std::lock_guard lock(mutex_);
    return values_[key];
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value> values_;
};

}  // namespace slipway

#pragma once

// Thread-safe memoisation. Together, the two classes let concurrent stages share one download or lookup:
//
//   PerKey<std::string, Once<Image>> images;
//   const Image& image = images[name].get([&] { return pull(name); });

#include <exception>
#include <map>
#include <mutex>
#include <optional>

namespace slipway {

// A value that is computed on first use.
template <class Value>
class Once {
 public:
  // The first caller runs `compute`, while other callers wait.
  // If `compute` throws, every caller gets that exception, and the computation is never retried.
  template <class Compute>
  const Value& get(const Compute& compute) {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (value_) return *value_;

    try {
      return value_.emplace(compute());
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

 private:
  std::mutex mutex_;
  std::optional<Value> value_;
  std::exception_ptr failure_;
};

// A map that default-constructs a value on the first access to its key.
// The lookup is thread-safe, but a value must do its own locking. References stay valid while the map lives.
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

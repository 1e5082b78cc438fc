#pragma once

// A shared library of the host that is opened at run time. GPU drivers do not survive dlclose(), so the
// library stays open for the life of the process.

#include <dlfcn.h>

#include <initializer_list>

#include "base/error.hpp"

namespace slipway::gpu {

class SharedLibrary {
 public:
  // Opens the first of these names or paths that can be opened.
  SharedLibrary(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (handle_ == nullptr) handle_ = ::dlopen(name, RTLD_NOW);
    }
  }

  bool is_open() const { return handle_ != nullptr; }
  bool has(const char* function) const { return ::dlsym(handle_, function) != nullptr; }

  // Calls a C function. The types of the arguments must be exactly those of the function's parameters.
  template <class Result = int, class... Arguments>
  Result call(const char* function, Arguments... arguments) const {
    void* address = ::dlsym(handle_, function);
    if (address == nullptr) {
      throw Error(Fault::Host, std::string("the GPU's driver library lacks the function ") + function)
          .remedy("update the driver");
    }
    return reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace slipway::gpu

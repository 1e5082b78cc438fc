// Loads libcurl with dlopen() on first use, and fills the table of function pointers through
// which it is called.

#include "net/curl.hpp"

#include <dlfcn.h>

#include <string>

#include "base/error.hpp"

namespace slipway::net {
namespace {

// Describes the failure of the last dlopen() or dlsym() call.
Error load_error() {
  const char* loader_message = ::dlerror();
  const std::string cause = loader_message != nullptr ? loader_message : "unknown cause";
  return Error(Fault::Host, "cannot load libcurl: " + cause)
      .remedy("install libcurl 7.77 or later; Debian's package is libcurl4");
}

template <class Function>
void load_function(void* library, const char* symbol, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, symbol));
  if (function == nullptr) throw load_error();
}

// The library stays loaded until the process exits.
Curl load_curl() {
  void* library = ::dlopen("libcurl.so.4", RTLD_LAZY);
  if (library == nullptr) throw load_error();

  Curl functions{};
#define SLIPWAY_CURL_LOAD(name) load_function(library, "curl_" #name, functions.name);
  SLIPWAY_CURL_FUNCTIONS(SLIPWAY_CURL_LOAD)
#undef SLIPWAY_CURL_LOAD

  if (functions.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    throw Error(Fault::Host, "cannot start libcurl");
  }
  return functions;
}

}  // namespace

const Curl& curl() {
  static const Curl functions = load_curl();
  return functions;
}

}  // namespace slipway::net

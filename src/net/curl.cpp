#include "net/curl.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace slipway::net {
namespace {

void* loaded(void* result) {
  if (result != nullptr) return result;
  const char* cause = ::dlerror();
  throw Error(Fault::Host,
              std::string("cannot load libcurl: ") + (cause == nullptr ? "unknown cause" : cause))
      .remedy("install libcurl 7.77 or later; Debian's package is libcurl4");
}

Curl load_curl() {
  void* library = loaded(::dlopen("libcurl.so.4", RTLD_LAZY));
  Curl table{};
#define SLIPWAY_CURL_LOAD(name) \
  table.name = reinterpret_cast<decltype(table.name)>(loaded(::dlsym(library, "curl_" #name)));
  SLIPWAY_CURL_FUNCTIONS(SLIPWAY_CURL_LOAD)
#undef SLIPWAY_CURL_LOAD
  if (table.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error(Fault::Host, "cannot start libcurl");
  return table;
}

}  // namespace

const Curl& curl() {
  static const Curl table = load_curl();
  return table;
}

}  // namespace slipway::net

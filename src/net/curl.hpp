#pragma once

// libcurl, loaded with dlopen() on first use.
//
// libcurl depends on about twenty other libraries. Linking against it would add several milliseconds to the
// start of every command, including a fully cached build that never uses the network.

#include <curl/curl.h>

namespace slipway::net {

// Applies the macro F to each libcurl function that Slipway calls. To call another function, add it here.
// clang-format off
#define SLIPWAY_CURL_FUNCTIONS(F) \
  F(global_init) F(getdate) F(slist_append) F(slist_free_all) \
  F(easy_init) F(easy_cleanup) F(easy_setopt) F(easy_getinfo) F(easy_strerror) \
  F(multi_init) F(multi_cleanup) F(multi_add_handle) F(multi_remove_handle) \
  F(multi_perform) F(multi_poll) F(multi_info_read) F(multi_strerror)
// clang-format on

// Pointers to those functions, named without the prefix: curl_easy_init() is called as curl().easy_init().
struct Curl {
#define SLIPWAY_CURL_MEMBER(name) decltype(&::curl_##name) name;
  SLIPWAY_CURL_FUNCTIONS(SLIPWAY_CURL_MEMBER)
#undef SLIPWAY_CURL_MEMBER
};

// Loads and initialises the library on the first call. Throws if libcurl is not installed. Thread-safe.
const Curl& curl();

}  // namespace slipway::net

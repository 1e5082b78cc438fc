#pragma once

// libcurl, loaded on first use. It brings some twenty other libraries, and linking them would cost every
// command, a build that changes nothing included, several milliseconds before `main`.

#include <curl/curl.h>

namespace slipway::net {

// clang-format off
#define SLIPWAY_CURL_FUNCTIONS(F) \
  F(global_init) F(free) F(getdate) F(slist_append) F(slist_free_all) F(easy_init) F(easy_cleanup) \
  F(easy_setopt) F(easy_getinfo) F(easy_strerror) F(multi_init) F(multi_cleanup) F(multi_add_handle) \
  F(multi_remove_handle) F(multi_perform) F(multi_poll) F(multi_info_read) F(multi_strerror) F(url) \
  F(url_cleanup) F(url_get) F(url_set)
// clang-format on

// Each function of libcurl that we use, without its prefix.
struct Curl {
#define SLIPWAY_CURL_MEMBER(name) decltype(&::curl_##name) name;
  SLIPWAY_CURL_FUNCTIONS(SLIPWAY_CURL_MEMBER)
#undef SLIPWAY_CURL_MEMBER
};

// Throws if the library is not installed.
const Curl& curl();

}  // namespace slipway::net

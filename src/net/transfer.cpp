// Performs one HTTP request with libcurl, and offers the response's body as a stream (a Reader).
//
// libcurl pushes received data into callbacks, but the consumer of a Reader pulls data.
//
// libcurl's "multi" interface bridges the two: a transfer advances only inside curl_multi_perform().
// Each transfer has its own multi handle, and calls that function only while its consumer waits for data.
// So no thread is needed, and the time that a slow consumer takes never counts towards the timeout.

#include "net/transfer.hpp"

#include <fmt/core.h>

#include <array>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url_masking.hpp"
#include "net/address.hpp"
#include "net/curl.hpp"
#include "net/failure.hpp"

namespace slipway::net {
namespace {

// Larger buffers mean fewer system calls and callbacks, but more memory for each transfer.
constexpr long kCurlBufferSize = 256 * kKiB;
// Stops a server that sends headers without end.
constexpr size_t kMaxHeaderBytes = kMiB;
// With "Expect: 100-continue", a server can refuse an upload before the body is sent.
// That costs a round trip, which is worthwhile only for a body of at least this size.
constexpr uint64_t kMinSizeForExpectContinue = kMiB;
// How often a waiting transfer checks its timeout.
constexpr int kPollIntervalMilliseconds = 250;

// Returns an empty string for a direct connection. libcurl applies the no_proxy list afterwards.
std::string choose_proxy(const Origin& origin, const site::Proxies& proxies) {
  if (is_loopback(origin.host)) return "";
  const std::string& scheme_proxy = origin.scheme == "https" ? proxies.https : proxies.http;
  return scheme_proxy.empty() ? proxies.all : scheme_proxy;
}

void check_multi_result(CURLMcode code) {
  if (code != CURLM_OK) throw Error(Fault::Host, std::string("libcurl: ") + curl().multi_strerror(code));
}

// Performs one request. After start(), the object serves as the body of the response.
class Transfer final : public Reader {
 public:
  Transfer(const Request& request, Seconds timeout, std::shared_ptr<ConnectionPool> pool)
      : request_(request), timeout_(timeout), pool_(std::move(pool)), multi_(pool_->acquire()) {
    if (!easy_) throw std::bad_alloc();
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() override {
    curl().multi_remove_handle(multi_.get(), easy_.get());
    easy_.reset();
    pool_->release(std::move(multi_));
  }

  // Returns the response without its body.
  Response start(const site::Settings& settings, Trust trust) {
    const Origin origin = Origin::of(request_.url);
    const std::string proxy = choose_proxy(origin, settings.proxies);
    configure_connection(proxy, settings.proxies.no_proxy);
    const bool uses_tls = origin.scheme == "https" || proxy.starts_with("https:");
    if (uses_tls) configure_tls(settings.trusted_certificates(), trust);
    configure_netrc();
    configure_method_and_headers();
    configure_callbacks();

    check_multi_result(curl().multi_add_handle(multi_.get(), easy_.get()));
    run_until([this] { return headers_complete_; });
    if (!headers_complete_) {
      throw translate_curl_error(CURLE_GOT_NOTHING, "the answer ended early", request_.url);
    }
    response_.url = request_.url;
    return std::move(response_);
  }

  size_t read(std::span<char> buffer) override {
    if (read_position_ == received_.size()) {
      received_.clear();
      read_position_ = 0;
      run_until([this] { return !received_.empty(); });
    }
    const size_t count = received_.copy(buffer.data(), buffer.size(), read_position_);
    read_position_ += count;
    return count;
  }

 private:
  template <class Value>
  void set_option(CURLoption option, Value value) {
    const CURLcode code = curl().easy_setopt(easy_.get(), option, value);
    if (code != CURLE_OK) throw translate_curl_error(code, "", request_.url);
  }

  void configure_connection(const std::string& proxy, const std::string& no_proxy) {
    set_option(CURLOPT_URL, url_for_libcurl(request_.url).c_str());

    // Both options are set even if empty. Otherwise libcurl would read the environment's proxy variables.
    set_option(CURLOPT_PROXY, proxy.c_str());
    set_option(CURLOPT_NOPROXY, no_proxy.c_str());
    set_option(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);

    // Large transfers are faster on separate connections than as HTTP/2 streams of one connection.
    set_option(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    // Connecting times out before run_until() does, so the failure is reported as an unreachable server.
    const std::chrono::duration<double, std::milli> connect_timeout = timeout_ / 2;
    set_option(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connect_timeout.count()));
    set_option(CURLOPT_TCP_KEEPALIVE, 1L);
    set_option(CURLOPT_NOSIGNAL, 1L);  // required in a program with threads
    set_option(CURLOPT_BUFFERSIZE, kCurlBufferSize);
    set_option(CURLOPT_UPLOAD_BUFFERSIZE, kCurlBufferSize);
  }

  void configure_tls(const std::string& ca_certificates, Trust trust) {
    if (!ca_certificates.empty()) {
      curl_blob pem{.data = const_cast<char*>(ca_certificates.data()),
                    .len = ca_certificates.size(),
                    .flags = CURL_BLOB_COPY};
      set_option(CURLOPT_CAINFO_BLOB, &pem);
      set_option(CURLOPT_PROXY_CAINFO_BLOB, &pem);
    }
    if (trust == Trust::AnyCertificate) {
      set_option(CURLOPT_SSL_VERIFYPEER, 0L);
      set_option(CURLOPT_SSL_VERIFYHOST, 0L);
    }
  }

  // libcurl reads a .netrc only from a path. A memory file has a path, and keeps the passwords off the disk.
  void configure_netrc() {
    if (request_.netrc.empty()) return;
    netrc_file_ = create_memory_file(request_.netrc, "a copy of .netrc");
    set_option(CURLOPT_NETRC_FILE, netrc_file_.path().c_str());
    set_option(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
  }

  void configure_method_and_headers() {
    set_option(CURLOPT_USERAGENT, "slipway/" SLIPWAY_VERSION);
    if (request_.method == "HEAD") {
      set_option(CURLOPT_NOBODY, 1L);
    } else if (request_.method != "GET") {
      set_option(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
      set_option(CURLOPT_UPLOAD, 1L);
      set_option(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size));
      // A header without a value tells libcurl to omit that header.
      if (request_.body.size < kMinSizeForExpectContinue) add_header("Expect:");
    }

    for (const auto& [name, value] : request_.headers) {
      // A line break in a value would inject another header.
      constexpr std::string_view kForbiddenInHeader("\r\n\0", 3);
      const std::string line = name + ": " + value;
      if (line.find_first_of(kForbiddenInHeader) != std::string::npos) {
        throw Error(Fault::Input, "the value of the header " + quote(name) + " holds a line break");
      }
      add_header(line);
    }
    set_option(CURLOPT_HTTPHEADER, request_headers_.get());
  }

  void add_header(const std::string& line) {
    curl_slist* list = curl().slist_append(request_headers_.get(), line.c_str());
    if (list == nullptr) throw std::bad_alloc();
    if (!request_headers_) request_headers_.reset(list);
  }

  void configure_callbacks() {
    // A header or write callback aborts the transfer by consuming fewer bytes than it was given.
    constexpr size_t kAbortWrite = 0;
    set_option(CURLOPT_ERRORBUFFER, error_buffer_.data());
    set_option(CURLOPT_HEADERFUNCTION, &callback<&Transfer::on_header_line, kAbortWrite>);
    set_option(CURLOPT_WRITEFUNCTION, &callback<&Transfer::on_body_data, kAbortWrite>);
    set_option(CURLOPT_READFUNCTION, &callback<&Transfer::fill_upload_buffer, CURL_READFUNC_ABORT>);
    set_option(CURLOPT_SEEKFUNCTION, &rewind_upload);
    for (const auto option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA}) {
      set_option(option, static_cast<void*>(this));
    }
  }

  // Adapts a member function to libcurl's callback signature. An exception must not pass through C code.
  // So the adapter saves the exception for run_until(), and returns `AbortResult` to end the transfer.
  template <size_t (Transfer::*Method)(std::span<char>), size_t AbortResult>
  static size_t callback(char* data, size_t item_size, size_t item_count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.made_progress_ = true;
      return (transfer.*Method)({data, item_size * item_count});
    } catch (...) {
      transfer.callback_exception_ = std::current_exception();
      return AbortResult;
    }
  }

  // libcurl restarts a request by itself if a reused connection turns out to be closed.
  static int rewind_upload(void* self, curl_off_t offset, int whence) {
    if (offset != 0 || whence != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
    static_cast<Transfer*>(self)->upload_.reset();
    return CURL_SEEKFUNC_OK;
  }

  size_t on_header_line(std::span<char> data) {
    header_bytes_ += data.size();
    if (header_bytes_ > kMaxHeaderBytes) {
      throw Error(Fault::Host, "the headers of " + display_url(request_.url) + " exceed the limit of 1 MiB");
    }
    if (headers_complete_) return data.size();  // ignore the trailers after a chunked body

    const std::string_view line = trim({data.data(), data.size()});
    if (line.empty()) {
      on_end_of_headers();
    } else if (!line.starts_with("HTTP/")) {
      const auto [name, value] = cut(line, ':');
      if (value) response_.headers.emplace_back(name, trim(*value));
    }
    return data.size();
  }

  void on_end_of_headers() {
    long status = 0;
    curl().easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);

    // A 1xx response, such as "100 Continue", is followed by the real response.
    const bool is_interim = status < 200;
    headers_complete_ = !is_interim;
    if (is_interim) response_.headers.clear();
  }

  size_t on_body_data(std::span<char> data) {
    received_.append(data.data(), data.size());
    return data.size();
  }

  size_t fill_upload_buffer(std::span<char> buffer) {
    if (!request_.body.open) return 0;
    if (!upload_) upload_ = request_.body.open();
    return upload_->read(buffer);
  }

  // Lets libcurl do the work that is possible without waiting.
  void advance() {
    int ignored_count = 0;
    check_multi_result(curl().multi_perform(multi_.get(), &ignored_count));
    const CURLMsg* completion = curl().multi_info_read(multi_.get(), &ignored_count);
    if (completion != nullptr) result_ = completion->data.result;
  }

  void wait_for_socket_or_interruption() {
    curl_waitfd interruption{.fd = interrupt_descriptor(), .events = CURL_WAIT_POLLIN};
    const unsigned extra_descriptors = interruption.fd < 0 ? 0 : 1;
    check_multi_result(curl().multi_poll(multi_.get(), &interruption, extra_descriptors,
                                         kPollIntervalMilliseconds, nullptr));
  }

  // Runs the transfer until `is_ready` returns true or the transfer ends.
  // A network failure is thrown only when `is_ready` is false, so earlier data is delivered first.
  template <class Predicate>
  void run_until(const Predicate& is_ready) {
    using Clock = std::chrono::steady_clock;
    const Seconds idle_limit = timeout_ + request_.patience;
    Clock::time_point last_progress = Clock::now();

    while (!result_) {
      throw_if_interrupted();
      advance();
      if (is_ready() || result_) break;

      if (made_progress_) last_progress = Clock::now();
      made_progress_ = false;
      if (Clock::now() - last_progress > idle_limit) {
        const std::string detail =
            fmt::format("no data was transferred for {:.0f} seconds", idle_limit.count());
        throw translate_curl_error(CURLE_PARTIAL_FILE, detail, request_.url);
      }
      wait_for_socket_or_interruption();
    }

    if (callback_exception_) std::rethrow_exception(callback_exception_);
    if (is_ready() || result_ == CURLE_OK) return;
    // libcurl forbids a few characters in a host name that RFC 3986 allows, such as "$".
    if (result_ == CURLE_URL_MALFORMAT) throw invalid_url(request_.url);
    throw translate_curl_error(*result_, error_buffer_.data(), request_.url);
  }

  Request request_;
  Seconds timeout_;
  std::shared_ptr<ConnectionPool> pool_;

  // libcurl's handles, and the data that they refer to.
  ConnectionPool::MultiHandle multi_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> request_headers_{nullptr, curl().slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl().easy_init(), curl().easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> error_buffer_{};
  Fd netrc_file_;
  std::unique_ptr<Reader> upload_;

  // The response, as far as it has arrived.
  Response response_;
  size_t header_bytes_ = 0;
  bool headers_complete_ = false;
  std::string received_;  // body data; the consumer has read the bytes before `read_position_`
  size_t read_position_ = 0;

  bool made_progress_ = false;      // whether a callback has run since the last check of the timeout
  std::optional<CURLcode> result_;  // set when the transfer has ended
  std::exception_ptr callback_exception_;
};

}  // namespace

ConnectionPool::MultiHandle ConnectionPool::acquire() {
  const std::lock_guard lock(mutex_);
  if (idle_handles_.empty()) {
    MultiHandle handle(curl().multi_init(), [](void* multi) { curl().multi_cleanup(multi); });
    if (!handle) throw std::bad_alloc();
    return handle;
  }
  MultiHandle handle = std::move(idle_handles_.back());
  idle_handles_.pop_back();
  return handle;
}

void ConnectionPool::release(MultiHandle handle) {
  const std::lock_guard lock(mutex_);
  idle_handles_.push_back(std::move(handle));
}

Response start_transfer(const Request& request, const site::Settings& settings, Trust trust, Seconds timeout,
                        std::shared_ptr<ConnectionPool> pool) {
  auto transfer = std::make_unique<Transfer>(request, timeout, std::move(pool));
  Response response = transfer->start(settings, trust);
  response.body = std::move(transfer);
  return response;
}

}  // namespace slipway::net

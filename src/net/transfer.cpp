#include "net/transfer.hpp"

#include <fmt/core.h>

#include <array>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "net/address.hpp"
#include "net/curl.hpp"
#include "net/failure.hpp"

namespace slipway::net {
namespace {

constexpr long kSocketBuffer = 256 * kKiB;
constexpr size_t kMostHeaderBytes = kMiB;

class Transfer final : public Reader {
 public:
  Transfer(const Request& request, Seconds stall, std::shared_ptr<ConnectionPool> pool)
      : request_(request), stall_(stall), pool_(std::move(pool)), multi_(pool_->take()) {
    if (!easy_) throw std::bad_alloc();
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() override {
    curl().multi_remove_handle(multi_.get(), easy_.get());
    easy_.reset();
    pool_->give_back(std::move(multi_));
  }

  Response start(const site::Settings& settings, Trust trust) {
    set_route(settings);
    if (trust == Trust::Anyone) {
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    set_request();
    set_callbacks();
    check(curl().multi_add_handle(multi_.get(), easy_.get()));
    run_until([this] { return head_complete_; });
    if (!head_complete_) throw failure_of(CURLE_GOT_NOTHING, "the answer ended early", request_.url);
    head_.url = request_.url;
    return std::move(head_);
  }

  size_t read(std::span<char> buffer) override {
    if (consumed_ == received_.size()) {
      received_.clear();
      consumed_ = 0;
      run_until([this] { return !received_.empty(); });
    }
    const size_t count = received_.copy(buffer.data(), buffer.size(), consumed_);
    consumed_ += count;
    return count;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl().easy_setopt(easy_.get(), option, value);
    if (code != CURLE_OK) throw failure_of(code, "", request_.url);
  }

  static void check(CURLMcode code) {
    if (code != CURLM_OK) throw Error(Fault::Host, std::string("libcurl: ") + curl().multi_strerror(code));
  }

  void set_route(const site::Settings& settings) {
    const Origin origin = Origin::of(request_.url);
    const site::Proxies& proxies = settings.proxies;
    std::string proxy = origin.scheme == "https" ? proxies.https : proxies.http;
    if (proxy.empty()) proxy = proxies.all;
    if (is_loopback(origin.host)) proxy.clear();
    set(CURLOPT_URL, resolve_url(request_.url, "").c_str());
    set(CURLOPT_PROXY, proxy.c_str());  // even if empty, so that libcurl reads no variable
    set(CURLOPT_NOPROXY, proxies.no_proxy.c_str());
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    // Large transfers are faster on a connection each than as streams of one.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(stall_.count() * 500));
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_BUFFERSIZE, kSocketBuffer);
    set(CURLOPT_UPLOAD_BUFFERSIZE, kSocketBuffer);
    if (origin.scheme != "https" && !proxy.starts_with("https:")) return;
    const std::string& trusted = settings.trusted_certificates();
    if (trusted.empty()) return;
    curl_blob authorities{const_cast<char*>(trusted.data()), trusted.size(), CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &authorities);
    set(CURLOPT_PROXY_CAINFO_BLOB, &authorities);
  }

  void set_request() {
    set(CURLOPT_USERAGENT, "slipway/" SLIPWAY_VERSION);
    if (request_.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request_.method != "GET") {
      set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size));
      // Asking before sending is worth its round trip only for a large body.
      if (request_.body.size < kMiB) add_header("Expect:");
    }
    for (const auto& [name, value] : request_.headers) {
      const std::string line = name + ": " + value;
      if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
        throw Error(Fault::Input, "the value of the header " + quote(name) + " holds a line break");
      }
      add_header(line);
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void add_header(const std::string& line) {
    curl_slist* list = curl().slist_append(headers_.get(), line.c_str());
    if (list == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(list);
  }

  // No exception may pass through libcurl.
  template <size_t (Transfer::*Method)(std::span<char>), size_t Abort>
  static size_t callback(char* data, size_t size, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.moved_ = true;
      return (transfer.*Method)({data, size * count});
    } catch (...) {
      transfer.thrown_ = std::current_exception();
      return Abort;
    }
  }

  // libcurl starts over by itself if a connection that it kept turns out to be dead.
  static int rewind(void* self, curl_off_t offset, int origin) {
    if (offset != 0 || origin != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
    static_cast<Transfer*>(self)->upload_.reset();
    return CURL_SEEKFUNC_OK;
  }

  void set_callbacks() {
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_HEADERFUNCTION, &callback<&Transfer::on_header, 0>);
    set(CURLOPT_WRITEFUNCTION, &callback<&Transfer::on_data, 0>);
    set(CURLOPT_READFUNCTION, &callback<&Transfer::on_upload, CURL_READFUNC_ABORT>);
    set(CURLOPT_SEEKFUNCTION, &rewind);
    for (const auto option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA}) {
      set(option, static_cast<void*>(this));
    }
  }

  size_t on_header(std::span<char> data) {
    if ((header_bytes_ += data.size()) > kMostHeaderBytes) {
      throw Error(Fault::Host, "the headers of " + displayed(request_.url) + " pass the limit of 1 MiB");
    }
    if (head_complete_) return data.size();  // a trailer
    const std::string_view line = trim({data.data(), data.size()});
    if (line.empty()) {
      long status = 0;
      curl().easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
      head_.status = static_cast<int>(status);
      head_complete_ = status >= 200;
      if (!head_complete_) head_.headers.clear();
    } else if (const auto [name, value] = cut(line, ':'); value && !line.starts_with("HTTP/")) {
      head_.headers.emplace_back(name, trim(*value));
    }
    return data.size();
  }

  size_t on_data(std::span<char> data) {
    received_.append(data.data(), data.size());
    return data.size();
  }

  size_t on_upload(std::span<char> buffer) {
    if (!request_.body.open) return 0;
    if (!upload_) upload_ = request_.body.open();
    return upload_->read(buffer);
  }

  // Returns when `ready`, or at a sound end. What arrived before a failure is delivered before it.
  template <class Ready>
  void run_until(const Ready& ready) {
    using Clock = std::chrono::steady_clock;
    const Seconds limit = stall_ + request_.patience;
    for (auto last_move = Clock::now(); !result_;) {
      throw_if_interrupted();
      int count = 0;
      check(curl().multi_perform(multi_.get(), &count));
      if (const CURLMsg* done = curl().multi_info_read(multi_.get(), &count)) result_ = done->data.result;
      if (ready() || result_) break;
      if (std::exchange(moved_, false)) last_move = Clock::now();
      if (Clock::now() - last_move > limit) {
        throw failure_of(CURLE_PARTIAL_FILE, fmt::format("nothing moved for {:.0f} seconds", limit.count()),
                         request_.url);
      }
      curl_waitfd interruption{interrupt_descriptor(), CURL_WAIT_POLLIN, 0};
      check(curl().multi_poll(multi_.get(), &interruption, interruption.fd < 0 ? 0 : 1, 250, nullptr));
    }
    if (thrown_) std::rethrow_exception(thrown_);
    if (!ready() && result_ != CURLE_OK) throw failure_of(*result_, detail_.data(), request_.url);
  }

  Request request_;
  Seconds stall_;
  std::shared_ptr<ConnectionPool> pool_;
  ConnectionPool::Handle multi_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl().slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl().easy_init(), curl().easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> detail_{};

  std::unique_ptr<Reader> upload_;
  Response head_;
  size_t header_bytes_ = 0;
  bool head_complete_ = false;
  std::string received_;
  size_t consumed_ = 0;
  bool moved_ = false;
  std::optional<CURLcode> result_;
  std::exception_ptr thrown_;
};

}  // namespace

ConnectionPool::Handle ConnectionPool::take() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty())
    idle_.emplace_back(curl().multi_init(), [](void* multi) { curl().multi_cleanup(multi); });
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  if (!handle) throw std::bad_alloc();
  return handle;
}

void ConnectionPool::give_back(Handle handle) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(handle));
}

Response start_transfer(const Request& request, const site::Settings& settings, Trust trust, Seconds stall,
                        std::shared_ptr<ConnectionPool> pool) {
  auto transfer = std::make_unique<Transfer>(request, stall, std::move(pool));
  Response response = transfer->start(settings, trust);
  response.body = std::move(transfer);
  return response;
}

}  // namespace slipway::net

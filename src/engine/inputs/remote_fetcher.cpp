// The parts of RemoteFetcher that downloads and git checkouts share: caching a fetched file tree on the local
// disk, and looking up the --secret that holds a credential.

#include "engine/inputs/remote_fetcher.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway::engine {

image::NodePtr RemoteFetcher::load_or_fetch(const Digest& key, const std::function<image::NodePtr()>& fetch) {
  return trees_[key].get([&] {
    const std::optional<std::string> record = store_.index().get(store::RecordKind::Download, key.bytes());
    if (record) {
      const store::DiffRef cached_diff = store::DiffRef::decode(Decoder(*record).text());
      return store_.diffs().load(cached_diff);
    }

    image::NodePtr tree = fetch();
    Encoder new_record;
    new_record.text(store_.diffs().save(tree).encode());
    store_.index().put(store::RecordKind::Download, key.bytes(), new_record.bytes());
    return tree;
  });
}

std::optional<std::string> RemoteFetcher::find_secret(const std::string& id) const {
  const auto secret = options_.secrets.find(id);
  if (secret == options_.secrets.end()) return std::nullopt;
  // A token that was read from a file usually ends in a newline, which is not valid in an HTTP header.
  return std::string(trim(secret->second));
}

}  // namespace slipway::engine

// Uploads the packs of compile results to a registry, and writes, finds and reads the indexes of those packs.

#include "cache/compile_index.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/entry_manifest.hpp"
#include "cache/storage.hpp"
#include "image/manifest.hpp"
#include "registry/errors.hpp"

namespace slipway::cache {
namespace {

constexpr std::string_view kCompileIndexFormat = "slipway compile index 1";
constexpr std::string_view kCompileIndexMediaType = "application/vnd.slipway.cache.compile-index.v1";
constexpr std::string_view kCompileHeadsMediaType = "application/vnd.slipway.cache.compile-heads.v1";
constexpr std::string_view kCompileBodiesMediaType = "application/vnd.slipway.cache.compile-bodies.v1";

constexpr size_t kSeriesIdBytes = 6;
constexpr size_t kPackSaltBytes = 8;

// With the index, a manifest then has 189 layers, and about 35 kB. GitLab's registry accepts 200 references.
constexpr size_t kMostPacksInIndex = 94;
// A result takes about 70 bytes of an index. A higher limit lets readers download fewer indexes, but a build
// uploads its whole index again after each pack.
constexpr size_t kMostResultsInIndex = 5000;
// Bounds the memory that reading a damaged index can take.
constexpr uint64_t kLargestCompileIndex = 16 * kMiB;
// More downloads at once hide more of a registry's latency, but are more likely to meet its rate limit.
constexpr unsigned kParallelIndexDownloads = 8;

image::Descriptor upload_bytes(const CacheRepository& cache, std::string_view media_type, std::string bytes) {
  image::Descriptor blob = describe_bytes(media_type, bytes);
  image::SingleBlobSource source(std::move(bytes));
  cache.repository().put_blob(blob, source);
  return blob;
}

std::string encode_compile_index(const CompilePacks& packs) {
  Encoder out;
  out.text(kCompileIndexFormat);
  for (const CompilePack& pack : packs) {
    out.digest(pack.heads.digest).number(pack.heads.size);
    out.digest(pack.bodies.digest).number(pack.bodies.size);
    out.number(pack.written).number(pack.results.size());
    for (const PackedCompile& result : pack.results) {
      out.digest(result.id.key).digest(result.id.record).number(result.head_size).number(result.body_size);
    }
  }
  return out.bytes();
}

// Throws ErrorKind::DamagedData.
CompilePacks decode_compile_index(std::string_view bytes) {
  Decoder in(bytes);
  if (in.text() != kCompileIndexFormat)
    throw Error(Fault::Input, "not an index").kind(ErrorKind::DamagedData);
  const auto read_blob = [&](std::string_view media_type) {
    return image::Descriptor{
        .media_type = std::string(media_type), .digest = in.digest(), .size = in.number()};
  };

  CompilePacks packs;
  while (!in.is_done()) {
    CompilePack& pack = packs.emplace_back();
    pack.heads = read_blob(kCompileHeadsMediaType);
    pack.bodies = read_blob(kCompileBodiesMediaType);
    pack.written = static_cast<int64_t>(in.number());
    for (uint64_t remaining = in.number(); remaining > 0; --remaining) {
      const store::CompileId id{.key = in.digest(), .record = in.digest()};
      pack.results.push_back({.id = id, .head_size = in.number(), .body_size = in.number()});
    }
  }
  return packs;
}

std::optional<CompilePacks> read_compile_index(const CacheRepository& cache, const Digest& digest) {
  try {
    const image::Descriptor blob{.media_type = std::string(kCompileIndexMediaType), .digest = digest};
    const std::string bytes = cache.repository().open(blob)->read_all(kLargestCompileIndex, "an index");
    if (Digest::of(bytes) != digest) return std::nullopt;
    return decode_compile_index(bytes);
  } catch (const Error& error) {
    if (!shows_damage(error) && error.kind() != ErrorKind::DamagedData) throw;
    return std::nullopt;
  }
}

std::optional<CompileIndexTag> parse_compile_index_tag(const std::string& prefix, const std::string& tag) {
  if (!tag.starts_with(prefix)) return std::nullopt;
  const std::vector<std::string> fields = split(tag.substr(prefix.size()), '-');
  if (fields.size() != 3 || fields[0].size() != 2 * kSeriesIdBytes) return std::nullopt;

  const std::optional<size_t> pack_count = parse_number<size_t>(fields[1]);
  const std::optional<Digest> index = Digest::try_parse("sha256:" + fields[2]);
  if (!pack_count || !index) return std::nullopt;
  return CompileIndexTag{.tag = tag, .series = fields[0], .pack_count = *pack_count, .index = *index};
}

}  // namespace

CompilePack upload_compile_pack(const CacheRepository& cache, std::vector<PackedCompile> results,
                                std::string heads, std::string bodies) {
  heads += random_hex(kPackSaltBytes);
  bodies += random_hex(kPackSaltBytes);
  return {.heads = upload_bytes(cache, kCompileHeadsMediaType, std::move(heads)),
          .bodies = upload_bytes(cache, kCompileBodiesMediaType, std::move(bodies)),
          .written = now(),
          .results = std::move(results)};
}

CompileIndexTags CompileIndexTags::among(const CacheRepository& cache, const std::vector<std::string>& tags) {
  CompileIndexTags sorted;
  std::map<std::string, CompileIndexTag> current_by_series;
  for (const std::string& tag : tags) {
    std::optional<CompileIndexTag> parsed = parse_compile_index_tag(cache.compile_index_prefix(), tag);
    if (!parsed) continue;
    const auto [entry, is_new_series] = current_by_series.emplace(parsed->series, *parsed);
    if (is_new_series) continue;
    if (parsed->pack_count > entry->second.pack_count) std::swap(*parsed, entry->second);
    sorted.outdated.push_back(std::move(*parsed));
  }
  for (auto& [series, tag] : current_by_series) sorted.current.push_back(std::move(tag));
  return sorted;
}

std::vector<std::optional<CompilePacks>> read_compile_indexes(const CacheRepository& cache,
                                                              const std::vector<CompileIndexTag>& tags) {
  std::vector<std::optional<CompilePacks>> indexes(tags.size());
  const auto read_nth = [&](size_t i) { indexes[i] = read_compile_index(cache, tags[i].index); };
  parallel_for(tags.size(), read_nth, kParallelIndexDownloads);
  return indexes;
}

bool is_compile_index_full(const CompilePacks& packs, const CompilePack& next) {
  if (packs.empty()) return false;
  size_t result_count = next.results.size();
  for (const CompilePack& pack : packs) result_count += pack.results.size();
  return packs.size() >= kMostPacksInIndex || result_count > kMostResultsInIndex;
}

std::string new_compile_series() { return random_hex(kSeriesIdBytes); }

void write_compile_index(const CacheRepository& cache, const std::string& series, const CompilePacks& packs) {
  const image::Descriptor index = upload_bytes(cache, kCompileIndexMediaType, encode_compile_index(packs));
  const std::string tag =
      fmt::format("{}{}-{}-{}", cache.compile_index_prefix(), series, packs.size(), index.digest.hex());

  // The annotation keeps two manifests from having one digest, which would let a deletion remove both.
  image::Document manifest{.media_type = std::string(image::kOciManifest),
                           .parts = {index},
                           .config = upload_bytes(cache, kConfigMediaType, kConfigJson),
                           .annotations = {{image::kTagAnnotation, tag}}};
  for (const CompilePack& pack : packs) {
    manifest.parts.push_back(pack.heads);
    manifest.parts.push_back(pack.bodies);
  }

  try {
    cache.upload_manifest(tag, manifest.to_json());
  } catch (const registry::ResponseError& error) {
    if (error.status() == registry::kUnauthorized || error.status() == registry::kTooManyRequests) throw;
    throw EntryRefused(EntryRefused::Reason::Manifest, error);
  }
}

}  // namespace slipway::cache

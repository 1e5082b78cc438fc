#include "exporter/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::exporter {
namespace {

using image::Compression;

template <class Value>
Value choose(const std::string& what, const std::string& word, const std::map<std::string, Value>& choices) {
  if (const auto found = choices.find(word); found != choices.end()) return found->second;
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  throw Error(Fault::Input, fmt::format("the {} {} is not supported", what, quote(word)))
      .remedy(suggest(word, words, "choose one of " + join(words, ", ")));
}

image::Codec read_codec(FlagFields& fields) {
  const std::string name = fields.take("compression").value_or("gzip");
  image::Codec codec{choose<Compression>(
      "compression", name,
      {{"gzip", Compression::Gzip}, {"zstd", Compression::Zstd}, {"uncompressed", Compression::None}})};
  const std::optional<std::string> level = fields.take("compression-level");
  if (!level) return codec;
  const int highest = codec.compression == Compression::Gzip ? 9 : 22;
  codec.level = parse_number<int>(*level);
  if (!codec.level || *codec.level < 0 || *codec.level > highest) {
    throw Error(Fault::Input, fmt::format("compression-level must be from 0 to {} for {}, not {}", highest,
                                          name, quote(*level)));
  }
  // To zstd itself, 0 means its default; to buildx, the fastest.
  if (codec.compression == Compression::Zstd) codec.level = std::max(*codec.level, 1);
  return codec;
}

void read_image_fields(FlagFields& fields, Output& output) {
  for (const std::string& name : split(fields.take("name").value_or(""), ',')) {
    output.names.push_back(image::parse_tag(name));
  }
  fields.take_all("annotation.", output.annotations);
  fields.take_all("annotation-manifest.", output.annotations);
  Encoding& encoding = output.encoding;
  encoding.codec = read_codec(fields);
  encoding.force_compression = fields.take_bool("force-compression").value_or(false);
  if (fields.take_bool("oci-mediatypes").value_or(true)) return;
  encoding.media_types = image::MediaTypes::Docker;
  const auto lacking = [](const std::string& what) {
    return Error(Fault::Input, "Docker's media types have no " + what)
        .remedy("leave out oci-mediatypes=false");
  };
  if (encoding.codec.compression == Compression::Zstd) throw lacking("zstd layers");
  if (!output.annotations.empty()) throw lacking("annotations");
}

void read_destination(FlagFields& fields, Output& output) {
  output.dest = fields.take("dest").value_or("");
  if (output.dest == "/dev/stdout") output.dest = "-";
  output.archive =
      output.is_image() ? fields.take_bool("tar").value_or(true) : output.type != OutputType::Local;
  if (output.type == OutputType::Squashfs && (output.dest.empty() || output.is_stdout()))
    throw Error(Fault::Input, "this output is a file that cannot be streamed").remedy("add dest=FILE");
  if (!output.archive) {
    if (!output.dest.empty() && !output.is_stdout()) return;
    throw Error(Fault::Input, "this output is a directory, and needs a path").remedy("add dest=DIR");
  }
  if (output.dest.empty() && output.type == OutputType::Docker) {
    output.type = OutputType::Image;
    output.archive = false;
  } else if (output.dest.empty()) {
    output.dest = "-";
  }
}

Output read_output(std::string_view csv) {
  if (split_csv(csv) == std::vector{std::string(csv)} && !csv.starts_with("type=") &&
      !csv.starts_with("dest=")) {
    if (csv.empty())
      throw Error(Fault::Input, "it is empty").remedy("give a directory, or type=TYPE,dest=PATH");
    return {.type = csv == "-" ? OutputType::Tar : OutputType::Local, .dest = csv, .archive = csv == "-"};
  }
  FlagFields fields(csv);
  const std::optional<std::string> type = fields.take("type");
  if (!type)
    throw Error(Fault::Input, "it has no type").remedy("add type=oci, docker, local, tar, squashfs or image");
  Output output{.type = choose<OutputType>("type", *type,
                                           {{"oci", OutputType::Oci},
                                            {"docker", OutputType::Docker},
                                            {"local", OutputType::Local},
                                            {"tar", OutputType::Tar},
                                            {"image", OutputType::Image},
                                            {"registry", OutputType::Image},
                                            {"squashfs", OutputType::Squashfs},
                                            {"cacheonly", OutputType::CacheOnly}})};
  if (output.type == OutputType::Image) {
    output.push = fields.take_bool("push").value_or(*type == "registry");
    output.by_digest = fields.take_bool("push-by-digest").value_or(false);
    output.insecure = fields.take_bool("registry.insecure").value_or(false);
    fields.take_bool("name-canonical");  // NAME@DIGEST always finds an image of the store
  }
  if (output.type != OutputType::CacheOnly) {
    if (output.type != OutputType::Image) read_destination(fields, output);
    if (output.is_image()) read_image_fields(fields, output);
    if (output.type == OutputType::Squashfs) output.encoding.codec = read_codec(fields);
    output.encoding.rewrite_timestamp = fields.take_bool("rewrite-timestamp").value_or(true);
  }
  fields.refuse_rest(*type);
  return output;
}

}  // namespace

Output parse_output(std::string_view csv) {
  try {
    return read_output(csv);
  } catch (Error& error) {
    error.prefix("--output " + quote(csv));
    throw;
  }
}

}  // namespace slipway::exporter

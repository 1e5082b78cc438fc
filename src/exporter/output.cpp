#include "exporter/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::exporter {
namespace {

using image::Compression;

// KEY=VALUE fields, each of which must be asked for.
class Fields {
 public:
  explicit Fields(const std::vector<std::string>& fields) {
    for (const std::string& field : fields) {
      const auto [key, value] = cut(field, '=');
      if (!value) {
        throw Error(Fault::Input, quote(field) + " is not KEY=VALUE")
            .remedy("put a field that holds a comma in double quotes, as in type=oci,\"name=a,b\"");
      }
      // What follows "annotation." is the user's own name, whose letter case counts.
      std::string name(trim(key));
      const size_t own = lower(name).starts_with("annotation") ? name.find('.') : std::string::npos;
      values_[name.replace(0, own, lower(name.substr(0, own)))] = *value;
    }
  }

  std::optional<std::string> take(const std::string& key) {
    known_.push_back(key);
    auto entry = values_.extract(key);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

  std::optional<bool> take_bool(const std::string& key) {
    const std::optional<std::string> text = take(key);
    if (!text) return std::nullopt;
    if (const std::optional<bool> value = text->empty() ? true : parse_bool(*text)) return value;
    throw Error(Fault::Input, fmt::format("{} must be true or false, not {}", key, quote(*text)));
  }

  // Adds each PREFIXNAME=VALUE to `taken`, by its NAME.
  void take_all(const std::string& prefix, std::map<std::string, std::string>& taken) {
    known_.push_back(prefix + "KEY");
    for (auto field = values_.upper_bound(prefix);
         field != values_.end() && field->first.starts_with(prefix);) {
      taken[field->first.substr(prefix.size())] = field->second;
      field = values_.erase(field);
    }
  }

  void refuse_rest(const std::string& type) const {
    if (values_.empty()) return;
    const std::string& key = values_.begin()->first;
    throw Error(Fault::Input, fmt::format("{} is not supported for type={}", quote(key), type))
        .remedy(suggest(key, known_, "its keys are " + join(known_, ", ")));
  }

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> known_;
};

template <class Value>
Value choose(const std::string& what, const std::string& word, const std::map<std::string, Value>& choices) {
  if (const auto found = choices.find(word); found != choices.end()) return found->second;
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  throw Error(Fault::Input, fmt::format("the {} {} is not supported", what, quote(word)))
      .remedy(suggest(word, words, "choose one of " + join(words, ", ")));
}

image::Codec read_codec(Fields& fields) {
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

void read_image_fields(Fields& fields, Output& output) {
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

void read_destination(Fields& fields, Output& output) {
  output.dest = fields.take("dest").value_or("");
  output.archive =
      output.is_image() ? fields.take_bool("tar").value_or(true) : output.type != OutputType::Local;
  if (output.type == OutputType::Squashfs && (output.dest.empty() || output.is_stdout()))
    throw Error(Fault::Input, "this output is a file that cannot be streamed").remedy("add dest=FILE");
  if (!output.archive) {
    if (!output.dest.empty() && !output.is_stdout()) return;
    throw Error(Fault::Input, "this output is a folder, and needs a path").remedy("add dest=FOLDER");
  }
  if (output.dest.empty() && output.type == OutputType::Docker) {
    output.type = OutputType::Image;
    output.archive = false;
  } else if (output.dest.empty() || output.dest == "/dev/stdout") {
    output.dest = "-";
  }
}

Output read_output(std::string_view csv) {
  const auto fields_given = split_csv(csv);
  if (!fields_given) throw Error(Fault::Input, "its double quotes do not match");
  const std::vector<std::string>& list = *fields_given;
  if (list.size() == 1 && list[0] == csv && !csv.starts_with("type=") && !csv.starts_with("dest=")) {
    if (csv.empty()) throw Error(Fault::Input, "it is empty").remedy("give a folder, or type=TYPE,dest=PATH");
    return {.type = csv == "-" ? OutputType::Tar : OutputType::Local, .dest = csv, .archive = csv == "-"};
  }
  Fields fields(list);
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

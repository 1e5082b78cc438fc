// Parses the --output flag, which says where a build's result goes and in which format. The flag's value is
// one row of CSV, whose fields are KEY=VALUE pairs:
//
//   type=oci,dest=image.tar,compression=zstd
//
// As a shorthand, a lone path means type=local, and a lone "-" means type=tar on standard output.
//
// The parser takes from FlagFields only the keys that apply to the output's type.
// Any key that is left over at the end is an error.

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

constexpr int kMaxGzipLevel = 9;
constexpr int kMaxZstdLevel = 22;

// Looks up the value of `key` among `choices`. An unknown value is an input error.
template <class Choice>
Choice parse_choice(const std::string& key, const std::string& value,
                    const std::map<std::string, Choice>& choices) {
  if (choices.contains(value)) return choices.at(value);

  std::vector<std::string> valid_values;
  for (const auto& [valid_value, choice] : choices) valid_values.push_back(valid_value);
  throw Error(Fault::Input, fmt::format("the {} {} is not supported", key, quote(value)))
      .remedy(suggest(value, valid_values, "choose one of " + join(valid_values, ", ")));
}

OutputType parse_output_type(const std::string& name) {
  const std::map<std::string, OutputType> types{
      {"cacheonly", OutputType::CacheOnly}, {"docker", OutputType::Docker}, {"image", OutputType::Image},
      {"local", OutputType::Local},         {"oci", OutputType::Oci},       {"registry", OutputType::Image},
      {"squashfs", OutputType::Squashfs},   {"tar", OutputType::Tar},
  };
  return parse_choice("type", name, types);
}

image::Codec parse_codec(FlagFields& fields) {
  const std::map<std::string, Compression> compressions{
      {"gzip", Compression::Gzip},
      {"uncompressed", Compression::None},
      {"zstd", Compression::Zstd},
  };
  const std::string name = fields.take("compression").value_or("gzip");
  const Compression compression = parse_choice("compression", name, compressions);

  const std::optional<std::string> level_text = fields.take("compression-level");
  if (!level_text) return {.compression = compression};

  const int max_level = compression == Compression::Gzip ? kMaxGzipLevel : kMaxZstdLevel;
  std::optional<int> level = parse_number<int>(*level_text);
  if (!level || *level < 0 || *level > max_level) {
    throw Error(Fault::Input, fmt::format("compression-level must be from 0 to {} for {}, not {}", max_level,
                                          name, quote(*level_text)));
  }

  // In buildx, level 0 is the fastest level. libzstd would read 0 as its default level.
  if (compression == Compression::Zstd) level = std::max(*level, 1);
  return {.compression = compression, .level = level};
}

Error unsupported_by_docker_media_types(const std::string& feature) {
  return Error(Fault::Input, "Docker's media types have no " + feature)
      .remedy("leave out oci-mediatypes=false");
}

// Parses the keys that all image outputs share.
void parse_image_fields(FlagFields& fields, Output& output) {
  const std::string names = fields.take("name").value_or("");
  for (const std::string& name : split(names, ',')) output.names.push_back(image::parse_tag(name));

  output.annotations = take_annotation_fields(fields);
  output.oci_artifact = fields.take_bool("oci-artifact").value_or(false);
  // This key of buildx is accepted and ignored, because an image is unpacked when a command needs its files.
  fields.take_bool("unpack");

  Encoding& encoding = output.encoding;
  encoding.codec = parse_codec(fields);
  encoding.force_compression = fields.take_bool("force-compression").value_or(false);

  const bool uses_oci_media_types = fields.take_bool("oci-mediatypes").value_or(true);
  if (!uses_oci_media_types) {
    encoding.media_types = image::MediaTypes::Docker;
    if (encoding.codec.compression == Compression::Zstd) {
      throw unsupported_by_docker_media_types("zstd layers");
    }
    if (!output.annotations.empty()) throw unsupported_by_docker_media_types("annotations");
  }
}

// Parses the keys of type=image and type=registry. The two types differ only in the default of `push`.
void parse_push_fields(FlagFields& fields, const std::string& type_name, Output& output) {
  output.push = fields.take_bool("push").value_or(type_name == "registry");
  output.by_digest = fields.take_bool("push-by-digest").value_or(false);
  output.insecure = fields.take_bool("registry.insecure").value_or(false);

  // This key of buildx is accepted and ignored, because NAME@DIGEST always finds an image in the store,
  // Slipway's local directory of images.
  fields.take_bool("name-canonical");
}

void parse_destination(FlagFields& fields, Output& output) {
  output.dest = fields.take("dest").value_or("");
  if (output.dest == "/dev/stdout") output.dest = kStdoutDest;

  if (output.is_layout()) {
    output.archive = fields.take_bool("tar").value_or(true);
  } else {
    output.archive = output.type != OutputType::Local;
  }

  const bool has_path = !output.dest.empty() && !output.is_stdout();
  if (output.type == OutputType::Squashfs && !has_path) {
    throw Error(Fault::Input, "this output is a file that cannot be streamed").remedy("add dest=FILE");
  }
  if (!output.archive && !has_path) {
    throw Error(Fault::Input, "this output is a directory, and needs a path").remedy("add dest=DIR");
  }
}

// Without a dest, an archive goes to standard output.
// The exception is type=docker, which buildx would load into the Docker daemon. Slipway puts the image
// into its store instead.
void apply_default_destination(Output& output) {
  if (!output.dest.empty()) return;

  if (output.type == OutputType::Docker) {
    output.type = OutputType::Image;
    output.archive = false;
  } else {
    output.dest = kStdoutDest;
  }
}

// Parses all keys that apply to the output's type.
void parse_type_specific_fields(FlagFields& fields, const std::string& type_name, Output& output) {
  if (output.type == OutputType::CacheOnly) return;

  if (output.type == OutputType::Image) {
    parse_push_fields(fields, type_name, output);
  } else {
    parse_destination(fields, output);
    apply_default_destination(output);
  }

  if (output.is_image()) parse_image_fields(fields, output);
  if (output.type == OutputType::Squashfs) output.encoding.codec = parse_codec(fields);
  output.encoding.rewrite_timestamp = fields.take_bool("rewrite-timestamp").value_or(true);
}

Output parse_key_value_form(std::string_view flag_value) {
  FlagFields fields(flag_value);
  const std::optional<std::string> type_name = fields.take("type");
  if (!type_name) {
    throw Error(Fault::Input, "the output has no type")
        .remedy("add type=oci, docker, local, tar, squashfs or image");
  }

  Output output{.type = parse_output_type(*type_name)};
  parse_type_specific_fields(fields, *type_name, output);
  fields.reject_unknown_keys(*type_name);
  return output;
}

// A shorthand is a single unquoted CSV field. It may contain "=", unless it starts like the key-value form.
bool is_shorthand(std::string_view flag_value) {
  const std::vector<std::string> single_field{std::string(flag_value)};
  if (split_csv(flag_value) != single_field) return false;
  return !flag_value.starts_with("type=") && !flag_value.starts_with("dest=");
}

Output parse_shorthand(std::string_view path) {
  if (path.empty()) {
    throw Error(Fault::Input, "the value is empty").remedy("give a directory, or type=TYPE,dest=PATH");
  }
  if (path == kStdoutDest) return {.type = OutputType::Tar, .dest = path, .archive = true};
  return {.type = OutputType::Local, .dest = path};
}

}  // namespace

Output parse_output(std::string_view flag_value) {
  try {
    if (is_shorthand(flag_value)) return parse_shorthand(flag_value);
    return parse_key_value_form(flag_value);
  } catch (Error& error) {
    error.prefix("--output " + quote(flag_value));
    throw;
  }
}

void add_annotations(Output& output, const std::vector<Annotation>& annotations) {
  if (!annotations.empty() && output.encoding.media_types == image::MediaTypes::Docker) {
    throw unsupported_by_docker_media_types("annotations");
  }
  output.annotations.insert(output.annotations.begin(), annotations.begin(), annotations.end());
}

}  // namespace slipway::exporter

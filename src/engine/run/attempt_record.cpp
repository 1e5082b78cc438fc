// Encodes and decodes the record of an "attempt": one execution of a RUN's command (see attempt.hpp).
//
// The record's fields have no tags, so their order is the format. New fields go at the end, where an older
// release ignores them, and a record of an older release simply ends early.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/run/attempt.hpp"

namespace slipway::engine {
namespace {

constexpr std::string_view kAttemptFormat = "slipway attempt 1";

void encode_texts(Encoder& out, const auto& texts) {
  out.number(texts.size());
  for (const std::string& text : texts) out.text(text);
}

template <class Texts>
Texts decode_texts(Decoder& in) {
  Texts texts;
  for (uint64_t left = in.number(); left > 0; --left) texts.insert(texts.end(), std::string(in.text()));
  return texts;
}

void encode_surroundings(Encoder& out, const StepSurroundings& surroundings) {
  out.digest(surroundings.signature).text(surroundings.base).text(surroundings.previous_title);
  encode_texts(out, surroundings.stage_names);
}

StepSurroundings decode_surroundings(Decoder& in) {
  StepSurroundings surroundings;
  surroundings.signature = in.digest();
  surroundings.base = in.text();
  surroundings.previous_title = in.text();
  surroundings.stage_names = decode_texts<std::set<std::string>>(in);
  return surroundings;
}

void encode_identity(Encoder& out, const StepIdentity& identity) {
  out.digest(identity.key).digest(identity.build_arguments);
  encode_texts(out, identity.variables);
}

StepIdentity decode_identity(Decoder& in) {
  StepIdentity identity{.key = in.digest()};
  identity.build_arguments = in.digest();
  identity.variables = decode_texts<std::vector<std::string>>(in);
  return identity;
}

// The fields that Slipway 0.1.0 had.
void encode_position(Encoder& out, const StepPlace& place) {
  out.text(place.project).text(place.stage).number(place.number).number(place.step_count).text(place.title);
}

StepPlace decode_position(Decoder& in) {
  return {.project = std::string(in.text()),
          .stage = std::string(in.text()),
          .number = in.number(),
          .step_count = in.number(),
          .title = std::string(in.text())};
}

}  // namespace

void encode_step(Encoder& out, const StepPlace& place, const StepIdentity& identity) {
  encode_position(out, place);
  out.text(place.id);
  encode_identity(out, identity);
  encode_surroundings(out, place.surroundings.value());
}

void decode_step(Decoder& in, StepPlace& place, StepIdentity& identity) {
  place = decode_position(in);
  place.id = in.text();
  identity = decode_identity(in);
  place.surroundings = decode_surroundings(in);
}

std::string Attempt::encode_record() const {
  Encoder out;
  out.text(kAttemptFormat);
  encode_position(out, place_);
  out.boolean(is_resumed_);
  out.number(start_time_);
  out.text(boot_id_);
  out.text(encoded_mount_points_);
  spec_.encode(out);
  out.text(place_.id);

  encode_identity(out, identity_.value());
  encode_surroundings(out, place_.surroundings.value());
  if (!spec_.process.limits.empty()) spec_.process.limits.encode(out);
  return out.bytes();
}

void Attempt::decode_record(std::string_view record) {
  Decoder in(record);
  const std::string_view format = in.text();
  if (format != kAttemptFormat) {
    throw Error(Fault::Host,
                "the record in " + directory_.string() + " has the unknown format " + quote(format))
        .remedy("use the release of Slipway that ran the step")
        .kind(ErrorKind::NewerFormat);
  }
  place_ = decode_position(in);
  is_resumed_ = in.boolean();
  start_time_ = static_cast<int64_t>(in.number());
  boot_id_ = in.text();
  encoded_mount_points_ = in.text();
  spec_ = RunSpec::decode(in);

  // A record of Slipway 0.1.0 ends here. That release identified a step by its title.
  place_.id = place_.title;
  if (!in.is_done()) place_.id = in.text();
  if (in.is_done()) return;

  identity_ = decode_identity(in);
  place_.surroundings = decode_surroundings(in);
  if (!in.is_done()) spec_.process.limits = ProcessLimits::decode(in);
}

}  // namespace slipway::engine

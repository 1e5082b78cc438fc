// Encodes and decodes the record of a compile, as a sequence of counted lists.

#include "compiles/record.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/units.hpp"

namespace slipway::compiles {
namespace {

// Returns nullopt for a kind that no release has written.
std::optional<Record> read_record(Decoder& in) {
  Record record;
  for (uint64_t left = in.number(); left > 0; --left) {
    const uint64_t kind = in.number();
    const std::string_view text = in.text();
    if (kind > static_cast<uint64_t>(RandomName::Kind::UnitId) || text.empty()) return std::nullopt;
    record.names.push_back({.kind = static_cast<RandomName::Kind>(kind), .text = std::string(text)});
  }
  for (uint64_t left = in.number(); left > 0; --left) {
    const uint64_t kind = in.number();
    if (kind > static_cast<uint64_t>(Input::Kind::Twins)) return std::nullopt;
    record.inputs.push_back(
        {.input = {.kind = static_cast<Input::Kind>(kind), .name = std::string(in.text())},
         .value = std::string(in.text())});
  }
  for (uint64_t left = in.number(); left > 0; --left) {
    record.outputs.push_back({.path = std::string(in.text()), .is_executable = in.boolean()});
  }
  for (uint64_t left = in.number(); left > 0; --left) {
    record.messages.push_back({.descriptor = static_cast<int>(in.number()), .text = std::string(in.text())});
  }
  record.seconds = static_cast<double>(in.number()) / kMillisecondsPerSecond;
  return record;
}

}  // namespace

std::string Record::encode() const {
  Encoder out;
  out.number(names.size());
  for (const RandomName& name : names) out.number(static_cast<uint64_t>(name.kind)).text(name.text);
  out.number(inputs.size());
  for (const auto& [input, value] : inputs)
    out.number(static_cast<uint64_t>(input.kind)).text(input.name).text(value);
  out.number(outputs.size());
  for (const Output& output : outputs) out.text(output.path).boolean(output.is_executable);
  out.number(messages.size());
  for (const Message& message : messages) out.number(message.descriptor).text(message.text);
  out.number(static_cast<uint64_t>(seconds * kMillisecondsPerSecond));
  return out.bytes();
}

std::optional<Record> Record::decode(std::string_view bytes) {
  try {
    Decoder in(bytes);
    return read_record(in);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::DamagedData) throw;
    return std::nullopt;
  }
}

}  // namespace slipway::compiles

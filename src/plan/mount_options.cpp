// Validates the options of one RUN --mount flag, expands their variables, and converts them to typed values.

#include "plan/mount_options.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::plan {
namespace {

// Maps every accepted spelling of an option to its canonical name.
const std::map<std::string, std::string>& canonical_names() {
  static const std::map<std::string, std::string> kNames{
      {"type", "type"},
      {"from", "from"},
      {"source", "source"},
      {"src", "source"},
      {"target", "target"},
      {"dst", "target"},
      {"destination", "target"},
      {"ro", "ro"},
      {"readonly", "ro"},
      {"rw", "rw"},
      {"readwrite", "rw"},
      {"required", "required"},
      {"size", "size"},
      {"id", "id"},
      {"sharing", "sharing"},
      {"mode", "mode"},
      {"uid", "uid"},
      {"gid", "gid"},
      {"env", "env"},
  };
  return kNames;
}

Error unknown_option_error(const std::string& key, const InstructionContext& context) {
  std::vector<std::string> spellings;
  for (const auto& [spelling, canonical_name] : canonical_names()) spellings.push_back(spelling);

  const std::string usage =
      "write key=value pairs, joined by commas with no blanks: " + join(spellings, ", ");
  const std::string word = key.empty() ? "--mount" : key;
  return context.error("a mount has no option " + quote(key), word).remedy(suggest(key, spellings, usage));
}

}  // namespace

void validate_mount_field(const dockerfile::MountField& field, const InstructionContext& context) {
  if (!canonical_names().contains(field.key)) throw unknown_option_error(field.key, context);

  const std::string& key = canonical_names().at(field.key);
  const bool is_boolean = key == "ro" || key == "rw" || key == "required";
  if (!field.value && !is_boolean) {
    throw context.error("the mount option " + field.key + " needs a value", field.key)
        .remedy("write " + field.key + "=VALUE");
  }
}

MountOptions::MountOptions(const dockerfile::MountFields& fields, const InstructionContext& context)
    : context_(context) {
  for (const dockerfile::MountField& field : fields) {
    const std::string& key = canonical_names().at(field.key);
    std::string value = field.value.value_or("true");
    // The dependencies between stages were found from the unexpanded "from", so that value must not change.
    if (key != "from") value = context.scope.expand_word(value);
    values_[key] = std::move(value);

    // Of "ro" and "rw", the later option wins.
    if (key == "ro") values_.erase("rw");
    if (key == "rw") values_.erase("ro");
  }
  type_ = choice("type", {"bind", "cache", "tmpfs", "secret", "ssh"});
}

std::string MountOptions::text(const std::string& key) const { return has(key) ? values_.at(key) : ""; }

std::string MountOptions::choice(const std::string& key, const std::vector<std::string>& choices) const {
  if (!has(key)) return choices.front();
  std::string value = lower(text(key));
  if (std::ranges::count(choices, value) == 0) {
    throw invalid_value(key).remedy(suggest(value, choices, "use one of " + join(choices, ", ")));
  }
  return value;
}

bool MountOptions::boolean(const std::string& key) const {
  if (!has(key)) return false;
  const std::optional<bool> value = parse_bool(text(key));
  if (!value.has_value()) throw invalid_value(key).remedy("use true or false");
  return *value;
}

std::optional<uint32_t> MountOptions::numeric_id(const std::string& key) const {
  if (!has(key)) return std::nullopt;
  const std::optional<uint32_t> id = parse_number<uint32_t>(text(key));
  if (!id) throw invalid_value(key).remedy("give a number; names are not looked up here");
  return id;
}

std::optional<uint16_t> MountOptions::mode() const {
  constexpr uint16_t kMaxMode = 07777;
  if (!has("mode")) return std::nullopt;
  const std::optional<uint16_t> bits = parse_number<uint16_t>(text("mode"), 8);
  if (!bits || *bits > kMaxMode) throw invalid_value("mode").remedy("give an octal number, such as 0755");
  return bits;
}

uint64_t MountOptions::size() const {
  if (!has("size")) return 0;

  // Docker reads "64mb" as 64 MiB. parse_size() reads "mb" in powers of 1000, but "m" in powers of 1024.
  std::string value = lower(text("size"));
  if (value.ends_with('b') && !value.ends_with("ib")) value.pop_back();

  const std::optional<uint64_t> bytes = parse_size(value);
  if (!bytes) throw invalid_value("size").remedy("give a size, such as 512m or 2g");
  return *bytes;
}

bool MountOptions::is_writable() const {
  if (has("ro")) return !boolean("ro");
  if (has("rw")) return boolean("rw");
  return type_ != "bind";
}

void MountOptions::reject(const std::vector<std::string>& keys) const {
  for (const std::string& key : keys) {
    if (!has(key)) continue;
    throw error("a mount of type " + type_ + " takes no " + key, key)
        .remedy("remove the option, or change the type");
  }
}

Error MountOptions::error(std::string cause, const std::string& key) const {
  std::string word = key + '=';
  if (context_.written.text.find(word) == std::string::npos) word = "--mount";
  return context_.error(std::move(cause), word);
}

Error MountOptions::invalid_value(const std::string& key) const {
  return error("the " + key + " of a mount cannot be " + quote(text(key)), key);
}

}  // namespace slipway::plan

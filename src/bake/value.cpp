// Reads the text of a bake file, and checks the types of the values in the file.

#include "bake/value.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace slipway::bake {
namespace {

// Far more than any generated bake file has.
constexpr size_t kMaxSourceFileSize = 16 * kMiB;

Error wrong_value_type(const Value& value, const std::string& expected) {
  const std::string subject = value.key.empty() ? "this value" : quote(value.key);
  return value.error(subject + " must be " + expected);
}

}  // namespace

std::shared_ptr<const SourceFile> read_source_file(const std::string& path) {
  const bool is_standard_input = path == "-";
  if (!is_standard_input && (!fs::exists(path) || fs::is_directory(path))) {
    throw Error(Fault::Input, "there is no file " + quote(path))
        .remedy("check the path, which starts at the current directory");
  }

  const std::string name = is_standard_input ? "<stdin>" : path;
  FileReader reader(is_standard_input ? Fd::duplicate(0, "standard input") : Fd::open(path, O_RDONLY));
  const std::string bytes = reader.read_all(kMaxSourceFileSize, name);
  return std::make_shared<SourceFile>(SourceFile{.name = name, .text = decode_text(bytes, name)});
}

SourceLocation Position::place() const {
  if (!file) return {};

  const std::string_view text = file->text;
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;  // 0 if there is no newline
  const size_t line_end = text.find('\n', line_start);
  return {.file = file->name,
          .line = static_cast<int>(std::ranges::count(before, '\n')) + 1,
          .text = std::string(text.substr(line_start, line_end - line_start))};
}

const std::string& Value::text() const {
  if (is_null() || is_list() || is_map()) {
    throw wrong_value_type(*this, "text here").remedy("write a string in double quotes");
  }
  return scalar;
}

bool Value::boolean() const {
  const std::optional<bool> value = parse_bool(scalar);
  if (!value) throw wrong_value_type(*this, "a boolean").remedy("write true or false");
  return *value;
}

const std::vector<Value>& Value::items() const {
  if (!is_list() && !is_null()) throw wrong_value_type(*this, "a list").remedy("write [\"ITEM\", ...]");
  return children;
}

const std::vector<Value>& Value::members() const {
  if (!is_map() && !is_null()) throw wrong_value_type(*this, "a map").remedy("write {\"KEY\": VALUE, ...}");
  return children;
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> all;
  for (const Value& item : items()) all.push_back(item.text());
  return all;
}

const Value* Value::find(std::string_view member_key) const {
  const Value* found = nullptr;
  for (const Value& child : members()) {
    if (child.key == member_key) found = &child;
  }
  if (found && found->is_null()) return nullptr;
  return found;
}

Value* Value::member(std::string_view member_key) {
  if (!is_map()) return nullptr;

  Value* found = nullptr;
  for (Value& child : children) {
    if (child.key == member_key) found = &child;
  }
  return found;
}

void Value::set(Value new_member) {
  if (Value* existing = member(new_member.key)) {
    *existing = std::move(new_member);
    return;
  }
  type = Type::Map;
  children.push_back(std::move(new_member));
}

Value Value::with_text(std::string text) const {
  return {.type = Type::String, .key = key, .scalar = std::move(text), .position = position};
}

Error Value::error(std::string cause) const {
  return Error(Fault::Input, std::move(cause)).at(position.place());
}

}  // namespace slipway::bake

// Reads and validates the TOML key `files`, which lists the files to add to an image. The short form is a
// table of "SOURCE" = "/PATH". The long form is a list of tables, which can also give a text or a URL as the
// content, a mode and an owner.

#include "stack/read/read_image_files.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// Accepts "755", 755 and TOML's octal number 0o755.
std::string read_file_mode(const TomlValue& value) {
  constexpr int kOctal = 8;
  constexpr uint16_t kLargestMode = 07777;

  std::string digits = replace_all(value.word(), "0o", "");
  const std::optional<uint16_t> mode = parse_number<uint16_t>(digits, kOctal);
  if (!mode || *mode > kLargestMode) {
    throw value.error(quote(value.word()) + " is not a file mode")
        .remedy("write octal digits, such as \"755\"");
  }
  return digits;
}

// Reads one of the keys from, url and text.
void read_file_content(const TomlValue& value, ImageFile& file) {
  if (value.key() == "from") {
    file.kind = ImageFile::Kind::Local;
    file.from = read_word(value);
  } else if (value.key() == "url") {
    file.kind = ImageFile::Kind::Url;
    file.from = read_url(value);
  } else {
    file.kind = ImageFile::Kind::Text;
    file.from = read_script(value);
  }
}

ImageFile read_long_form_file(const TomlValue& table) {
  table.allow({"to", "from", "text", "url", "mode", "owner"});

  ImageFile file{.place = table.place()};
  int content_key_count = 0;
  for (const TomlValue& value : table.members()) {
    if (value.key() == "to") {
      file.to = read_absolute_path(value);
    } else if (value.key() == "owner") {
      file.owner = read_user_and_group(value);
    } else if (value.key() == "mode") {
      file.mode = read_file_mode(value);
    } else {
      read_file_content(value, file);
      ++content_key_count;
    }
  }

  // A path or a URL brings its own file name, so it can be copied into a directory. A text cannot.
  const bool text_lacks_file_name = file.kind == ImageFile::Kind::Text && file.to.ends_with('/');
  if (content_key_count != 1 || file.to.empty() || text_lacks_file_name) {
    throw table.error("a file needs its path in the key `to`, and exactly one of `from`, `text` and `url`")
        .remedy(R"(write { from = "FILE", to = "/PATH" })");
  }
  return file;
}

ImageFile read_short_form_file(const TomlValue& member) {
  // The member is a table if the user left out the quotes, because TOML splits a bare key at its dots.
  const std::string& source = member.key();
  const bool has_control_characters = printable(source) != source;
  if (source.empty() || has_control_characters || member.is_table()) {
    throw member.key_error("this key is not the path of a file")
        .remedy(R"(write "SOURCE" = "/PATH", both in quotes)");
  }
  return {.from = source, .to = read_absolute_path(member), .place = member.place()};
}

}  // namespace

void read_image_files(const TomlValue& value, std::vector<ImageFile>& files) {
  if (value.is_list()) {
    for (const TomlValue& item : value.items()) files.push_back(read_long_form_file(item));
  } else {
    for (const TomlValue& member : value.members()) files.push_back(read_short_form_file(member));
  }
}

std::string read_user_and_group(const TomlValue& value) {
  constexpr std::string_view kAllowedCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_.:";
  std::string text = read_word(value);
  if (lower(text).find_first_not_of(kAllowedCharacters) != std::string::npos) {
    throw value.error(quote(text) + " is not a user").remedy("write USER or USER:GROUP, by name or number");
  }
  return text;
}

}  // namespace slipway::stack

// Builds a tree of values from the events of nlohmann's SAX parser.
// The parser reports no positions, so the position of a value is taken from the stream that the parser reads.

#include "bake/json/json_syntax.hpp"

#include <nlohmann/json.hpp>

#include <sstream>

#include "base/json.hpp"

namespace slipway::bake {
namespace {

class JsonTreeBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit JsonTreeBuilder(const std::shared_ptr<const SourceFile>& file) : file_(file), input_(file->text) {}

  Value build() {
    Json::sax_parse(input_, this);
    return std::move(root_);
  }

  bool null() override { return add_scalar(Value::Type::Null, ""); }
  bool boolean(bool value) override { return add_scalar(Value::Type::Boolean, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return add_number(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return add_number(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& spelling) override { return add_number(spelling); }
  bool string(std::string& text) override { return add_scalar(Value::Type::String, text); }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }  // text has no such values

  bool start_object(size_t /*size*/) override { return open(Value::Type::Map); }
  bool start_array(size_t /*size*/) override { return open(Value::Type::List); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& text) override {
    key_ = text;
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const Json::exception& error) override {
    // The library writes "[ID] parse error at POSITION: CONTEXT - CAUSE; last read: TEXT".
    std::string cause = error.what();
    const size_t dash = cause.find(" - ");
    if (dash != std::string::npos) cause.erase(0, dash + 3);
    cause = cause.substr(0, cause.find("; last read"));

    throw Error(Fault::Input, "this is not valid JSON: " + cause)
        .at(position().place())
        .remedy("check the quotes and commas; JSON allows no comment, and no comma after the last item");
  }

 private:
  // The last character that the parser has read.
  Position position() {
    const auto bytes_read = static_cast<size_t>(input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    return {.file = file_, .offset = std::max<size_t>(bytes_read, 1) - 1};
  }

  Value start_value(Value::Type type) {
    const bool is_list_item = !open_values_.empty() && open_values_.back().is_list();
    return {.type = type, .key = is_list_item ? open_values_.back().key : key_, .position = position()};
  }

  bool add(Value value) {
    if (open_values_.empty()) {
      root_ = std::move(value);
    } else {
      open_values_.back().children.push_back(std::move(value));
    }
    return true;
  }

  bool add_scalar(Value::Type type, const std::string& text) {
    Value value = start_value(type);
    value.scalar = text;
    return add(std::move(value));
  }

  bool add_number(const std::string& spelling) { return add_scalar(Value::Type::Number, spelling); }

  bool open(Value::Type type) {
    Value value = start_value(type);
    if (open_values_.size() >= kMaxNesting) {
      throw value.error("the values are nested too deeply").remedy("check that this file is a bake file");
    }
    open_values_.push_back(std::move(value));
    return true;
  }

  bool close() {
    Value value = std::move(open_values_.back());
    open_values_.pop_back();
    return add(std::move(value));
  }

  std::shared_ptr<const SourceFile> file_;
  std::istringstream input_;
  std::vector<Value> open_values_;  // the lists and maps that have started but not ended, outermost first
  std::string key_;
  Value root_;
};

}  // namespace

Value parse_json_file(const std::shared_ptr<const SourceFile>& file) { return JsonTreeBuilder(file).build(); }

}  // namespace slipway::bake

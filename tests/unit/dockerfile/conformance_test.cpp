// Runs the parser and the expander on BuildKit's own test data.
// The data is not part of the repository, so these tests are skipped unless a copy lies beside the checkout.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "dockerfile/lines.hpp"
#include "dockerfile/reader.hpp"
#include "support.hpp"

namespace slipway::dockerfile {
namespace {

namespace fs = std::filesystem;

class Conformance : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(directory)) GTEST_SKIP() << directory << " is absent";
  }

  const fs::path directory = fs::path(SLIPWAY_SOURCE_DIR) / "../shared/conformance";
};

std::string read(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

std::string go_quote(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      result += {'\\', c};
    } else if (c >= '\a' && c <= '\r') {
      result += {'\\', std::string_view("abtnvfr")[c - '\a']};
    } else if (static_cast<unsigned char>(c) < ' ') {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result + '"';
}

// The notation in which BuildKit's "result" files describe a statement.
std::string dump(const Statement& statement) {
  std::string text = "(" + lower(statement.written.keyword);
  std::vector<std::string> flags;
  for (const std::string& flag : statement.flags) flags.push_back(go_quote(flag));
  if (!flags.empty()) text += " [" + join(flags, " ") + "]";
  for (const std::string& arg : statement.args) text += " " + go_quote(arg);
  for (const KeyValue& pair : statement.pairs) {
    text += fmt::format(" {} {} {}", go_quote(pair.key), go_quote(pair.value),
                        go_quote(pair.has_equals ? "=" : ""));
  }
  if (statement.trigger) text += " " + dump(*statement.trigger);
  return text + ")";
}

std::vector<Statement> statements_of(const fs::path& path) {
  const std::string text = decode_text(read(path), path);
  Dockerfile file{.file_name = path};
  StatementReader reader(text, file);
  std::vector<Statement> statements;
  while (auto statement = reader.next()) statements.push_back(std::move(*statement));
  return statements;
}

TEST_F(Conformance, FilesParseToTheirDumps) {
  int count = 0;
  for (const auto& entry : fs::directory_iterator(directory / "parser/testfiles")) {
    std::string text;
    for (const Statement& statement : statements_of(entry.path() / "Dockerfile")) {
      text += dump(statement) + "\n";
    }
    EXPECT_EQ(text, read(entry.path() / "result")) << entry.path();
    ++count;
  }
  EXPECT_EQ(count, 33);
}

TEST_F(Conformance, BadFilesAreRefused) {
  int count = 0;
  for (const auto& entry : fs::directory_iterator(directory / "parser/testfiles-negative")) {
    EXPECT_THROW(statements_of(entry.path() / "Dockerfile"), Error) << entry.path();
    ++count;
  }
  EXPECT_EQ(count, 4);
}

TEST_F(Conformance, StatementsKnowTheirLines) {
  std::string ranges;
  for (const Statement& statement : statements_of(directory / "parser/testfile-line/Dockerfile")) {
    ranges += fmt::format("{}-{} ", statement.written.place.line, statement.written.last_line);
  }
  EXPECT_EQ(ranges, "5-5 11-12 17-31 ");
}

// Each line of the data is "PLATFORM|input|expected". The platform A means all, and U means Unix.
TEST_F(Conformance, WordsExpand) {
  FakeVariables variables;
  variables.values = {{"PWD", "/home"}, {"SHELL", "bash"}, {"KOREAN", "한국어"}, {"NULL", ""}};
  int count = 0;
  for (const std::string& line : split(read(directory / "shell/envVarTest"), '\n')) {
    if (!line.starts_with("A|") && !line.starts_with("U|")) continue;
    const std::vector<std::string> row = split(line, '|');
    std::string result = "error";
    input_error_of([&] { result = variables.expander().expand_word(trim(row.at(1))); });
    EXPECT_EQ(result, trim(row.at(2))) << line;
    ++count;
  }
  EXPECT_EQ(count, 228);
}

// Each line of the data is either "ENV NAME=value" or "input|expected,words".
TEST_F(Conformance, WordsSplit) {
  FakeVariables variables;
  int count = 0;
  for (const std::string& line : split(read(directory / "shell/wordsTest"), '\n')) {
    if (line.starts_with("ENV ")) {
      const Cut variable = cut(line.substr(4), '=');
      variables.values[variable.before] = variable.after.value_or("");
    } else if (!line.empty() && !line.starts_with('#')) {
      const std::vector<std::string> row = split(line, '|');
      std::vector<std::string> words{"error"};
      input_error_of([&] { words = variables.expander().expand_words(trim(row.at(0))); });
      EXPECT_EQ(words, split(skip_blanks(row.at(1)), ',')) << line;
      ++count;
    }
  }
  EXPECT_EQ(count, 24);
}

}  // namespace
}  // namespace slipway::dockerfile

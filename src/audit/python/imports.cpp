// Finds what a Python file loads when it is run. The scanner reads the file block by block, and decides for
// each block whether the block surely runs. In doubt an import is optional, since only a required import can
// lead to an error.

#include "audit/python/imports.hpp"

#include <algorithm>
#include <map>

#include "audit/lines.hpp"
#include "audit/python/idioms.hpp"
#include "audit/python/statements.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Python itself allows no deeper nesting. The limit bounds the recursion.
constexpr size_t kMaxBlockDepth = 100;

// What a block surely does if the block runs.
struct Effects {
  std::string imports;
  std::vector<std::string> opened_libraries;
  std::vector<std::string_view> calls;  // the names of the functions that are called without a dot
  bool raises = false;
  bool may_return = false;  // a `return` anywhere makes the rest of its function uncertain

  void add(const Effects& other) {
    imports += other.imports;
    opened_libraries.insert(opened_libraries.end(), other.opened_libraries.begin(),
                            other.opened_libraries.end());
    calls.insert(calls.end(), other.calls.begin(), other.calls.end());
  }
};

class PythonScanner {
 public:
  explicit PythonScanner(std::string_view source) : statements_(split_python_statements(source)) {}

  PythonCode scan() {
    Effects module = read_block(0);
    add_called_functions(module);
    add_called_functions(main_);
    for (const auto& [name, body] : functions_) code_.optional_imports += body.imports;

    code_.required_imports = std::move(module.imports);
    code_.main_imports = std::move(main_.imports);
    for (std::string_view library : module.opened_libraries) {
      const bool is_bundled = consume_prefix(library, kComputedDirectory);
      if (!library.empty())
        (is_bundled ? code_.bundled_libraries : code_.opened_libraries).emplace_back(library);
    }
    return std::move(code_);
  }

 private:
  void add_called_functions(Effects& caller) {
    // The list grows during the loop. Each function is taken once.
    for (size_t i = 0; i < caller.calls.size(); ++i) {
      const auto function = functions_.extract(caller.calls[i]);
      if (function) caller.add(function.mapped());
    }
  }

  // Reads the statements that have at least this indent.
  Effects read_block(size_t indent) {
    Effects block;
    ++depth_;
    while (next_ < statements_.size() && statements_[next_].indent >= indent) {
      const PythonStatement& statement = statements_[next_];
      ++next_;
      if (depth_ > kMaxBlockDepth || statement.text.starts_with("self.")) continue;
      const Effects effects = read_statement(statement);
      add(block, effects, !block.may_return);
      if (effects.raises) block.raises = true;
    }
    --depth_;
    return block;
  }

  bool has_body(const PythonStatement& last_read) const {
    return next_ < statements_.size() && statements_[next_].indent > last_read.indent;
  }

  Effects read_body(const PythonStatement& head) { return read_block(head.indent + 1); }

  void add(Effects& outer, const Effects& inner, bool surely_runs) {
    if (inner.may_return) outer.may_return = true;
    if (inner.imports.empty() && inner.calls.empty() && inner.opened_libraries.empty()) return;
    if (surely_runs) {
      outer.add(inner);
    } else {
      code_.optional_imports += inner.imports;
    }
  }

  // If the next statement continues `head` with this keyword, moves past that statement and returns it.
  const PythonStatement* take_clause(const PythonStatement& head, std::string_view keyword) {
    if (next_ == statements_.size()) return nullptr;
    const PythonStatement& clause = statements_[next_];
    if (clause.indent != head.indent || clause.first_word() != keyword) return nullptr;
    ++next_;
    return &clause;
  }

  Effects read_statement(const PythonStatement& statement) {
    const std::string_view word = statement.first_word();
    if (word == "import" || word == "from") return {.imports = import_lines(statement.text)};
    if (word == "raise" || statement.text.starts_with("sys.exit(")) return {.raises = true};
    if (word == "return") return {.may_return = true};
    if (!has_body(statement)) return read_simple_statement(statement);
    if (word == "if") return read_if(statement);
    if (word == "try") return read_try(statement);
    if (word == "def" || word == "async") return read_function(statement);

    // Many context managers exist to forgive an ImportError.
    Effects effects;
    add(effects, read_body(statement), word == "class" || word == "finally");
    return effects;
  }

  Effects read_function(const PythonStatement& head) {
    const std::string_view name =
        PythonStatement{.text = trim(head.text.substr(head.first_word().size()))}.first_word();
    Effects body = read_body(head);
    if (head.indent == 0 && !functions_.contains(name)) {
      functions_.emplace(name, std::move(body));
    } else {
      code_.optional_imports += body.imports;
    }
    return {};
  }

  Effects read_if(const PythonStatement& head) {
    const bool tests_main = mentions(head.text, "__main__") && mentions(head.text, "==");
    const std::optional<bool> outcome = known_outcome(head.text);
    const Effects body = read_body(head);

    Effects effects;
    if (tests_main && depth_ == 1) main_.add(body);
    add(effects, body, outcome == true);
    if (const PythonStatement* clause = take_clause(head, "else"))
      add(effects, read_body(*clause), outcome == false);
    return effects;
  }

  Effects read_try(const PythonStatement& head) {
    Effects body = read_body(head);
    Effects effects;
    bool forgives_all = false;
    bool forgives_absence = false;
    while (const PythonStatement* clause = take_clause(head, "except")) {
      const Effects handler = read_body(*clause);
      add(effects, handler, false);
      if (handler.raises && !handler.may_return) continue;
      const std::string_view source(clause->text.begin(), statements_[next_ - 1].text.end());
      (forgives_only_absence(clause->text, source) ? forgives_absence : forgives_all) = true;
    }

    if (forgives_absence && !forgives_all)
      body = {.imports = "?" + replace_all(body.imports, "\n", "\n?") + "\n", .may_return = body.may_return};
    add(effects, body, !forgives_all);
    if (const PythonStatement* clause = take_clause(head, "else"))
      add(effects, read_body(*clause), !forgives_all && !forgives_absence);
    return effects;
  }

  Effects read_simple_statement(const PythonStatement& statement) {
    const std::string_view text = statement.text;
    if (text.starts_with("sys.path") || text.starts_with("sys.modules[")) code_.changes_search_path = true;
    if (!text.ends_with(')')) return {};

    // The callee in `f(x)` or `y = f(x)`.
    const std::string_view before_arguments = text.substr(0, text.find('('));
    const std::string_view callee = trim(before_arguments.substr(before_arguments.rfind('=') + 1));
    if (extends_search_path(callee)) code_.changes_search_path = true;
    // A call that is nested more deeply than in a `try` of a function hardly ever runs for sure.
    constexpr size_t kMaxDepthOfCalls = 3;
    if (depth_ > kMaxDepthOfCalls || mentions(text, " if ")) return {};

    if (callee.ends_with("import_module") || callee == "__import__")
      return {.imports = literal_module_in_call(text)};
    if (callee.ends_with("CDLL") || callee.ends_with("LoadLibrary") || callee.ends_with("load_library")) {
      return {.opened_libraries = {literal_library_in_call(text)}};
    }
    if (is_python_identifier(callee)) return {.calls = {callee}};
    return {};
  }

  std::vector<PythonStatement> statements_;
  size_t next_ = 0;
  size_t depth_ = 0;
  std::map<std::string_view, Effects> functions_;  // those at the top level
  Effects main_;                                   // of `if __name__ == "__main__"`
  PythonCode code_;
};

}  // namespace

PythonCode scan_python(std::string_view source) { return PythonScanner(source).scan(); }

std::vector<PythonImport> parse_imports(std::string_view list) {
  std::vector<PythonImport> imports;
  for_each_line(list, [&](std::string_view line) {
    const bool may_be_absent = line.starts_with('?');
    line.remove_prefix(std::min(line.find_first_not_of('?'), line.size()));
    if (line.empty() || has_nul_byte(line) || mentions(line, "/")) return;
    const size_t level = std::min(line.find_first_not_of('.'), line.size());
    const auto [module, names] = cut(line.substr(level), ' ');
    imports.push_back({.level = level,
                       .module = module,
                       .names = split(names.value_or(""), ' '),
                       .may_be_absent = may_be_absent});
  });
  return imports;
}

}  // namespace slipway::audit

#pragma once

// Helpers for the tests of the parser and the expander.

#include <fmt/core.h>

#include <functional>
#include <map>
#include <string>

#include "dockerfile/expand.hpp"

namespace slipway::dockerfile {

// Calls `work`, and describes the input error that `work` throws as "LINE:COLUMN: cause; remedy".
inline std::string input_error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) return "not an input error";
    const SourceLocation place = error.place().value_or(SourceLocation{});
    return fmt::format("{}:{}: {}; {}", place.line, place.column, error.what(), error.remedy());
  }
  return "accepted";
}

inline std::string repeat(const std::string& text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

// Variables with fixed values, and an expander for them.
struct FakeVariables : VariableLookup {
  std::map<std::string, std::string> values;
  PlanSizeBudget budget;

  const std::string* find(const std::string& name, VariableUse /*use*/) override {
    return values.contains(name) ? &values.at(name) : nullptr;
  }
  Expander expander(char escape = '\\') { return {*this, escape, budget}; }
};

}  // namespace slipway::dockerfile

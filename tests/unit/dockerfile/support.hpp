#pragma once

#include <functional>
#include <map>
#include <string>

#include "dockerfile/expand.hpp"

namespace slipway::dockerfile {

// "LINE:COLUMN: cause; remedy" of the input error that `work` throws.
inline std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) return "not an input error";
    const Place place = error.place().value_or(Place{});
    return std::to_string(place.line) + ":" + std::to_string(place.column) + ": " + error.what() + "; " +
           error.remedy();
  }
  return "accepted";
}

inline std::string repeat(const std::string& text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

struct Table : Variables {
  std::map<std::string, std::string> values;
  Budget budget;

  const std::string* find(const std::string& name, Use /*use*/) override {
    return values.contains(name) ? &values.at(name) : nullptr;
  }
  Expander expander(char escape = '\\') { return {*this, escape, budget}; }
};

}  // namespace slipway::dockerfile

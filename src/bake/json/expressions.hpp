#pragma once

// Evaluates the values of a bake file in JSON form, in which every string is an HCL template.
//
// Slipway evaluates references: ${NAME}, ${NAME.key}, ${NAME["key"]} and ${NAME[0]}.
// For the rest of HCL, such as functions and conditions, the files are handed to buildx.

#include <functional>
#include <optional>
#include <string>

#include "bake/value.hpp"

namespace slipway::bake {

// Thrown for something that is probably valid, but that only buildx can evaluate.
struct NeedsBuildx : Error {
  // `what` is the subject of the sentence "WHAT needs docker buildx".
  NeedsBuildx(const std::string& what, const SourceLocation& place);
};

// Gives the value of a name, or throws. `user` is the string that has the reference, for error messages.
using Lookup = std::function<Value(const std::string& name, const Value& user)>;

// A copy of `value` in which all templates are evaluated, in keys too.
// A string that consists of a single reference gives the value with its type, which may be a list.
Value evaluate(const Value& value, const Lookup& lookup);

// A decimal number as HCL writes it: "1.50" gives "1.5". Returns nullopt for any other form, such as "1e3".
std::optional<std::string> canonical_decimal(std::string_view text);

}  // namespace slipway::bake

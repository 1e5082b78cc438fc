// Converts a bulletin to and from JSON.

#include "team/bulletin.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace slipway::team {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Share, compiles, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bulletin, run, node, beat, wanted, held, finished, failed, shares)

std::string Bulletin::encode() const { return dump_json(*this); }

std::optional<Bulletin> Bulletin::decode(std::string_view text) {
  try {
    return Json::parse(text).get<Bulletin>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace slipway::team

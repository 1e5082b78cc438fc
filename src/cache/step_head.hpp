#pragma once

// An entry of a shared cache has a byte string, its "head", beside its files. The head of a step's entry has
// two texts, in the format of store/encoding.hpp: the encoded StepResult, and the id of the run that
// published the step. The run id may be empty.

#include <string>
#include <string_view>

#include "store/encoding.hpp"
#include "store/snapshot.hpp"

namespace slipway::cache {

inline std::string encode_step_head(const store::StepResult& result, std::string_view run_id) {
  return store::Encoder().text(result.encode()).text(run_id).bytes();
}

inline store::StepResult result_in_step_head(std::string_view head) {
  return store::StepResult::decode(store::Decoder(head).text());
}

// The result points into `head`.
inline std::string_view run_id_in_step_head(std::string_view head) {
  store::Decoder in(head);
  in.text();  // skip the StepResult
  return in.text();
}

}  // namespace slipway::cache

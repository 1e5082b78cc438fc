#pragma once

// Encodes and decodes the "head" of a build step's entry in a shared cache (--cache-from and --cache-to). The
// head is the metadata that the entry has beside its files: the encoded StepResult and then a run id, each
// with a length prefix. The run id lets the hosts of a --no-cache build recognise that build's own results,
// and is empty in other builds.

#include <string>
#include <string_view>

#include "base/encoding.hpp"
#include "store/snapshot.hpp"

namespace slipway::cache {

inline std::string encode_step_head(const store::StepResult& result, std::string_view run_id) {
  return Encoder().text(result.encode()).text(run_id).bytes();
}

inline store::StepResult result_in_step_head(std::string_view head) {
  return store::StepResult::decode(Decoder(head).text());
}

// The result points into `head`.
inline std::string_view run_id_in_step_head(std::string_view head) {
  Decoder in(head);
  in.text();  // skip the StepResult
  return in.text();
}

}  // namespace slipway::cache

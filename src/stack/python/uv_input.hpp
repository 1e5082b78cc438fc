#pragma once

#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// What uv's earlier answers to a question have shown.
struct UvFindings {
  std::vector<Metadata> sdists;  // read as text, since uv may not build them
  Words unversioned;             // NAME @ URL, for those of them that compute their version
  Words undated_indexes;         // without upload times, so exclude_newer cannot apply
  bool keeps_whole_base = true;  // the base's packages must go on working, even those that nothing asks for
};

// Writes the question into `directory`, as files for `uv pip compile`. Returns the arguments that go with
// them.
Words write_uv_input(const ResolveRequest& question, const UvFindings& findings, const fs::path& directory);

// The stack's own indexes, each with a final slash.
Words own_indexes_of(const ResolveRequest& question);

}  // namespace slipway::stack

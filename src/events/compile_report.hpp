#pragma once

// Adds up the compile cache's statistics, and presents them as text and as JSON.
// All text is safe to print on a terminal, and is empty if there were no compiles.

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "events/compile_statistics.hpp"

namespace slipway::events {

// The number of calls of a compiler.
uint64_t compile_count(const CompileStatistics& compiles);

// Adds the numbers and the reasons of `part` to `total`.
void add_compiles(CompileStatistics& total, const CompileStatistics& part);

// For a running step: "212 compiles, 190 cached".
std::string brief_compile_counts(const CompileStatistics& compiles);

// For a step that has ended: "compile cache: 190 hits, 22 misses, 12m03s of compile time saved".
std::string step_compile_line(const CompileStatistics& compiles);

// For a step that runs on several nodes: "compiled by node: n1 120, n2 118".
std::string compiles_by_node(const CompileStatistics& compiles);

// For a build's summary: a line of counts, and then the commonest reasons. Each line ends with a newline.
std::string compile_summary(const CompileStatistics& compiles);

// The object "compiles" of the JSON progress and of the journal. docs/commands.md lists the members.
Json compiles_to_json(const CompileStatistics& compiles);

// Reads the member "compiles" of an event. An event without that member had no compiles.
CompileStatistics compiles_of_event(const Json& event);

}  // namespace slipway::events

#pragma once

// An item of a target's outputs, caches, secrets, SSH keys or attestations.
// A bake file writes the item either as a flag's value, "type=oci,dest=a.tar", or as a map of the same
// fields.

#include <map>
#include <string>
#include <vector>

#include "bake/value.hpp"

namespace slipway::bake {

enum class EntryKind { Attestation, Cache, Output, Secret, Ssh };

// The fields by name. The key files of an SSH entry are in the field "paths", separated by commas.
using Entry = std::map<std::string, std::string>;

// Parses a flag's value. Empty text gives no entry, and a list of image names gives a cache for each name.
std::vector<Entry> parse_entries(EntryKind kind, const std::string& text);

// Reads a list whose items are strings or maps.
std::vector<Entry> read_entries(EntryKind kind, const Value& list);

// Of two secrets or SSH entries with one id, or two attestations of one type, the second replaces the first.
// Of two equal outputs or caches, the second is dropped.
void remove_repeated_entries(EntryKind kind, std::vector<Entry>& entries);

// The entry as the value of a flag of `slipway build`.
std::string to_flag_value(EntryKind kind, const Entry& entry);

// The value of a field, or "" if the field is absent.
std::string field_of(const Entry& entry, const std::string& name);

}  // namespace slipway::bake

#pragma once

// All that a store holds, as items that can be evicted one by one, and the bytes that they share.

#include <map>
#include <set>

#include "store/store.hpp"

namespace slipway::store {

// The builds whose logs are kept, the latest first.
std::vector<uint64_t> build_numbers(const Store& store);

// Notes that this process has used its records now, which keeps them longer.
void note_uses(Store& store);
std::string use_key(const ItemId& pin);

// A blob or a file's content.
struct Bytes {
  enum class Form { Blob, Object, Row };
  Form form = Form::Row;
  uint64_t size = 0;
  size_t holders = 0;
  bool is_protected = false;
};

struct Item {
  std::string category;
  ItemId name;            // if it is a record of the index, or can be pinned
  fs::path directory;     // if it has one
  uint64_t own_size = 0;  // of that
  std::vector<Bytes*> holds;
  std::vector<ItemId> needs;  // items that it is useless without
  double seconds = 0;         // to make it again; if 0, `speed` tells
  double speed = 0;           // in bytes a second
  int64_t used = 0;
  bool is_protected = false;
  bool is_broken = false;
};

enum class VerifyMode { Times, Hashes };

// Take it under Lease::Exclusive.
struct GcScan {
  GcScan(Store& store, VerifyMode verify_mode);

  std::map<Digest, Bytes> blobs;
  std::map<Digest, Bytes> contents;
  std::vector<Item> items;
  std::vector<fs::path> strays;
  std::vector<std::string> damage;  // that was found, for people
  uint64_t overhead = 0;            // of the index
};

}  // namespace slipway::store

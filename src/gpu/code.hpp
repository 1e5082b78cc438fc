#pragma once

// GPU code as it is found in files, and what runs where.

#include <cstdint>
#include <map>

#include "gpu/target.hpp"

namespace slipway::gpu {

// The best first.
enum class Verdict { Native, Ptx, Jit, Unknown, Missing };
const char* name_of(Verdict verdict);

struct Code {
  enum class Form { Machine, Ptx, Lto };
  // A bare cubin does not say whether it is for an "a" target.
  static constexpr const char* kUnsureVariant = "?";

  Target target;  // for AMD, the processor may be generic or a family, such as gfx11-generic or gfx11xx
  Form form = Form::Machine;
  bool embedded = false;  // outside the standard sections, where the vendors' tools do not look

  std::string target_name() const;  // without the mark of an unsure variant
  std::string str() const { return target_name() + (form == Form::Machine ? "" : "+PTX"); }
  Verdict on(const Target& gpu) const;
  auto operator<=>(const Code&) const = default;
};

// All the code of a file.
struct CodeList {
  struct Amount {
    uint64_t count = 0;
    uint64_t bytes = 0;
  };
  std::map<Code, Amount> entries;
  std::optional<Vendor> unreadable;  // some of this vendor's is damaged, or of a kind that is not known
  bool has_kernels = false;          // false if all its entries come from sources that have none

  void add(const Code& code, uint64_t bytes, uint64_t count = 1);  // it is taken to hold kernels
  void add(const CodeList& other);
  bool empty() const { return entries.empty() && !unreadable; }
  bool has(Vendor vendor) const;
  // A library is judged as a whole: most hold kernels that were written for other GPUs alone.
  Verdict on(const Target& gpu) const;
  // The bytes that none of these can use.
  uint64_t bytes_for_others(const std::vector<Target>& gpus) const;
};

// An AMD target as bundles and file names write it: gfx90a:xnack+, gfx90a-xnack+, gfx11-generic.
Target amd_target(std::string_view text);

}  // namespace slipway::gpu

#pragma once

// Describes the GPU code that was found in a file, and decides which GPUs can run that code.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.hpp"
#include "gpu/target.hpp"

namespace slipway::gpu {

// How well a GPU is supported. The values go from best to worst, so std::min picks the better verdict.
enum class Verdict {
  Native,   // There is machine code that the GPU runs.
  Ptx,      // There is intermediate code, which the driver compiles at load time.
  Jit,      // The package compiles its own kernels at run time, as Triton does.
  Unknown,  // The code is unreadable, or may or may not run on the GPU.
  Missing,  // No code runs on the GPU.
};

// The verdict's name in reports, such as "native".
const char* name_of(Verdict verdict);

// One kind of GPU code: a target and a form, such as PTX for sm_90.
struct Code {
  enum class Form {
    Machine,  // an NVIDIA cubin, or an AMD code object
    Ptx,      // NVIDIA's portable assembly language
    Lto,      // NVIDIA's intermediate code for link-time optimisation
  };

  // The Target::variant (the suffix) of a standalone cubin, whose ELF header does not tell
  // sm_100 from sm_100a.
  static constexpr const char* kUnknownVariant = "?";

  // An AMD processor may be a generic target (gfx11-generic) or a family with wildcards (gfx11xx).
  Target target;
  Form form = Form::Machine;
  // Whether the code lies outside the standard ELF sections. The vendors' tools do not list such code.
  bool embedded = false;

  // The target's name, without kUnknownVariant.
  std::string target_name() const;
  // The target's name, with "+PTX" for any form other than machine code.
  std::string str() const { return target_name() + (form == Form::Machine ? "" : "+PTX"); }
  // Decides whether and how this code runs on `gpu`. A generic target gets the verdict of its worst member.
  Verdict on(const Target& gpu) const;

  auto operator<=>(const Code&) const = default;
};

// A summary of all the GPU code in a file.
struct CodeList {
  struct Amount {
    uint64_t count = 0;  // of cubins, PTX modules or code objects
    uint64_t bytes = 0;
    // The newest version of NVIDIA's format among the entries, such as 8.7 for PTX. Empty if not recorded.
    Version version;
  };

  std::map<Code, Amount> entries;
  // The kinds of code that occur together in a fat binary that has PTX, with the newest version of that PTX.
  std::map<std::vector<Code>, Version> fatbins_with_ptx;
  // Set if some code for this vendor is damaged, or has an unknown format.
  std::optional<Vendor> unreadable;
  // False if every entry was compiled from a source file that defines no kernel.
  bool has_kernels = false;

  // Records code, which is assumed to contain kernels.
  void add(const Code& code, uint64_t bytes, uint64_t count = 1, const Version& version = {});
  // Merges another list into this list.
  void add(const CodeList& other);

  bool empty() const { return entries.empty() && !unreadable; }
  // Whether there is code for `vendor`, readable or not.
  bool has(Vendor vendor) const;
  // Returns the best verdict of any entry. Requiring every entry to run would reject most libraries,
  // because a library usually contains some kernels that were written only for other GPUs.
  // A generic target gets the verdict of its worst member.
  Verdict on(const Target& gpu) const;
  // Returns the size of the code that runs on none of `gpus`. With no GPUs, that is the size of all code.
  uint64_t bytes_unusable_on(const std::vector<Target>& gpus) const;
};

// Multiplies the size of each entry by `new_total` / `old_total`. No entry gets more than `new_total`.
void scale_sizes(CodeList& code, uint64_t old_total, uint64_t new_total);

// Parses an AMD target as offload bundles and file names spell it: gfx90a:xnack+, gfx90a-xnack+ or
// gfx11-generic. Unlike Target::parse, this function accepts any name.
Target amd_target(std::string_view text);

}  // namespace slipway::gpu

#pragma once

// The part of `slipway gc` that prunes a shared cache (--cache-from and --cache-to) in place of the store.

#include <string>

#include "cli/arguments.hpp"
#include "cli/format_flag.hpp"

namespace slipway::cli {

class CachePruning {
 public:
  // The flags that `slipway gc` has for the store too.
  struct CommonFlags {
    std::string max_size;
    bool verify = false;
    bool dry_run = false;
    OutputFormat format = OutputFormat::Text;
  };

  // Declares --cache and --max-age.
  void declare(Arguments& arguments);
  // Whether the command line has either flag.
  bool is_requested() const { return !location_.empty() || !max_age_.empty(); }
  // Prunes the cache, prints the result, and returns the exit status.
  int run(const CommonFlags& flags) const;

 private:
  std::string location_;
  std::string max_age_;
};

}  // namespace slipway::cli

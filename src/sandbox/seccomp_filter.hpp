#pragma once

// A thin wrapper around libseccomp, for building a seccomp filter.

#include <seccomp.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace slipway::sandbox {

// A filter that allows every system call for which no rule is added.
//
// The filter remembers a failure to add a rule, and load() or to_bpf() then reports that failure.
class SeccompFilter {
 public:
  void set_attribute(scmp_filter_attr attribute, uint32_t value) {
    remember_failure(seccomp_attr_set(context_.get(), attribute, value));
  }

  // Applies the rules that are added later to the system calls of another architecture too, if possible.
  void try_add_architecture(uint32_t architecture) { seccomp_arch_add(context_.get(), architecture); }

  // Takes `action` for the calls of `syscall_number` whose arguments meet all of `conditions`.
  void add_rule(uint32_t action, int syscall_number, const std::vector<scmp_arg_cmp>& conditions = {}) {
    const auto count = static_cast<unsigned>(conditions.size());
    remember_failure(
        seccomp_rule_add_array(context_.get(), action, syscall_number, count, conditions.data()));
  }

  // Installs the filter for the calling process and its future descendants. Returns 0, or a negative errno.
  int load() const {
    if (failure_ != 0) return failure_;
    return seccomp_load(context_.get());
  }

  // Returns the filter as a BPF program. Throws on failure.
  std::string to_bpf() const;

 private:
  void remember_failure(int result) { failure_ = std::min(failure_, result); }

  std::unique_ptr<void, void (*)(void*)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
  int failure_ = 0;
};

// A condition that holds if `(argument & mask) == value`, for the argument at `index`.
inline scmp_arg_cmp masked_argument_equals(unsigned index, uint64_t mask, uint64_t value) {
  return {.arg = index, .op = SCMP_CMP_MASKED_EQ, .datum_a = mask, .datum_b = value};
}

// A condition for an argument of type int. The kernel ignores the upper half of the register, so the filter
// must ignore that half too.
inline scmp_arg_cmp int_argument_equals(unsigned index, uint32_t value) {
  return masked_argument_equals(index, UINT32_MAX, value);
}

}  // namespace slipway::sandbox

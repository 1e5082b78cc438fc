// Finds the command line and the path that start this program again.
//
// The "relocatable archive" is Slipway's self-contained release. Its launcher script executes a bundled
// dynamic loader with the program as an argument, so /proc/self/exe is then the loader.

#include "base/self.hpp"

#include <sys/auxv.h>

namespace slipway {
namespace {

constexpr const char* kProcSelfExe = "/proc/self/exe";

// In the relocatable archive, the real program is a file beside the dynamic loader.
fs::path program_beside_loader() { return fs::read_symlink(kProcSelfExe).replace_filename("program"); }

bool runs_from_relocatable_archive() {
  // AT_BASE is the address at which the kernel mapped the program's dynamic loader.
  // It is 0 if the kernel was asked to execute the loader itself.
  const bool loader_was_executed = ::getauxval(AT_BASE) == 0;
  return loader_was_executed && fs::exists(program_beside_loader());
}

}  // namespace

std::vector<std::string> self_command() {
  if (!runs_from_relocatable_archive()) return {kProcSelfExe};
  // The loader expands $ORIGIN to the program's directory, which holds the archive's libraries.
  return {kProcSelfExe, "--library-path", "$ORIGIN", program_beside_loader()};
}

fs::path self_path() {
  fs::path executable = fs::read_symlink(kProcSelfExe);
  if (!runs_from_relocatable_archive()) return executable;

  const fs::path launcher_script = executable.parent_path() / "../../bin/slipway";
  return launcher_script.lexically_normal();
}

}  // namespace slipway

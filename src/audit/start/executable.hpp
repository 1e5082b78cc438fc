#pragma once

// Decides whether the kernel would execute a file of an audited image, and says why not.

#include <optional>
#include <string>
#include <vector>

#include "audit/start/user.hpp"

namespace slipway::audit {

// Why a program does not start.
struct StartFault {
  std::string cause;  // names the path
  std::string remedy;
  RootPath path;
  bool is_absence = false;  // whether the fault would be gone if some earlier command had created a file
};

// What a process has from its parent.
struct ProcessState {
  std::vector<std::string> env;
  RootPath directory;
  // Set after an entrypoint has changed LD_LIBRARY_PATH, or /etc/passwd, in a way that cannot be followed.
  bool has_unknown_library_path = false;
  bool has_unknown_accounts = false;

  std::string variable(const std::string& name) const;
};

// The state in which a container of the image starts. `inventory` must have a config.
ProcessState initial_state(const Inventory& inventory, const ImageUser& user);

// A "#!" line. Linux passes all that follows the interpreter as one argument.
struct Shebang {
  std::string interpreter;
  std::string argument;

  // Unset unless `text` starts with "#!". A carriage return is kept, as Linux keeps it.
  static std::optional<Shebang> parse(std::string_view text);
};

class Executables {
 public:
  // Both arguments must outlive this object.
  Executables(const Inventory& inventory, const ImageUser& user) : inventory_(inventory), user_(user) {}

  // The file that execvp() takes for this name. If no file in PATH can be executed, the result is the first
  // that exists, so that check() can say what is wrong. Unset if PATH has no such name.
  std::optional<RootPath> find(const std::string& name, const ProcessState& state) const;
  // The fault for a name that find() did not find.
  StartFault not_on_path(const std::string& name, const ProcessState& state) const;

  // Checks that the file exists, and that the user may reach it and has `permission`.
  std::optional<StartFault> check_file(const RootPath& path, Permission permission) const;
  // Checks all that the kernel checks of this one file. The interpreter of a script is not checked.
  std::optional<StartFault> check(const RootPath& path) const;

  // The real paths of the files and symlinks with this name, anywhere in the image.
  std::vector<RootPath> files_named(const std::string& name) const;

 private:
  std::optional<StartFault> check_elf(const RootPath& path, const FileFacts& facts) const;
  std::optional<StartFault> check_script(const RootPath& path) const;

  const Inventory& inventory_;
  const ImageUser& user_;
};

// The fault of a script that has Windows line ends.
StartFault carriage_return_fault(const RootPath& script);

}  // namespace slipway::audit

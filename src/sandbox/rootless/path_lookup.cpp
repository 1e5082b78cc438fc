// Opens the file that a container's process (the "caller") has named in a system call that seccomp
// intercepted. This code runs in the supervisor, a Slipway process outside the container's root, but must
// resolve a path exactly as the caller would.
//
// /proc/PID/root, /proc/PID/cwd and /proc/PID/fd/N lead to the caller's starting points. From there,
// openat2 resolves the path in a confined way, so that neither ".." nor an absolute symlink can lead to the
// host's files:
//
//   RESOLVE_IN_ROOT    treats the starting directory as "/"
//   RESOLVE_BENEATH    fails with EXDEV if the path leaves the starting directory

#include "sandbox/rootless/path_lookup.hpp"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

// The kernel's own limit on the symlinks in one path lookup.
constexpr int kMaxSymlinksInLookup = 40;

enum class LastSymlink { Follow, NoFollow };

// A path that has been copied from the caller's memory.
struct CallerPath {
  int directory;  // as in PathArgument
  std::string text;
};

// This function and the next return a closed Fd on failure, and leave the reason in errno.
Fd open_proc_link(const std::string& path) { return {::open(path.c_str(), O_PATH | O_CLOEXEC), {}}; }

Fd open_confined(const Fd& start, const std::string& path, LastSymlink last_symlink, uint64_t resolve_flags) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = resolve_flags};
  if (last_symlink == LastSymlink::NoFollow) how.flags |= O_NOFOLLOW;

  while (true) {
    const auto result = static_cast<int>(::syscall(SYS_openat2, start.get(), path.c_str(), &how, sizeof how));
    // After a concurrent rename anywhere on the machine, the kernel distrusts a ".." and asks for a retry.
    if (result >= 0 || errno != EAGAIN) return {result, {}};
  }
}

// Replaces the well-known names that lead into /proc/self.
void expand_proc_self_aliases(std::string& path) {
  struct Alias {
    std::string_view prefix;
    std::string_view replacement;
  };
  static constexpr std::array<Alias, 5> kAliases{{{"/dev/stdin", "/proc/self/fd/0"},
                                                  {"/dev/stdout", "/proc/self/fd/1"},
                                                  {"/dev/stderr", "/proc/self/fd/2"},
                                                  {"/dev/fd/", "/proc/self/fd/"},
                                                  {"/proc/thread-self/", "/proc/self/"}}};
  for (const Alias& alias : kAliases) {
    if (path.starts_with(alias.prefix)) path.replace(0, alias.prefix.size(), alias.replacement);
  }
}

// When the supervisor opens /proc/self, "self" does not mean the caller. This function rewrites a path
// through /proc/self/fd/N, /proc/self/cwd or /proc/self/root so that the path starts at the link's target.
// Returns false if the path names something in /proc itself, which needs no emulation.
bool rewrite_proc_self(CallerPath& path, LastSymlink last_symlink) {
  expand_proc_self_aliases(path.text);
  std::string_view inside_proc = path.text;
  if (!consume_prefix(inside_proc, "/proc/self/")) return true;

  const bool is_descriptor = consume_prefix(inside_proc, "fd/");
  const auto [link_name, after_link] = cut(inside_proc, '/');
  const bool names_link_itself = !after_link && last_symlink == LastSymlink::NoFollow;
  const bool is_known_link = is_descriptor || link_name == "cwd" || link_name == "root";
  if (names_link_itself || !is_known_link) return false;

  path.directory = is_descriptor ? parse_number<int>(link_name).value_or(-1) : AT_FDCWD;
  path.text = after_link.value_or("");
  if (link_name == "root") path.text.insert(0, "/");
  return true;
}

std::optional<ContainerFile> open_from_root(const Caller& caller, const std::string& path,
                                            LastSymlink last_symlink) {
  const Fd root = open_proc_link(caller.proc_path("root"));
  if (!root) return ContainerFile::from_descriptor(Fd());
  return ContainerFile::from_descriptor(open_confined(root, path, last_symlink, RESOLVE_IN_ROOT));
}

std::optional<ContainerFile> open_relative(const Caller& caller, const CallerPath& path,
                                           LastSymlink last_symlink) {
  const std::string start_link =
      caller.proc_path(path.directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(path.directory));
  Fd start = open_proc_link(start_link);
  if (!start || path.text.empty()) return ContainerFile::from_descriptor(std::move(start));

  Fd file = open_confined(start, path.text, last_symlink, RESOLVE_BENEATH);
  if (file || errno != EXDEV) return ContainerFile::from_descriptor(std::move(file));

  // The path leaves the starting directory. Resolve the path again, from the caller's root.
  std::error_code ignored;
  const fs::path start_path = fs::read_symlink(start_link, ignored);
  const fs::path root_path = fs::read_symlink(caller.proc_path("root"), ignored);
  const fs::path start_inside_root = start_path.lexically_relative(root_path);
  if (start_inside_root.empty()) return std::nullopt;
  return open_from_root(caller, start_inside_root / path.text, last_symlink);
}

std::optional<ContainerFile> open_as_caller(const Caller& caller, CallerPath path, LastSymlink last_symlink) {
  if (!rewrite_proc_self(path, last_symlink)) return std::nullopt;
  if (path.text.starts_with('/')) return open_from_root(caller, path.text, last_symlink);
  return open_relative(caller, path, last_symlink);
}

// Returns an empty string if the entry is not a symlink.
std::string symlink_target(const DirectoryEntry& entry) {
  std::string target(PATH_MAX, '\0');
  const ssize_t size =
      ::readlinkat(entry.directory.descriptor.get(), entry.name.c_str(), target.data(), target.size());
  if (size <= 0) return "";
  target.resize(size);
  return target;
}

}  // namespace

std::optional<ContainerFile> DirectoryEntry::open() const {
  const int descriptor = ::openat(directory.descriptor.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC);
  return ContainerFile::from_descriptor(Fd(descriptor, {}));
}

std::optional<ContainerFile> find_file(const Caller& caller, const PathArgument& path) {
  std::optional<std::string> text = "";
  if (path.address != 0) text = caller.read_string(path.address);
  if (!text) return std::nullopt;

  const bool allows_empty_path = (path.flags & AT_EMPTY_PATH) != 0;
  if (text->empty() && !allows_empty_path) return std::nullopt;

  const bool follows_symlink = (path.flags & AT_SYMLINK_NOFOLLOW) == 0;
  return open_as_caller(caller, {.directory = path.directory, .text = std::move(*text)},
                        follows_symlink ? LastSymlink::Follow : LastSymlink::NoFollow);
}

std::optional<DirectoryEntry> find_entry(const Caller& caller, const PathArgument& path) {
  const bool follows_symlink = (path.flags & AT_SYMLINK_FOLLOW) != 0;
  std::string text = caller.read_string(path.address).value_or("");
  for (int symlinks_followed = 0; symlinks_followed < kMaxSymlinksInLookup; ++symlinks_followed) {
    while (text.ends_with('/')) text.pop_back();
    if (text.empty()) return std::nullopt;

    const size_t last_slash = text.rfind('/');
    const size_t name_start = last_slash == std::string::npos ? 0 : last_slash + 1;
    std::optional<ContainerFile> directory = open_as_caller(
        caller, {.directory = path.directory, .text = text.substr(0, name_start)}, LastSymlink::Follow);
    if (!directory || !S_ISDIR(directory->status.st_mode)) return std::nullopt;

    DirectoryEntry entry{.directory = std::move(*directory), .name = text.substr(name_start)};
    if (!follows_symlink) return entry;
    const std::string target = symlink_target(entry);
    if (target.empty()) return entry;

    // An absolute target replaces the whole path. A relative target replaces only the last name.
    text.resize(target.starts_with('/') ? 0 : name_start);
    text += target;
  }
  return std::nullopt;
}

}  // namespace slipway::sandbox

// Checks, before a build starts, that the path of each output (-o dest=PATH) can be written. Also writes an
// archive to such a path, which may be a regular file, a pipe, a device or standard output.

#include "exporter/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "base/direct_io.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"
#include "image/layout_files.hpp"

namespace slipway::exporter {
namespace {

// Never throws. A path that cannot be examined is treated as a path that does not exist.
fs::file_status status_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

// Whether the status is that of a pipe, a device or a socket.
bool is_special_file(const fs::file_status& status) { return fs::is_other(status); }

Error unusable_destination(const fs::path& dest, const std::string& reason) {
  return {Fault::Input, fmt::format("cannot write the output {}: {}", quote(dest.string()), reason)};
}

// `path` is `dest` itself, or an ancestor of `dest`.
void check_write_permission(const fs::path& dest, const fs::path& path) {
  if (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0) return;

  const std::string reason = std::generic_category().message(errno);
  throw unusable_destination(dest, path.string() + ": " + reason)
      .remedy("choose a path that you can write to");
}

// Checks that files can be created in `directory`.
// Missing directories are created during the export, so the check applies to the nearest existing ancestor.
void check_can_create_files(const fs::path& dest, const fs::path& directory) {
  fs::path ancestor = directory;
  while (!fs::exists(status_of(ancestor)) && ancestor.has_relative_path()) ancestor = ancestor.parent_path();

  if (!fs::is_directory(status_of(ancestor))) {
    throw unusable_destination(dest, ancestor.string() + " is not a directory")
        .remedy("remove that file, or choose another path");
  }
  check_write_permission(dest, ancestor);
}

void check_archive_destination(const Output& output) {
  const fs::file_status status = status_of(output.dest);

  // A path that ends in a slash has no file name, and names a directory even if nothing exists there.
  if (fs::is_directory(status) || !output.dest.has_filename()) {
    const char* remedy = "name a file, or use type=local";
    if (output.is_image()) remedy = "name a file, or add tar=false";
    throw unusable_destination(output.dest, "the path is a directory").remedy(remedy);
  }

  if (is_special_file(status)) {
    if (output.type == OutputType::Squashfs) {
      throw unusable_destination(output.dest, "SquashFS cannot be streamed").remedy("name a file");
    }
    check_write_permission(output.dest, output.dest);
    return;
  }

  // A regular file is replaced by a rename, which needs write permission on the parent directory.
  check_can_create_files(output.dest, fs::absolute(output.dest).parent_path());
}

// The export adds an image to an existing layout's index.json, so that file must be well-formed.
void check_existing_layout(const fs::path& directory) {
  const fs::path index_path = directory / image::kLayoutIndexFile;
  if (!fs::exists(status_of(index_path))) return;

  try {
    // Adding no entries parses the index in the same way as the real update.
    image::add_index_entries(read_file(index_path), {});
  } catch (const Error& error) {
    throw unusable_destination(directory, error.what())
        .remedy("remove the directory's index.json, or choose another directory");
  }
}

void check_stdout_is_not_terminal() {
  if (::isatty(STDOUT_FILENO) == 0) return;
  throw Error(Fault::Input, "an archive would be written to the terminal")
      .remedy("add dest=FILE, or redirect standard output");
}

void check_destination(const Output& output) {
  if (output.is_stdout()) {
    check_stdout_is_not_terminal();
  } else if (output.archive) {
    check_archive_destination(output);
  } else {
    check_can_create_files(output.dest, fs::absolute(output.dest));
    if (output.is_image()) check_existing_layout(output.dest);
  }
}

void replace_file(const fs::path& dest, const std::function<void(Writer&)>& write_contents) {
  // If `dest` is a symlink, the symlink's target is replaced, and the symlink stays.
  const fs::path path = fs::weakly_canonical(fs::absolute(dest));
  fs::create_directories(path.parent_path());

  BulkFile file(path.parent_path());
  write_contents(file);
  file.finish().commit(path);
}

}  // namespace

void check_destinations(const std::vector<Output>& outputs) {
  std::set<fs::path> archive_paths;
  for (const Output& output : outputs) {
    if (output.dest.empty()) continue;
    check_destination(output);

    // Outputs may share a directory, but a second archive at one path would overwrite the first.
    if (!output.archive) continue;
    const fs::path path = fs::absolute(output.dest).lexically_normal();
    if (archive_paths.contains(path)) {
      throw unusable_destination(output.dest, "two outputs have this path")
          .remedy("give each output its own dest");
    }
    archive_paths.insert(path);
  }
}

void write_archive_to(const fs::path& dest, const std::function<void(Writer&)>& write_contents) {
  if (dest == kStdoutDest) {
    FileWriter stream(Fd::duplicate(STDOUT_FILENO, "standard output"));
    write_contents(stream);
  } else if (is_special_file(status_of(dest))) {
    FileWriter stream(Fd::open(dest, O_WRONLY));
    write_contents(stream);
  } else {
    replace_file(dest, write_contents);
  }
}

}  // namespace slipway::exporter

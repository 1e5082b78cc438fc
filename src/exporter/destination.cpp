#include "exporter/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "base/direct_io.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"

namespace slipway::exporter {
namespace {

fs::file_status status_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

Error unusable(const fs::path& dest, const std::string& reason) {
  return {Fault::Input, fmt::format("cannot write the output {}: {}", quote(dest.string()), reason)};
}

void check_access(const fs::path& dest, const fs::path& path) {
  if (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0) return;
  throw unusable(dest, path.string() + ": " + std::generic_category().message(errno))
      .remedy("choose a place where you may write");
}

// Whether files can be made in `directory`, once it and its parents are made.
void check_directory(const fs::path& dest, fs::path directory) {
  while (!fs::exists(status_of(directory)) && directory.has_relative_path())
    directory = directory.parent_path();
  if (!fs::is_directory(status_of(directory))) {
    throw unusable(dest, directory.string() + " is not a directory")
        .remedy("remove that file, or choose another path");
  }
  check_access(dest, directory);
}

void check_archive(const Output& output) {
  const fs::file_status status = status_of(output.dest);
  if (fs::is_directory(status) || !output.dest.has_filename()) {
    throw unusable(output.dest, "it is a directory")
        .remedy(output.is_image() ? "name a file, or add tar=false" : "name a file, or use type=local");
  }
  if (fs::is_other(status) && output.type == OutputType::Squashfs)
    throw unusable(output.dest, "SquashFS cannot be streamed").remedy("name a file");
  if (fs::is_other(status)) return check_access(output.dest, output.dest);
  check_directory(output.dest, fs::absolute(output.dest).parent_path());
}

void check_layout(const fs::path& directory) {
  if (!fs::exists(status_of(directory / "index.json"))) return;
  try {
    image::updated_index(read_file(directory / "index.json"), {});
  } catch (const Error& error) {
    throw unusable(directory, error.what()).remedy("remove that file, or choose another directory");
  }
}

void check_destination(const Output& output) {
  if (output.is_stdout()) {
    if (::isatty(STDOUT_FILENO) == 0) return;
    throw Error(Fault::Input, "an archive would be written to the terminal")
        .remedy("add dest=FILE, or redirect standard output");
  }
  if (output.archive) return check_archive(output);
  check_directory(output.dest, fs::absolute(output.dest));
  if (output.is_image()) check_layout(output.dest);
}

}  // namespace

void check_destinations(const std::vector<Output>& outputs) {
  std::set<fs::path> archives;
  for (const Output& output : outputs) {
    if (output.dest.empty()) continue;
    check_destination(output);
    if (output.archive && !archives.insert(fs::absolute(output.dest).lexically_normal()).second) {
      throw unusable(output.dest, "two outputs go there").remedy("give each its own dest");
    }
  }
}

void write_archive_to(const fs::path& dest, const std::function<void(Writer&)>& write) {
  if (dest == "-" || fs::is_other(status_of(dest))) {
    FileWriter stream(dest == "-" ? Fd::duplicate(STDOUT_FILENO, "standard output")
                                  : Fd::open(dest, O_WRONLY));
    return write(stream);
  }
  // If `dest` is a link, what it points to is replaced.
  const fs::path path = fs::weakly_canonical(fs::absolute(dest));
  fs::create_directories(path.parent_path());
  BulkFile file(path.parent_path());
  write(file);
  file.finish().commit(path);
}

}  // namespace slipway::exporter

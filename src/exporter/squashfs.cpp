// Creates a SquashFS image by piping a tar archive into mksquashfs.
//
// The files are never extracted to disk. Owners and device nodes therefore reach the image without root.

#include "exporter/squashfs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <future>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "exporter/runtime_files.hpp"
#include "image/tar_stream.hpp"

namespace slipway::exporter {
namespace {

// mksquashfs defaults to level 9 for gzip and 15 for zstd.
// Those levels take many times as long as this level, and save only a few percent.
constexpr int kDefaultSquashfsLevel = 3;

// Limits the memory that mksquashfs uses for its caches.
constexpr const char* kMksquashfsMemory = "256M";

// An error message quotes at most this many bytes of the standard error of mksquashfs.
constexpr size_t kMaxQuotedErrorSize = 400;

void append_arguments(Command& command, const std::vector<std::string>& arguments) {
  command.args.insert(command.args.end(), arguments.begin(), arguments.end());
}

std::vector<std::string> compression_arguments(const image::Codec& codec) {
  // These options disable the compression of inodes, data blocks, fragments and xattrs.
  if (codec.compression == image::Compression::None) return {"-noI", "-noD", "-noF", "-noX"};

  const char* algorithm = codec.compression == image::Compression::Zstd ? "zstd" : "gzip";
  // mksquashfs has no level 0.
  const int level = std::max(1, codec.level.value_or(kDefaultSquashfsLevel));
  return {"-comp", algorithm, "-Xcompression-level", std::to_string(level)};
}

// The command reads a tar archive from standard input. `creation_time` is in nanoseconds.
Command mksquashfs_command(const fs::path& image_path, const image::Codec& codec, int64_t creation_time) {
  const std::string seconds =
      std::to_string(std::min(creation_time, kSquashfsTimes.latest) / kNanosecondsPerSecond);

  Command command{.args = {"mksquashfs", "-", image_path.string(), "-tar"}};
  append_arguments(command, {"-quiet", "-no-progress", "-exit-on-error"});
  append_arguments(command, {"-mem", kMksquashfsMemory, "-processors", std::to_string(usable_cores())});
  // The archive has no entry for the root directory, so the root's metadata is given here.
  append_arguments(command, {"-root-mode", "755", "-root-uid", "0", "-root-gid", "0", "-root-time", seconds});
  append_arguments(command, {"-mkfs-time", seconds});
  append_arguments(command, compression_arguments(codec));

  // A name without a value removes the variable. The times are already final, and mksquashfs must keep them.
  command.env = {"SOURCE_DATE_EPOCH"};
  return command;
}

// Runs `command`, while another thread writes the tar archive of `tree` to the command's standard input.
void run_with_tar_input(Command command, const image::NodePtr& tree, store::ContentStore& contents) {
  Pipe pipe = Pipe::create();
  std::future<void> tar_writer = std::async(std::launch::async, [&] {
    FileWriter out(std::move(pipe.write));
    image::write_tar(tree, image::TarStream::Kind::Files, contents, out);
  });

  // The read end is declared after the future, so an exception closes the read end first.
  // The writer then fails and ends. Otherwise the future's destructor would wait forever for the writer.
  Fd read_end = std::move(pipe.read);
  command.input_from = &read_end;
  const CommandResult result = run_command(command);
  if (result.status != 0) {
    const std::string errors = result.errors.substr(0, kMaxQuotedErrorSize);
    throw Error(Fault::Host, "mksquashfs failed: " + printable(trim(errors)))
        .remedy("check the free space at the destination, and that squashfs-tools is 4.5 or later");
  }

  // mksquashfs stops reading at the end-of-archive marker. Drain the pipe, so that the writer can finish.
  NullWriter discard;
  FileReader unread_bytes(std::move(read_end));
  copy(unread_bytes, discard);
  tar_writer.get();
}

}  // namespace

void require_mksquashfs() { require_program("mksquashfs", "squashfs-tools"); }

void write_squashfs(const Output& output, const image::NodePtr& tree, const image::Config& config,
                    store::ContentStore& contents, std::optional<int64_t> source_date) {
  // The image is written beside its destination, and is renamed into place once it is complete.
  const fs::path final_path = fs::weakly_canonical(fs::absolute(output.dest));
  fs::create_directories(final_path.parent_path());
  const TempDir temporary_directory(final_path.parent_path());
  const fs::path temporary_path = temporary_directory.path() / "image";

  Command command = mksquashfs_command(temporary_path, output.encoding.codec, source_date.value_or(now()));
  const image::NodePtr runnable_tree = add_runtime_files(tree, config, contents);
  run_with_tar_input(std::move(command), runnable_tree, contents);

  Fd::open(temporary_path, O_RDONLY).sync();
  fs::rename(temporary_path, final_path);
}

}  // namespace slipway::exporter

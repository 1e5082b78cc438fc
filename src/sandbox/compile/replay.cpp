// Writes a cached result through system calls of the compiler's own process. So each file gets the owner and
// the mode that the compiler would have given it, and a full disk or a missing permission is noticed.

#include "sandbox/compile/replay.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

namespace slipway::sandbox {
namespace {

constexpr auto kWorkingDirectory = static_cast<uint64_t>(AT_FDCWD);

bool write_all(Puppet& puppet, uint64_t descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view chunk = bytes.substr(0, Puppet::kBufferSize);
    const int64_t written = puppet.call(SYS_write, {descriptor, puppet.pass(chunk), chunk.size()});
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

bool write_output(Puppet& puppet, const compiles::Output& output, std::string_view content,
                  const compiles::FileView& files) {
  const uint64_t path = puppet.pass(output.path + '\0');

  // Compilers replace an old object file, but overwrite an old text file. They overwrite an empty file too,
  // because the program that has just created that file may still hold it open.
  const std::optional<compiles::FoundFile> old_file = files.find(output.path);
  const bool is_binary = content.find('\0') != std::string_view::npos;
  if (is_binary && old_file && old_file->has_content())
    puppet.call(SYS_unlinkat, {kWorkingDirectory, path, 0});

  const uint64_t mode = output.is_executable ? 0777 : 0666;
  const int64_t result =
      puppet.call(SYS_openat, {kWorkingDirectory, path, O_WRONLY | O_CREAT | O_TRUNC, mode});
  if (result < 0) return false;

  const auto descriptor = static_cast<uint64_t>(result);
  const bool is_written = write_all(puppet, descriptor, content);
  return puppet.call(SYS_close, {descriptor}) == 0 && is_written;
}

// Some compilers write through a link or into a FIFO, and others replace it.
bool is_special(const std::string& path, const compiles::FileView& files) {
  const std::optional<compiles::FoundFile> file = files.find(path, compiles::FinalLink::Keep);
  return file && (!file->is_regular() || file->status.st_nlink > 1);
}

}  // namespace

bool replay(Puppet& puppet, const compiles::Recorded& result, const compiles::FileView& files) {
  for (const compiles::Output& output : result.record.outputs) {
    if (is_special(output.path, files)) return false;
  }
  for (size_t i = 0; i < result.files.size(); ++i) {
    if (!write_output(puppet, result.record.outputs[i], result.files[i], files)) return false;
  }
  // A compiler does not fail because its warnings cannot be printed.
  for (const compiles::Message& message : result.record.messages)
    write_all(puppet, message.descriptor, message.text);
  return true;
}

}  // namespace slipway::sandbox

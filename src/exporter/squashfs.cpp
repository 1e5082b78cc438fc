#include "exporter/squashfs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <future>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "image/tar_stream.hpp"

namespace slipway::exporter {
namespace {

std::string shell_words(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += shell_quote(word) + " ";
  return text;
}

// As in Docker, arguments take the place of CMD, and follow ENTRYPOINT.
std::string start_script(const image::Config& config) {
  const bool has_neither = config.cmd.empty() && config.entrypoint.empty();
  return fmt::format("[ $# -gt 0 ] || set -- {}\nexec {}\"$@\"\n",
                     has_neither ? "/bin/sh" : shell_words(config.cmd), shell_words(config.entrypoint));
}

bool is_shell_name(const std::string& name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

image::NodePtr with_runtime_files(const image::NodePtr& tree, const image::Config& config,
                                  store::ContentStore& contents) {
  image::TreeEditor editor(tree);
  const auto put = [&](const char* name, const std::string& text, uint16_t mode) {
    const RootPath path = editor.resolve(RootPath(name), image::LastLink::Keep);
    editor.make_directories(path.parent(), {});
    editor.put(path, image::make_node({.type = image::FileType::Regular,
                                       .mode = mode,
                                       .size = text.size(),
                                       .content = contents.add(text)}));
  };
  for (const char* name : {"/dev", "/proc", "/sys", "/home", "/root", "/tmp", "/var/tmp"}) {
    const uint16_t mode = std::string_view(name).ends_with("tmp") ? 01777 : 0755;
    const RootPath path = editor.resolve(RootPath(name), image::LastLink::Follow);
    editor.make_directories(path.parent(), {});
    if (!editor.find(path)) editor.make_directories(path, {.mode = mode});
  }
  for (const char* name : {"/etc/hosts", "/etc/resolv.conf"}) {
    if (!editor.find(editor.resolve(RootPath(name), image::LastLink::Keep))) put(name, "", 0644);
  }
  std::string exports = "#!/bin/sh\n";
  const image::NodePtr own =
      editor.find(editor.resolve(RootPath("/etc/environment"), image::LastLink::Follow));
  std::string lines =
      own && own->info.size > 0 ? contents.read_all(own->info.content, own->info.size) + "\n" : "";
  for (const std::string& entry : config.env) {
    const std::string name = cut(entry, '=').before;
    // Apptainer's own shell keeps the backslash of the usual way to write an apostrophe.
    if (is_shell_name(name))
      exports +=
          "export " + name + "='" + replace_all(cut(entry, '=').after.value_or(""), "'", "'\"'\"'") + "'\n";
    if (entry.find('\n') == std::string::npos) lines += entry + "\n";
  }
  // Apptainer binds the host's driver here for --nv and --rocm.
  editor.make_directories(RootPath("/.singularity.d/libs"), {});
  put("/.singularity.d/env/10-docker2singularity.sh", exports, 0755);
  put("/.singularity.d/env/99-base.sh",
      "#!/bin/sh\nexport LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/.singularity.d/libs\"\n",
      0755);
  put("/.singularity.d/runscript", "#!/bin/sh\n" + start_script(config), 0755);
  put("/.singularity.d/labels.json", dump_json(Json(config.labels)) + "\n", 0644);
  put("/etc/environment", lines, 0644);
  put("/etc/rc",
      "cd " + shell_quote(config.working_dir.empty() ? "/" : config.working_dir) + " || exit\n" +
          start_script(config),
      0644);
  return editor.finish();
}

std::vector<std::string> codec_options(const image::Codec& codec) {
  if (codec.compression == image::Compression::None) return {"-noI", "-noD", "-noF", "-noX"};
  // Its own defaults, 9 and 15, take many times as long for a few percent.
  return {"-comp", codec.compression == image::Compression::Zstd ? "zstd" : "gzip", "-Xcompression-level",
          std::to_string(std::max(1, codec.level.value_or(3)))};
}

}  // namespace

void require_squashfs() { require_program("mksquashfs", "squashfs-tools"); }

void write_squashfs(const Output& output, const image::NodePtr& tree, const image::Config& config,
                    store::ContentStore& contents, std::optional<int64_t> fixed_time) {
  const fs::path path = fs::weakly_canonical(fs::absolute(output.dest));
  fs::create_directories(path.parent_path());
  const TempDir aside(path.parent_path());
  const std::string time = std::to_string(fixed_time.value_or(now()) / kNanosecondsPerSecond);
  Pipe tar = Pipe::create();
  Command command{.args = {"mksquashfs",
                           "-",
                           aside.path() / "image",
                           "-tar",
                           "-quiet",
                           "-no-progress",
                           "-exit-on-error",
                           "-mem",
                           "256M",
                           "-processors",
                           std::to_string(usable_cores()),
                           "-root-mode",
                           "755",
                           "-root-uid",
                           "0",
                           "-root-gid",
                           "0",
                           "-root-time",
                           time,
                           "-mkfs-time",
                           time},
                  .env = {"SOURCE_DATE_EPOCH"}};
  std::ranges::move(codec_options(output.encoding.codec), std::back_inserter(command.args));
  const image::NodePtr whole = with_runtime_files(tree, config, contents);
  std::future<void> written = std::async(std::launch::async, [&] {
    FileWriter out(std::move(tar.write));
    image::write_tar(whole, image::TarStream::Kind::Files, contents, out);
  });
  // Closing it frees the writer, however the program ends.
  Fd reading = std::move(tar.read);
  command.input_from = &reading;
  const CommandResult result = run_command(command);
  if (result.status != 0)
    throw Error(Fault::Host, "mksquashfs failed: " + printable(trim(result.errors.substr(0, 400))))
        .remedy("check the free space there, and that squashfs-tools is 4.5 or later");
  // It stops reading at the archive's end mark.
  NullWriter rest;
  FileReader unread(std::move(reading));
  copy(unread, rest);
  written.get();
  Fd::open(aside.path() / "image", O_RDONLY).sync();
  fs::rename(aside.path() / "image", path);
}

}  // namespace slipway::exporter

// Looks for stack.toml (a TOML description of an image) or a Dockerfile in a directory, and reads a
// Dockerfile from a path or from standard input.

#include "driver/build_files.hpp"

#include <fcntl.h>

#include "base/stream.hpp"
#include "base/text.hpp"
#include "dockerfile/limits.hpp"
#include "driver/stack_file.hpp"

namespace slipway::driver {

const std::vector<std::string>& dockerfile_names() {
  static const std::vector<std::string> names{"Dockerfile", "Containerfile", "dockerfile"};
  return names;
}

std::vector<std::string> build_files_in(const fs::path& directory) {
  std::vector<std::string> names;
  if (fs::exists(directory / "stack.toml")) names.emplace_back("stack.toml");
  for (const std::string& name : dockerfile_names()) {
    if (fs::exists(directory / name)) names.push_back(name);
  }
  return names;
}

fs::path find_build_file(const fs::path& directory) {
  const std::vector<std::string> names = build_files_in(directory);
  if (names.empty()) throw no_build_file_in(directory);
  if (names.size() > 1 && is_stack_file(names[0])) {
    throw Error(Fault::Input, quote(directory.string()) + " holds both stack.toml and " + names[1])
        .remedy("choose one with -f");
  }
  return (directory / names[0]).lexically_normal();
}

Error no_build_file_in(const std::string& context) {
  return Error(Fault::Input, "there is no stack.toml, Dockerfile or Containerfile in " + quote(context))
      .remedy("name the file with -f, or give the directory that holds it");
}

dockerfile::Dockerfile read_dockerfile(const std::string& file) {
  if (file == "-") {
    FileReader input(Fd::duplicate(0, "standard input"));
    return dockerfile::parse(input.read_all(dockerfile::kMaxFileSize, "<stdin>"), "<stdin>");
  }
  if (!fs::exists(file) || fs::is_directory(file)) {
    throw Error(Fault::Input, "the Dockerfile " + quote(file) + " is not a file")
        .remedy("a path in -f starts at the current directory, and a path in a bake file at the context");
  }
  FileReader reader(Fd::open(file, O_RDONLY));
  return dockerfile::parse(reader.read_all(dockerfile::kMaxFileSize, file), file);
}

}  // namespace slipway::driver

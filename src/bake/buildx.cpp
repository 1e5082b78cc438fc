// Runs `docker buildx bake --print` or `--list`, and reads the JSON that comes back.

#include "bake/buildx.hpp"

#include "bake/json/json_syntax.hpp"
#include "bake/print.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

// The start of a command line that runs the client. Empty if the client is not installed.
std::vector<std::string> find_buildx() {
  if (const std::optional<fs::path> docker = find_program("docker")) {
    // Podman's `docker` has a buildx command too, which cannot bake.
    const CommandResult version = run_command({.args = {*docker, "buildx", "version"}});
    if (version.status == 0 && version.output.find("buildx") != std::string::npos) return {*docker, "buildx"};
  }
  for (const char* name : {"docker-buildx", "buildx"}) {
    if (const std::optional<fs::path> program = find_program(name)) return {*program};
  }
  return {};
}

// buildx 0.29 accepts --set for these attributes, but loses the value.
bool is_lost_by_buildx(const Override& change) {
  return change.attribute == "network" || change.attribute == "no-cache-filter" ||
         change.attribute == "ulimits";
}

// The client writes an excerpt of the file, and then a line such as "ERROR: FILE:3,5-9: CAUSE".
Error buildx_failure(const CommandResult& result) {
  std::string_view cause = trim(result.errors);
  const size_t last_error = cause.rfind("ERROR: ");
  if (last_error != std::string_view::npos) cause.remove_prefix(last_error);
  consume_prefix(cause, "ERROR: ");

  return Error(Fault::Input,
               "docker buildx cannot read the bake files: " + printable(replace_all(cause, "\n", " ")))
      .remedy("correct the files or the flags until docker buildx bake --print accepts them");
}

std::string printed_text(const Value& map, const char* key) {
  const Value* member = map.find(key);
  return member ? member->text() : "";
}

Target read_printed_target(const Value& printed) {
  Target target{.name = printed.key};
  for (const Value& member : printed.members()) {
    const Attribute* attribute = find_attribute(member.key);
    if (!attribute) {
      throw Error(Fault::Input, "the attribute " + quote(member.key) + " of the target " +
                                    quote(target.name) + " is not supported")
          .remedy("remove the attribute from the bake file");
    }
    read_attribute(*attribute, member, target);
  }
  target.positions.clear();  // the lines of the client's output mean nothing to the user
  unescape_templates(target);
  return target;
}

}  // namespace

Buildx::Buildx(const std::vector<std::shared_ptr<const SourceFile>>& files, const Error& reason) {
  command_.args = find_buildx();
  if (command_.args.empty()) {
    Error error = Error(Fault::Input, std::string(reason.what()) + ", which is not installed")
                      .remedy(
                          "install the buildx client, which needs no daemon; or save the output of "
                          "docker buildx bake --print on another machine, and give that file to -f");
    error.locate(reason.place().value());
    throw error;
  }

  // For an S3 cache, the client would ask the EC2 metadata service for credentials that Slipway never uses.
  command_.env = {"AWS_EC2_METADATA_DISABLED=true"};
  command_.args.insert(command_.args.end(), {"bake", "--progress=quiet"});

  for (const std::shared_ptr<const SourceFile>& file : files) {
    // Standard input and pipes have been read already, and cannot be read again.
    const bool is_consumed = !fs::is_regular_file(file->name) || file->name.starts_with("/dev/");
    if (is_consumed && !command_.input.empty()) {
      throw Error(Fault::Input, "only one bake file can come from a pipe").remedy("save the others as files");
    }
    if (is_consumed) command_.input = file->text;
    command_.args.push_back("--file=" + (is_consumed ? "-" : file->name));
  }
}

Value Buildx::run(const std::vector<std::string>& arguments) const {
  Command command = command_;
  command.args.insert(command.args.end(), arguments.begin(), arguments.end());

  const CommandResult result = run_command(command);
  if (result.status != 0) throw buildx_failure(result);
  return parse_json_file(
      std::make_shared<SourceFile>(SourceFile{"<output of docker buildx>", result.output}));
}

Selection Buildx::select(const std::vector<std::string>& names,
                         const std::vector<Override>& overrides) const {
  std::vector<std::string> arguments{"--print"};
  std::vector<Override> own_overrides;
  for (const Override& change : overrides) {
    if (is_lost_by_buildx(change)) {
      own_overrides.push_back(change);
    } else {
      arguments.push_back("--set=" + change.flag_value);
    }
  }
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), names.begin(), names.end());
  const Value document = run(arguments);

  Selection selection;
  if (const Value* groups = document.find("group")) {
    for (const Value& printed : groups->members()) {
      Group& group = selection.groups[printed.key];
      group.description = printed_text(printed, "description");
      if (const Value* members = printed.find("targets")) group.members = members->texts();
    }
  }
  if (const Value* targets = document.find("target")) {
    for (const Value& printed : targets->members()) {
      Target target = read_printed_target(printed);
      apply_overrides(own_overrides, target);
      normalize_target(target);
      selection.targets[printed.key] = std::move(target);
    }
  }
  return selection;
}

std::vector<ListedTarget> Buildx::list_targets() const {
  const Value list = run({"--list=type=targets,format=json"});
  std::vector<ListedTarget> targets;
  for (const Value& item : list.items()) {
    targets.push_back({.name = printed_text(item, "name"),
                       .description = printed_text(item, "description"),
                       .is_group = printed_text(item, "group") == "true"});
  }
  return targets;
}

std::vector<Variable> Buildx::list_variables() const {
  const Value list = run({"--list=type=variables,format=json"});
  std::vector<Variable> variables;
  for (const Value& item : list.items()) {
    Variable variable{.name = printed_text(item, "name"),
                      .description = printed_text(item, "description"),
                      .type = printed_text(item, "type")};
    if (const Value* value = item.find("value")) variable.value = value->text();
    variables.push_back(std::move(variable));
  }
  return variables;
}

}  // namespace slipway::bake

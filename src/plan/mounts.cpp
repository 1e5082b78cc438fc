// RUN --mount.

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "plan/arguments.hpp"
#include "plan/steps.hpp"

namespace slipway::plan {
namespace {

// Every spelling of a key, with the one that it is kept under.
const std::map<std::string, std::string>& spellings() {
  static const std::map<std::string, std::string> all{{"type", "type"},
                                                      {"from", "from"},
                                                      {"source", "source"},
                                                      {"src", "source"},
                                                      {"target", "target"},
                                                      {"dst", "target"},
                                                      {"destination", "target"},
                                                      {"readonly", "ro"},
                                                      {"ro", "ro"},
                                                      {"readwrite", "rw"},
                                                      {"rw", "rw"},
                                                      {"required", "required"},
                                                      {"size", "size"},
                                                      {"id", "id"},
                                                      {"sharing", "sharing"},
                                                      {"mode", "mode"},
                                                      {"uid", "uid"},
                                                      {"gid", "gid"},
                                                      {"env", "env"}};
  return all;
}

void check_key(const dockerfile::MountField& field, const InstructionContext& here) {
  const auto found = spellings().find(field.key);
  if (found == spellings().end()) {
    std::vector<std::string> keys;
    for (const auto& spelling : spellings()) keys.push_back(spelling.first);
    throw here.error("a mount has no option " + quote(field.key), field.key.empty() ? "--mount" : field.key)
        .remedy(suggest(field.key, keys,
                        "write key=value pairs, joined by commas with no blanks: " + join(keys, ", ")));
  }
  const std::string& key = found->second;
  if (!field.value && key != "ro" && key != "rw" && key != "required") {
    throw here.error("the mount option " + field.key + " needs a value", field.key)
        .remedy("write " + field.key + "=VALUE");
  }
}

// The expanded options of one mount. The last of a key wins.
class MountOptions {
 public:
  MountOptions(const dockerfile::MountFields& fields, const InstructionContext& here) : here_(here) {
    for (const auto& field : fields) {
      const std::string& key = spellings().at(field.key);
      const std::string value = field.value.value_or("true");
      values_[key] = key == "from" ? value : here.scope.word(value);
      if (key == "ro" || key == "rw") values_.erase(key == "ro" ? "rw" : "ro");
    }
    type_ = choice("type", {"bind", "cache", "tmpfs", "secret", "ssh"});
  }

  const std::string& type() const { return type_; }
  bool has(const std::string& key) const { return values_.contains(key); }
  std::string text(const std::string& key) const { return has(key) ? values_.at(key) : ""; }

  // The first choice is the default.
  std::string choice(const std::string& key, const std::vector<std::string>& choices) const {
    std::string value = has(key) ? lower(text(key)) : choices.front();
    if (std::ranges::count(choices, value) == 0)
      throw invalid(key, suggest(value, choices, "use one of " + join(choices, ", ")));
    return value;
  }

  bool truth(const std::string& key) const {
    const std::optional<bool> value = has(key) ? parse_bool(text(key)) : false;
    if (!value) throw invalid(key, "use true or false");
    return *value;
  }

  bool writable() const {
    if (has("ro")) return !truth("ro");
    return has("rw") ? truth("rw") : type_ != "bind";
  }

  std::optional<uint32_t> id_number(const std::string& key) const {
    const auto number = parse_number<uint32_t>(text(key));
    if (has(key) && !number) throw invalid(key, "give a number; names are not looked up here");
    return number;
  }

  std::optional<uint16_t> mode() const {
    const auto number = parse_number<uint16_t>(text("mode"), 8);
    if (has("mode") && (!number || *number > 07777))
      throw invalid("mode", "give an octal number, such as 0755");
    return number;
  }

  // Every unit is a power of 1024 here, as in Docker.
  uint64_t size() const {
    std::string value = lower(text("size"));
    if (value.ends_with('b') && !value.ends_with("ib")) value.pop_back();
    const std::optional<uint64_t> bytes = has("size") ? parse_size(value) : 0;
    if (!bytes) throw invalid("size", "give a size, such as 512m or 2g");
    return *bytes;
  }

  void forbid(const std::vector<std::string>& keys) const {
    for (const std::string& key : keys) {
      if (has(key))
        throw error("a mount of type " + type_ + " takes no " + key, key)
            .remedy("remove it, or change the type");
    }
  }

  Error error(std::string cause, const std::string& key) const {
    const bool found = here_.written.text.find(key + '=') != std::string::npos;
    return here_.error(std::move(cause), found ? key + '=' : "--mount");
  }

 private:
  Error invalid(const std::string& key, std::string remedy) const {
    return error("the " + key + " of a mount cannot be " + quote(text(key)), key).remedy(std::move(remedy));
  }

  const InstructionContext& here_;
  std::map<std::string, std::string> values_;
  std::string type_;
};

RootPath target_of(const MountOptions& options, const std::string& fallback, const InstructionContext& here) {
  const std::string text = options.text("target");
  RootPath target = RootPath(here.config.working_dir).resolve(text.empty() ? fallback : text);
  if (target.is_root()) {
    if (!text.starts_with('/')) here.scope.use_base();
    throw options
        .error(
            text.empty() ? "the mount has no target" : "a mount cannot have the root directory as its target",
            "target")
        .remedy("give it target=/some/directory");
  }
  return target;
}

Mount bind_mount(const MountOptions& options, const InstructionContext& here) {
  options.forbid({"required", "size", "sharing", "mode", "uid", "gid"});
  const std::string from = options.text("from");
  return {target_of(options, "", here),
          BindMount{from.empty() ? Source{Source::Kind::Context} : here.find_source(from),
                    RootPath(options.text("source")), options.writable()}};
}

Mount cache_mount(const MountOptions& options, const InstructionContext& here) {
  options.forbid({"required", "size"});
  CacheMount cache{.id = options.text("id"),
                   .source = RootPath(options.text("source")),
                   .uid = options.id_number("uid"),
                   .gid = options.id_number("gid"),
                   .mode = options.mode(),
                   .writable = options.writable()};
  if (cache.id.empty()) {
    const std::string target = options.text("target");
    cache.id = target.starts_with('/') ? RootPath(target).str() : "./" + RootPath(target).relative();
  }
  const std::string space = given_argument(here.scope.planning().options, "BUILDKIT_CACHE_MOUNT_NS");
  if (!space.empty()) cache.id = space + '/' + cache.id;
  const std::string sharing = options.choice("sharing", {"shared", "private", "locked"});
  if (sharing != "shared") cache.sharing = sharing == "locked" ? Sharing::Locked : Sharing::Private;
  if (const std::string from = options.text("from"); !from.empty()) cache.from = here.find_source(from);
  return {target_of(options, "", here), std::move(cache)};
}

Mount tmpfs_mount(const MountOptions& options, const InstructionContext& here) {
  options.forbid({"required", "sharing", "mode", "uid", "gid", "from"});
  return {target_of(options, "", here), TmpfsMount{options.size(), options.writable()}};
}

Mount secret_mount(const MountOptions& options, const InstructionContext& here) {
  options.forbid({"size", "sharing", "from"});
  if (!options.text("id").empty() && !options.text("source").empty()) {
    throw options.error("a secret mount takes an id or a source, not both", "id")
        .remedy("keep the id, and name the file when you build: --secret id=NAME,src=FILE");
  }
  SecretMount secret{.id = options.text("id") + options.text("source"),
                     .variable = options.text("env"),
                     .required = options.truth("required"),
                     .uid = options.id_number("uid").value_or(0),
                     .gid = options.id_number("gid").value_or(0),
                     .mode = options.mode().value_or(0400)};
  if (secret.id.empty()) secret.id = RootPath(options.text("target")).name();
  if (secret.id.empty())
    throw options.error("the secret mount names no secret", "id").remedy("give it id=NAME");
  if (options.has("env") && secret.variable.empty()) secret.variable = secret.id;
  secret.as_file = !options.has("env") || !options.text("target").empty();
  return {target_of(options, "/run/secrets/" + RootPath(secret.id).name(), here), std::move(secret)};
}

Mount ssh_mount(const MountOptions& options, size_t number, const InstructionContext& here) {
  options.forbid({"size", "sharing", "from"});
  const std::string id = options.text("id");
  return {
      target_of(options, "/run/buildkit/ssh_agent." + std::to_string(number), here),
      SshMount{id.empty() ? "default" : id, options.truth("required"), options.id_number("uid").value_or(0),
               options.id_number("gid").value_or(0), options.mode().value_or(0600)}};
}

}  // namespace

std::vector<Mount> plan_mounts(const std::vector<dockerfile::MountFields>& mounts,
                               const InstructionContext& here) {
  for (const auto& fields : mounts) {
    for (const auto& field : fields) check_key(field, here);
  }
  std::vector<Mount> planned;
  size_t agents = 0;
  for (const auto& fields : mounts) {
    const MountOptions options(fields, here);
    const std::string& type = options.type();
    if (type == "bind") planned.push_back(bind_mount(options, here));
    if (type == "cache") planned.push_back(cache_mount(options, here));
    if (type == "tmpfs") planned.push_back(tmpfs_mount(options, here));
    if (type == "secret") planned.push_back(secret_mount(options, here));
    if (type == "ssh") planned.push_back(ssh_mount(options, agents++, here));
    here.scope.planning().budget.spend(sizeof(Mount) + planned.back().target.str().size());
  }
  return planned;
}

}  // namespace slipway::plan

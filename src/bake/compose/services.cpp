// Maps each key of a service's `build` section, and of its extension `x-bake`, to an attribute of a target.

#include "bake/compose/services.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "bake/compose/interpolation.hpp"
#include "bake/compose/yaml_syntax.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::bake {
namespace {

// The attribute that each key of `build` sets. `isolation` and `privileged` have no effect in buildx either.
const std::map<std::string, std::string> kBuildKeyAttributes{{"additional_contexts", "contexts"},
                                                             {"args", "args"},
                                                             {"cache_from", "cache-from"},
                                                             {"cache_to", "cache-to"},
                                                             {"context", "context"},
                                                             {"dockerfile", "dockerfile"},
                                                             {"dockerfile_inline", "dockerfile-inline"},
                                                             {"entitlements", "entitlements"},
                                                             {"extra_hosts", "extra-hosts"},
                                                             {"isolation", ""},
                                                             {"labels", "labels"},
                                                             {"network", "network"},
                                                             {"no_cache", "no-cache"},
                                                             {"no_cache_filter", "no-cache-filter"},
                                                             {"platforms", "platforms"},
                                                             {"privileged", ""},
                                                             {"provenance", "attest"},
                                                             {"pull", "pull"},
                                                             {"sbom", "attest"},
                                                             {"secrets", "secret"},
                                                             {"shm_size", "shm-size"},
                                                             {"ssh", "ssh"},
                                                             {"tags", "tags"},
                                                             {"target", "target"},
                                                             {"ulimits", "ulimits"}};

const std::vector<std::string> kExtensionKeys{"cache-from",      "cache-to", "contexts",  "no-cache",
                                              "no-cache-filter", "output",   "platforms", "pull",
                                              "secret",          "ssh",      "tags"};

// As buildx writes a size: "128m" gives "128MiB".
std::string compose_size_text(const Value& size) {
  // In Compose, "MB" means MiB too.
  std::string text = lower(size.text());
  if (text.ends_with('b') && !text.ends_with("ib")) text.pop_back();
  const std::optional<uint64_t> bytes = parse_size(text);
  if (!bytes) throw size.error(quote(size.text()) + " is not a size").remedy("write a size such as 2gb");

  const std::vector<std::string> units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto number = static_cast<double>(*bytes);
  size_t unit = 0;
  for (; number >= kKiB && unit + 1 < units.size(); ++unit) number /= kKiB;
  return fmt::format("{:.4g}{}", number, units[unit]);
}

std::string compose_ulimit_text(const Value& limit) {
  if (!limit.is_map()) return fmt::format("{0}={1}:{1}", limit.key, limit.text());

  const Value* soft = limit.find("soft");
  const Value* hard = limit.find("hard");
  if (!soft || !hard)
    throw limit.error("the limit is incomplete").remedy("give a number, or `soft` and `hard`");
  return fmt::format("{}={}:{}", limit.key, soft->text(), hard->text());
}

// Several addresses of one host are joined with commas.
void add_compose_host(const Value& item, Target::Map& hosts) {
  const std::string& text = item.text();
  const auto [name, address] = cut(text, text.find('=') == std::string::npos ? ':' : '=');
  if (!address) throw item.error(quote(text) + " has no address").remedy("write NAME=ADDRESS");

  const std::string bare_address = replace_all(replace_all(*address, "[", ""), "]", "");
  std::vector<std::string> addresses = split(hosts[name], ',');
  if (std::ranges::count(addresses, bare_address) == 0) addresses.push_back(bare_address);
  hosts[name] = join(addresses, ",");
}

std::vector<Entry> compose_attestation(const Value& setting) {
  std::string fields = setting.text();
  if (const std::optional<bool> is_enabled = parse_bool(fields)) {
    fields = *is_enabled ? "disabled=false" : "disabled=true";
  }
  return parse_entries(EntryKind::Attestation, "type=" + setting.key + "," + fields);
}

// A string stands for the list of its words.
Value words_to_list(const Value& value) {
  if (value.is_list() || value.is_map() || value.is_null()) return value;

  Value list{.type = Value::Type::List, .key = value.key, .position = value.position};
  std::istringstream words(value.scalar);
  for (std::string word; words >> word;) list.children.push_back(value.with_text(word));
  return list;
}

template <class Item>
void append_items(std::optional<std::vector<Item>>& list, const std::optional<std::vector<Item>>& more) {
  if (!more) return;
  if (!list) list.emplace();
  list->insert(list->end(), more->begin(), more->end());
}

class ServiceReader {
 public:
  ServiceReader(const ComposeProject& project, const Value& service, std::vector<Warning>& warnings)
      : project_(project), service_(service), warnings_(warnings) {}

  Target read(const Value& build) {
    target_.name = to_target_name(service_.key);
    check_target_name(target_.name, service_.position);

    for (const Value& setting : build.members()) {
      if (setting.key.starts_with("x-")) continue;
      try {
        read_setting(setting);
      } catch (Error& error) {
        error.locate(setting.position.place());
        throw;
      }
    }
    if (const Value* extension = build.find("x-bake")) read_extension(*extension);
    for (auto& [name, source] : target_.contexts) {
      std::string_view service_name = source;
      if (!consume_prefix(service_name, "service:")) continue;
      source = std::string(kTargetPrefix) + to_target_name(std::string(service_name));
    }

    const Value* image = service_.find("image");
    if (image && (!target_.tags || target_.tags->empty())) {
      target_.tags = std::vector{image->text()};
      target_.positions["tags"] = image->position;
    }
    return std::move(target_);
  }

 private:
  void read_setting(const Value& setting) {
    const std::string& key = setting.key;
    if (!kBuildKeyAttributes.contains(key)) {
      std::vector<std::string> keys;
      for (const auto& [known_key, attribute] : kBuildKeyAttributes) keys.push_back(known_key);
      throw setting.error("`build` has no key " + quote(key)).remedy(suggest(key, keys, "remove the key"));
    }

    const Attribute* attribute = find_attribute(kBuildKeyAttributes.at(key));
    const bool is_empty_text = setting.type == Value::Type::String && setting.scalar.empty();
    if (!attribute || setting.is_null() || is_empty_text) return;
    target_.positions[attribute->name] = setting.position;

    if (key == "args") {
      for (const Value& argument : setting.members()) read_argument(argument);
    } else if (key == "labels") {
      for (const Value& label : setting.members())
        target_.labels[label.key] = label.is_null() ? "" : text_of(label);
    } else if (key == "extra_hosts") {
      for (const Value& host : setting.items()) add_compose_host(host, target_.extra_hosts);
    } else if (key == "provenance" || key == "sbom") {
      append_items(target_.attestations, Target::Entries(compose_attestation(setting)));
    } else if (key == "secrets") {
      target_.secrets.emplace();
      for (const Value& secret : setting.items()) target_.secrets->push_back(secret_entry(secret));
    } else if (key == "ssh") {
      for (const Value& ssh : setting.members()) {
        append_items(target_.ssh, Target::Entries(parse_entries(EntryKind::Ssh, ssh.key + "=" + ssh.scalar)));
      }
    } else if (key == "shm_size") {
      target_.shm_size = compose_size_text(setting);
    } else if (key == "ulimits") {
      target_.ulimits.emplace();
      for (const Value& limit : setting.members()) target_.ulimits->push_back(compose_ulimit_text(limit));
    } else if (key == "no_cache_filter") {
      read_attribute(*attribute, words_to_list(setting), target_);
    } else if (key == "pull" || key == "no_cache") {
      if (setting.boolean()) read_attribute(*attribute, setting, target_);
    } else {
      read_attribute(*attribute, setting, target_);
    }
  }

  // YAML reads the version 3.10 as the number 3.1, which is rarely what the author meant.
  std::string text_of(const Value& value) {
    std::string text = compose_scalar_text(value);
    if (value.type == Value::Type::Number && text != value.scalar) {
      warnings_.push_back({.message = value.scalar + " is read as the number " + text,
                           .place = value.position.place(),
                           .remedy = "to keep the spelling, write \"" + value.scalar + "\" in quotes"});
    }
    return text;
  }

  // An argument without a value takes the service's environment variable, or else the project's.
  void read_argument(const Value& argument) {
    const std::string& name = argument.key;
    if (!argument.is_null()) {
      target_.args[name] = text_of(argument);
      return;
    }

    const Value* variables = service_.find("environment");
    if (const Value* variable = variables ? variables->find(name) : nullptr) {
      target_.args[name] = text_of(*variable);
      return;
    }

    if (project_.environment.contains(name)) target_.args[name] = project_.environment.at(name);
    const Value* files = service_.find("env_file");
    if (!files) return;
    for (const Value& file : files->items()) {
      const Value* path = file.find("path");
      const Value* required = file.find("required");
      const bool is_optional = required && !required->boolean();
      if (!path || (is_optional && !is_file(path->text()))) continue;

      const Environment from_file = read_env_file(path->text(), project_.environment);
      if (from_file.contains(name)) target_.args[name] = from_file.at(name);
    }
  }

  // `reference` is the name of a top-level secret, or a map with that name as its `source`.
  Entry secret_entry(const Value& reference) const {
    const Value* name = reference.is_map() ? reference.find("source") : &reference;
    const Value* secrets = project_.document.find("secrets");
    const Value* secret = name && secrets ? secrets->find(name->text()) : nullptr;

    if (secret) {
      if (const Value* file = secret->find("file")) return {{"id", name->text()}, {"src", file->text()}};
      if (const Value* variable = secret->find("environment"))
        return {{"id", name->text()}, {"env", variable->text()}};
    }
    throw reference.error("this secret has no source")
        .remedy("define it under the top-level key `secrets`, with `file` or `environment`");
  }

  // The lists of `x-bake` add to those of `build`.
  void read_extension(const Value& extension) {
    Target extra;
    for (const Value& setting : extension.members()) {
      if (std::ranges::count(kExtensionKeys, setting.key) == 0) {
        warnings_.push_back({.message = "the unknown key " + quote(setting.key) + " of x-bake is ignored",
                             .place = setting.position.place(),
                             .remedy = suggest(setting.key, kExtensionKeys, "remove the key")});
        continue;
      }
      const Attribute& attribute = *find_attribute(setting.key);
      const bool is_switch = attribute.in<Target::Switch>(extra) != nullptr;
      read_attribute(attribute, is_switch ? setting : words_to_list(setting), extra);
    }

    // merge_target() would replace these four.
    append_items(target_.tags, std::exchange(extra.tags, std::nullopt));
    append_items(target_.platforms, std::exchange(extra.platforms, std::nullopt));
    append_items(target_.cache_to, std::exchange(extra.cache_to, std::nullopt));
    target_.contexts.merge(std::exchange(extra.contexts, {}));
    merge_target(target_, extra);
  }

  const ComposeProject& project_;
  const Value& service_;
  std::vector<Warning>& warnings_;
  Target target_;
};

}  // namespace

void read_compose_services(const ComposeProject& project, Definitions& definitions,
                           std::vector<Warning>& warnings) {
  const Value* services = project.document.find("services");
  if (!services) return;

  Group& all = definitions.groups["default"];
  all.position = services->position;
  for (const Value& service : services->members()) {
    const Value* build = service.find("build");
    if (!build) continue;

    const Target target = ServiceReader(project, service, warnings).read(*build);
    definitions.add(target);
    all.members.push_back(target.name);
  }
}

}  // namespace slipway::bake

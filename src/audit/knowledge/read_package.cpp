// Parses one file of knowledge/packages. docs/knowledge.md describes the keys.

#include "audit/knowledge/read_package.hpp"

#include <re2/re2.h>

namespace slipway::audit {
namespace {

// Each of the next functions gives an empty result for an absent key.

std::string optional_text(const TomlValue& table, const char* key) {
  const TomlValue* value = table.find(key);
  return value == nullptr ? "" : value->text();
}

bool optional_flag(const TomlValue& table, const char* key) {
  const TomlValue* value = table.find(key);
  return value != nullptr && value->boolean();
}

template <class Item>
std::vector<Item> optional_list(const TomlValue& table, const char* key,
                                Item (*read_item)(const TomlValue&)) {
  std::vector<Item> items;
  if (const TomlValue* list = table.find(key)) {
    for (const TomlValue& item : list->items()) items.push_back(read_item(item));
  }
  return items;
}

std::vector<std::string> optional_texts(const TomlValue& table, const char* key) {
  return optional_list<std::string>(table, key, [](const TomlValue& item) { return item.text(); });
}

std::optional<gpu::Vendor> optional_vendor(const TomlValue& table, const char* key) {
  const std::string name = optional_text(table, key);
  if (name.empty()) return std::nullopt;
  if (name == "nvidia") return gpu::Vendor::Nvidia;
  if (name == "amd") return gpu::Vendor::Amd;
  throw table.find(key)->error("there is no vendor " + quote(name)).remedy("write nvidia or amd");
}

std::shared_ptr<const RE2> optional_pattern(const TomlValue& table, const char* key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return nullptr;
  auto pattern = std::make_shared<const RE2>(value->text(), RE2::Quiet);
  if (!pattern->ok()) throw value->error(pattern->error()).remedy("write a regular expression for RE2");
  return pattern;
}

void require_keys(const TomlValue& table, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (table.find(key) == nullptr)
      throw table.error("the key " + quote(key) + " is missing").remedy("add the key");
  }
}

Severity read_need_severity(const TomlValue& table) {
  const TomlValue* value = table.find("severity");
  if (value == nullptr) return Severity::Warning;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
    if (value->text() == name_of(severity)) return severity;
  }
  throw value->error("there is no such severity").remedy("write error, warning or note");
}

Need read_need(const TomlValue& table) {
  table.allow({"rule", "severity", "because", "what", "remedy", "for_gpus", "if_file", "programs",
               "libraries", "files", "variables", "writable", "user_name"});
  require_keys(table, {"rule", "because", "what", "remedy"});
  return {.rule = optional_text(table, "rule"),
          .severity = read_need_severity(table),
          .because = optional_text(table, "because"),
          .what = optional_text(table, "what"),
          .remedy = optional_text(table, "remedy"),
          .for_gpus = optional_vendor(table, "for_gpus"),
          .if_file = optional_text(table, "if_file"),
          .programs = optional_texts(table, "programs"),
          .libraries = optional_texts(table, "libraries"),
          .files = optional_texts(table, "files"),
          .variables = optional_texts(table, "variables"),
          .writable = optional_texts(table, "writable"),
          .user_name = optional_flag(table, "user_name")};
}

Agreement read_agreement(const TomlValue& table) {
  table.allow({"packages", "parts", "before"});
  require_keys(table, {"packages"});
  Agreement agreement{.packages = optional_texts(table, "packages"),
                      .before = leading_version(optional_text(table, "before"))};
  if (const TomlValue* parts = table.find("parts")) agreement.parts = parts->integer();
  return agreement;
}

OldModules read_old_modules(const TomlValue& table) {
  table.allow({"since", "built_for", "contain", "lack", "remedy"});
  require_keys(table, {"since", "built_for", "contain", "lack", "remedy"});
  return {.since = leading_version(optional_text(table, "since")),
          .built_for = optional_text(table, "built_for"),
          .contain = optional_text(table, "contain"),
          .lack = optional_text(table, "lack"),
          .remedy = optional_text(table, "remedy")};
}

Jit read_jit(const TomlValue& table) {
  table.allow({"vendor", "gpus_file", "gpus_variable"});
  return {.vendor = optional_vendor(table, "vendor"),
          .gpus_file = optional_text(table, "gpus_file"),
          .gpus_variable = optional_text(table, "gpus_variable")};
}

KernelDirectoryLayout read_kernel_directory(const TomlValue& table) {
  table.allow({"name", "pattern", "index", "tuning", "variable", "required"});
  require_keys(table, {"name", "pattern"});
  return {.name = optional_text(table, "name"),
          .pattern = optional_pattern(table, "pattern"),
          .index = optional_pattern(table, "index"),
          .tuning = optional_pattern(table, "tuning"),
          .variable = optional_text(table, "variable"),
          .required = optional_flag(table, "required")};
}

}  // namespace

PackageKnowledge read_package_knowledge(const TomlValue& file) {
  file.allow({"schema", "packages", "libraries", "loads", "needs", "agrees", "old_modules", "jit",
              "kernel_directory", "has_kernels", "symbol_version", "is_gpu_compiler", "must_be_found_first",
              "must_stay_unchanged", "paths"});
  PackageKnowledge known{.packages = optional_texts(file, "packages"),
                         .libraries = optional_texts(file, "libraries"),
                         .loads = optional_texts(file, "loads"),
                         .needs = optional_list(file, "needs", read_need),
                         .agreements = optional_list(file, "agrees", read_agreement),
                         .old_modules = optional_list(file, "old_modules", read_old_modules),
                         .has_kernels = optional_flag(file, "has_kernels"),
                         .symbol_version = optional_text(file, "symbol_version"),
                         .is_gpu_compiler = optional_flag(file, "is_gpu_compiler"),
                         .must_be_found_first = optional_flag(file, "must_be_found_first"),
                         .must_stay_unchanged = optional_flag(file, "must_stay_unchanged"),
                         .paths = optional_texts(file, "paths")};
  if (const TomlValue* table = file.find("jit")) known.jit = read_jit(*table);
  if (const TomlValue* table = file.find("kernel_directory"))
    known.kernel_directory = read_kernel_directory(*table);
  return known;
}

}  // namespace slipway::audit

// Writes and reads FileFacts member by member.
//
// fields_of() lists the members of each struct once, for both directions. The lists are structured bindings,
// so a member that is added to a struct but not to its list fails to compile.

#include "audit/facts_encoding.hpp"

#include <tuple>
#include <type_traits>

#include "base/encoding.hpp"

namespace slipway::audit {
namespace {

template <class Value, class Struct>
concept Is = std::is_same_v<std::remove_const_t<Value>, Struct>;

auto fields_of(Is<gpu::Target> auto& target) {
  auto& [vendor, processor, variant, ptx] = target;
  return std::tie(vendor, processor, variant, ptx);
}

auto fields_of(Is<gpu::Code> auto& code) {
  auto& [target, form, embedded] = code;
  return std::tie(target, form, embedded);
}

auto fields_of(Is<gpu::CodeList::Amount> auto& amount) {
  auto& [count, bytes, version] = amount;
  return std::tie(count, bytes, version);
}

auto fields_of(Is<gpu::CodeList> auto& list) {
  auto& [entries, fatbins_with_ptx, unreadable, has_kernels] = list;
  return std::tie(entries, fatbins_with_ptx, unreadable, has_kernels);
}

auto fields_of(Is<gpu::KpackReference> auto& reference) {
  auto& [kernel_name, search_paths] = reference;
  return std::tie(kernel_name, search_paths);
}

auto fields_of(Is<gpu::KpackArchive> auto& archive) {
  auto& [targets, kernel_names] = archive;
  return std::tie(targets, kernel_names);
}

auto fields_of(Is<ImportedSymbol> auto& symbol) {
  auto& [name, library] = symbol;
  return std::tie(name, library);
}

auto fields_of(Is<ExecutableInfo> auto& info) {
  auto& [machine, interpreter, x86_level, modules_offset, modules_size] = info;
  return std::tie(machine, interpreter, x86_level, modules_offset, modules_size);
}

auto fields_of(Is<DynamicInfo> auto& info) {
  auto& [machine, is_program, is_module, has_executable_stack, exports_new_strings, exports_old_strings,
         soname, build_id, needed, rpath, runpath, export_hashes, imports, defined_versions, needed_versions,
         markers] = info;
  return std::tie(machine, is_program, is_module, has_executable_stack, exports_new_strings,
                  exports_old_strings, soname, build_id, needed, rpath, runpath, export_hashes, imports,
                  defined_versions, needed_versions, markers);
}

auto fields_of(Is<BinaryFacts> auto& facts) {
  auto& [executable, dynamic, code, kpack_reference, damaged] = facts;
  return std::tie(executable, dynamic, code, kpack_reference, damaged);
}

// A structured binding cannot take apart a struct that has a base.
auto own_fields_of(Is<FileFacts> auto& facts) {
  return std::tie(facts.kpack_archive, facts.text, facts.credential_kind);
}

template <class Value>
concept Scalar = std::is_integral_v<Value> || std::is_enum_v<Value>;
template <class Value>
concept Optional = requires(Value value) {
  value.has_value();
};
template <class Value>
concept Tuple = requires {
  std::tuple_size<Value>::value;
};
template <class Value>
concept Map = requires {
  typename Value::mapped_type;
};

template <class Value>
void write_value(Encoder& out, const Value& value) {
  if constexpr (Scalar<Value>) {
    out.number(static_cast<uint64_t>(value));
  } else if constexpr (Is<Value, std::string>) {
    out.text(value);
  } else if constexpr (Optional<Value>) {
    out.boolean(value.has_value());
    if (value) write_value(out, *value);
  } else if constexpr (Tuple<Value>) {
    std::apply([&](const auto&... fields) { (write_value(out, fields), ...); }, value);
  } else if constexpr (std::ranges::range<Value>) {
    out.number(value.size());
    for (const auto& item : value) write_value(out, item);
  } else {
    write_value(out, fields_of(value));
  }
}

template <class Value>
void read_value(Decoder& in, Value& value) {
  if constexpr (Scalar<Value>) {
    value = static_cast<Value>(in.number());
  } else if constexpr (Is<Value, std::string>) {
    value = in.text();
  } else if constexpr (Optional<Value>) {
    if (in.boolean()) read_value(in, value.emplace());
  } else if constexpr (Tuple<Value>) {
    std::apply([&](auto&... fields) { (read_value(in, fields), ...); }, value);
  } else if constexpr (Map<Value>) {
    for (uint64_t left = in.number(); left > 0; --left) {
      typename Value::key_type key;
      read_value(in, key);
      read_value(in, value[key]);
    }
  } else if constexpr (std::ranges::range<Value>) {
    for (uint64_t left = in.number(); left > 0; --left) {
      typename Value::value_type item{};
      read_value(in, item);
      value.insert(value.end(), std::move(item));
    }
  } else {
    auto fields = fields_of(value);
    read_value(in, fields);
  }
}

}  // namespace

std::string encode_facts(const FileFacts* facts) {
  if (facts == nullptr) return "";
  Encoder out;
  write_value<BinaryFacts>(out, *facts);
  write_value(out, own_fields_of(*facts));
  return out.bytes();
}

std::unique_ptr<FileFacts> decode_facts(std::string_view bytes) {
  if (bytes.empty()) return nullptr;
  Decoder in(bytes);
  auto facts = std::make_unique<FileFacts>();
  read_value<BinaryFacts>(in, *facts);
  auto own_fields = own_fields_of(*facts);
  read_value(in, own_fields);
  return facts;
}

}  // namespace slipway::audit

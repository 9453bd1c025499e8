// What the layer reads from a SPIR-V module: a hash, its bindings, and a pipeline's local size and constants.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tickline::layer {

using sizes = std::array<std::uint32_t, 3>;

/// The CRC-32 of zlib and gzip, so that users can compute a shader's hash from its file.
inline std::uint32_t crc32(const void* data, std::size_t size) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> entries{};
    for (std::uint32_t index = 0; index < entries.size(); ++index) {
      entries[index] = index;
      for (int bit = 0; bit < 8; ++bit) entries[index] = entries[index] >> 1 ^ (entries[index] & 1) * 0xEDB88320U;
    }
    return entries;
  }();
  std::uint32_t sum = UINT32_MAX;
  for (const char byte : std::string_view(static_cast<const char*>(data), size)) {
    sum = sum >> 8 ^ table[(sum ^ static_cast<unsigned char>(byte)) & 0xFF];
  }
  return ~sum;
}

/// What a module's shaders may be given.
struct shader_interface {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> bindings;  // sets and bindings, in order
  bool has_push_constants = false;
  bool uses_addresses = false;
};

/// Trusts nothing in the module, and keeps none of its code.
class spirv_module {
 public:
  spirv_module(const std::uint32_t* words, std::size_t bytes) : hash(crc32(words, bytes)) {
    constexpr std::size_t header_words = 5;
    const std::size_t size = bytes / sizeof(std::uint32_t);
    if (size < header_words || words[0] != 0x07230203) return;
    for (std::size_t at = header_words; at < size;) {
      const std::size_t length = words[at] >> 16;
      if (length == 0 || length > size - at) return;
      if ((words[at] & 0xFFFF) == op_function) break;  // all declarations come before the first
      read(words[at] & 0xFFFF, {words + at + 1, length - 1});
      at += length;
    }
    readable_ = true;
    std::set<std::pair<std::uint32_t, std::uint32_t>> distinct;  // Several variables may be views of one buffer.
    for (const auto& [variable, place] : places_) distinct.insert(place);
    interface.bindings.assign(distinct.begin(), distinct.end());
  }

  /// Nothing if the module is damaged, or computes the size in a way that `evaluate` doesn't follow.
  [[nodiscard]] std::optional<sizes> local_size(std::string_view entry, const VkSpecializationInfo* given) const {
    const auto function = entry_points_.find(entry);
    if (!readable_ || function == entry_points_.end()) return std::nullopt;
    // The built-in overrides both execution modes.
    if (const auto built_in = constants_.find(workgroup_size_); built_in != constants_.end()) {
      return evaluate_all(built_in->second.operands, given);
    }
    if (const auto ids = size_ids_.find(function->second); ids != size_ids_.end()) {
      return evaluate_all(ids->second, given);
    }
    const auto literal = literal_sizes_.find(function->second);
    return literal != literal_sizes_.end() ? std::optional(literal->second) : std::nullopt;
  }

  /// "0=32 1=0.5", by constant id. Those that the module doesn't declare have no effect, and are left out.
  [[nodiscard]] std::string constants_text(const VkSpecializationInfo* given) const {
    std::map<std::uint32_t, std::string> values;
    for (const auto& [id, constant_id] : constant_ids_) {
      const auto declared = constants_.find(id);
      if (const auto value = given_value(constant_id, given); value && declared != constants_.end()) {
        values[constant_id] = number_text(*value, declared->second.type);
      }
    }
    std::string text;
    for (const auto& [constant_id, value] : values) {
      text.append(text.empty() ? "" : " ").append(std::to_string(constant_id)).append("=").append(value);
    }
    return text;
  }

  const std::uint32_t hash;
  shader_interface interface;

 private:
  enum opcode : std::uint32_t {
    op_entry_point = 15,
    op_execution_mode = 16,
    op_capability = 17,
    op_type_int = 21,
    op_type_float = 22,
    op_constant = 43,
    op_spec_constant = 50,
    op_spec_constant_op = 52,
    op_function = 54,
    op_variable = 59,
    op_decorate = 71,
    op_add = 128,
    op_subtract = 130,
    op_multiply = 132,
    op_divide_unsigned = 134,
    op_divide_signed = 135,
    op_shift_right = 194,
    op_shift_left = 196,
    op_execution_mode_id = 331,
  };

  struct operand_list {
    std::uint32_t operator[](std::size_t index) const { return index < size ? words[index] : 0; }
    [[nodiscard]] sizes three_from(std::size_t first) const {
      return {(*this)[first], (*this)[first + 1], (*this)[first + 2]};
    }

    const std::uint32_t* words;
    std::size_t size;
  };

  struct constant {
    std::uint32_t code;
    std::uint32_t type;
    sizes operands;
  };

  struct scalar {
    std::uint64_t bits;
    std::size_t bytes;
  };

  enum class number_kind : std::uint8_t { signed_integer, floating };

  void read(std::uint32_t code, operand_list operands) {
    constexpr std::uint32_t compute_model = 5, local_size_mode = 17, local_size_id_mode = 38;
    constexpr std::uint32_t spec_id = 1, built_in = 11, workgroup_size = 25;
    read_interface(code, operands);
    if (code == op_entry_point && operands.size > 2 && operands[0] == compute_model) {
      const auto* name = reinterpret_cast<const char*>(operands.words + 2);
      entry_points_[std::string(name, strnlen(name, (operands.size - 2) * sizeof(std::uint32_t)))] = operands[1];
    } else if (code == op_execution_mode && operands[1] == local_size_mode && operands.size == 5) {
      literal_sizes_[operands[0]] = operands.three_from(2);
    } else if (code == op_execution_mode_id && operands[1] == local_size_id_mode) {
      size_ids_[operands[0]] = operands.three_from(2);
    } else if (code == op_decorate && operands[1] == spec_id) {
      constant_ids_[operands[0]] = operands[2];
    } else if (code == op_decorate && operands[1] == built_in && operands[2] == workgroup_size) {
      workgroup_size_ = operands[0];
    } else if (code == op_type_float || (code == op_type_int && operands[2] != 0)) {
      kinds_[operands[0]] = code == op_type_float ? number_kind::floating : number_kind::signed_integer;
    } else if (code >= op_constant && code <= op_spec_constant_op && operands[1] != 0) {
      constants_[operands[1]] = {code, operands[0], operands.three_from(2)};
    }
  }

  void read_interface(std::uint32_t code, operand_list operands) {
    constexpr std::uint32_t binding = 33, descriptor_set = 34, push_constant_storage = 9, buffer_addresses = 5347;
    if (code == op_decorate && operands[1] == descriptor_set) places_[operands[0]].first = operands[2];
    if (code == op_decorate && operands[1] == binding) places_[operands[0]].second = operands[2];
    interface.has_push_constants |= code == op_variable && operands[2] == push_constant_storage;
    interface.uses_addresses |= code == op_capability && operands[0] == buffer_addresses;
  }

  static std::optional<scalar> given_value(std::uint32_t constant_id, const VkSpecializationInfo* given) {
    for (std::uint32_t index = 0; given != nullptr && index < given->mapEntryCount; ++index) {
      const VkSpecializationMapEntry& entry = given->pMapEntries[index];
      if (entry.constantID != constant_id || entry.size == 0 || entry.size > sizeof(std::uint64_t)) continue;
      if (std::uint64_t{entry.offset} + entry.size > given->dataSize) continue;
      scalar value{0, entry.size};
      std::memcpy(&value.bits, static_cast<const char*>(given->pData) + entry.offset, entry.size);
      return value;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string number_text(scalar value, std::uint32_t type) const {
    const auto kind = kinds_.find(type);
    if (kind == kinds_.end()) return std::to_string(value.bits);
    if (kind->second == number_kind::signed_integer) {
      const std::size_t unused_bits = 64 - 8 * value.bytes;
      return std::to_string(static_cast<std::int64_t>(value.bits << unused_bits) >> unused_bits);
    }
    float narrow = 0;
    double wide = 0;
    std::memcpy(&narrow, &value.bits, sizeof narrow);
    std::memcpy(&wide, &value.bits, sizeof wide);
    char text[32];
    if (value.bytes < sizeof narrow) {
      std::snprintf(text, sizeof text, "0x%x", static_cast<unsigned>(value.bits));
    } else {
      std::snprintf(text, sizeof text, "%g", value.bytes == sizeof narrow ? static_cast<double>(narrow) : wide);
    }
    return text;
  }

  [[nodiscard]] std::optional<sizes> evaluate_all(sizes ids, const VkSpecializationInfo* given) const {
    for (std::uint32_t& one : ids) {
      const std::optional<std::uint32_t> value = evaluate(one, given, 0);
      if (!value) return std::nullopt;
      one = *value;
    }
    return ids;
  }

  [[nodiscard]] std::optional<std::uint32_t> evaluate(std::uint32_t id, const VkSpecializationInfo* given,
                                                      int depth) const {
    constexpr int max_depth = 12;  // a damaged module's constants may form a cycle
    const auto found = constants_.find(id);
    if (found == constants_.end() || depth > max_depth) return std::nullopt;
    const auto& [code, type, operands] = found->second;
    if (code == op_spec_constant_op) {
      const auto left = evaluate(operands[1], given, depth + 1);
      const auto right = evaluate(operands[2], given, depth + 1);
      return left && right ? compute(operands[0], *left, *right) : std::nullopt;
    }
    if (code != op_constant && code != op_spec_constant) return std::nullopt;
    const auto constant_id = constant_ids_.find(id);
    const auto value = constant_id != constant_ids_.end() ? given_value(constant_id->second, given) : std::nullopt;
    return value ? static_cast<std::uint32_t>(value->bits) : operands[0];
  }

  static std::optional<std::uint32_t> compute(std::uint32_t code, std::uint32_t left, std::uint32_t right) {
    if (code == op_add) return left + right;
    if (code == op_subtract) return left - right;
    if (code == op_multiply) return left * right;
    const bool divides = code == op_divide_unsigned || (code == op_divide_signed && (left | right) <= INT32_MAX);
    if (divides && right != 0) return left / right;
    if (code == op_shift_right && right < 32) return left >> right;
    if (code == op_shift_left && right < 32) return left << right;
    return std::nullopt;
  }

  bool readable_ = false;
  std::uint32_t workgroup_size_ = 0;
  std::map<std::string, std::uint32_t, std::less<>> entry_points_;
  std::map<std::uint32_t, sizes> literal_sizes_;  // by function
  std::map<std::uint32_t, sizes> size_ids_;       // by function
  std::map<std::uint32_t, std::uint32_t> constant_ids_;
  std::map<std::uint32_t, number_kind> kinds_;  // by type; any other is unsigned
  std::map<std::uint32_t, constant> constants_;
  std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> places_;  // by variable
};

}  // namespace tickline::layer

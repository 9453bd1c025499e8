// Just enough of SPIR-V 1.3 to write the probe's compute kernels at run time, so that it needs no shader compiler.
// Every kernel has the same interface: two storage buffers, and push constants {uint count; float a; float b;}.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

namespace gpu_probe::spirv {

using id = uint32_t;
using words = std::vector<uint32_t>;

// The numbers here and below are those of the SPIR-V specification, section 3.
enum class op : uint16_t {
  extended_import = 11,
  extended_instruction = 12,
  memory_model = 14,
  entry_point = 15,
  execution_mode = 16,
  capability = 17,
  type_void = 19,
  type_bool = 20,
  type_integer = 21,
  type_float = 22,
  type_vector = 23,
  type_runtime_array = 29,
  type_structure = 30,
  type_pointer = 32,
  type_function = 33,
  constant = 43,
  function = 54,
  function_end = 56,
  variable = 59,
  load = 61,
  store = 62,
  access_chain = 65,
  decorate = 71,
  member_decorate = 72,
  composite_construct = 80,
  composite_extract = 81,
  unsigned_to_float = 112,
  integer_add = 128,
  float_add = 129,
  integer_multiply = 132,
  float_multiply = 133,
  dot = 148,
  unsigned_less = 176,
  float_less = 184,
  phi = 245,
  loop_merge = 246,
  selection_merge = 247,
  label = 248,
  branch = 249,
  branch_conditional = 250,
  return_void = 253,
};

enum storage_class : uint32_t { input = 1, push_constant = 9, storage_buffer = 12 };
enum decoration : uint32_t {
  block = 2,
  array_stride = 6,
  built_in = 11,
  binding = 33,
  descriptor_set = 34,
  offset = 35
};
enum class invocation : uint32_t { group = 26, local = 27, global = 28, lane = 41 };

struct push_constants {
  uint32_t count = 0;
  float a = 0;
  float b = 0;
};

class kernel_builder {
 public:
  // The buffers are arrays of floats, or of vectors of `element_width` floats.
  kernel_builder(uint32_t local_size, uint32_t element_width) : local_size_(local_size), element_width_(element_width) {
    const id nothing = type(op::type_void, {});
    append(body_, op::function, {nothing, main_, 0, type(op::type_function, {nothing})});
    begin_block(fresh_id());
  }

  id unsigned_type() { return type(op::type_integer, {32, 0}); }
  id float_type() { return type(op::type_float, {32}); }
  id bool_type() { return type(op::type_bool, {}); }
  id element_type() {
    return element_width_ == 1 ? float_type() : type(op::type_vector, {float_type(), element_width_});
  }

  id unsigned_constant(uint32_t value) { return global(op::constant, unsigned_type(), value, 0); }
  id float_constant(float value) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return global(op::constant, float_type(), bits, 0);
  }

  id emit(op code, id result_type, words operands) {
    const id result = fresh_id();
    operands.insert(operands.begin(), {result_type, result});
    append(body_, code, operands);
    return result;
  }

  id add(id left, id right) { return emit(op::integer_add, unsigned_type(), {left, right}); }
  id times(id value, uint32_t factor) {
    return emit(op::integer_multiply, unsigned_type(), {value, unsigned_constant(factor)});
  }
  id to_float(id value) { return emit(op::unsigned_to_float, float_type(), {value}); }
  id fused_multiply_add(id left, id right, id addend) {
    constexpr uint32_t fma = 50;
    return emit(op::extended_instruction, float_type(), {standard_library_, fma, left, right, addend});
  }

  id index_of(invocation which) {
    const id vector = type(op::type_vector, {unsigned_type(), 3});
    const id variable = input_variable(vector, which);
    return emit(op::composite_extract, unsigned_type(), {emit(op::load, vector, {variable}), 0});
  }

  // The thread's place in its subgroup.
  id lane() { return emit(op::load, unsigned_type(), {input_variable(unsigned_type(), invocation::lane)}); }

  id count_parameter() { return parameter(0, unsigned_type()); }
  id a_parameter() { return parameter(1, float_type()); }
  id b_parameter() { return parameter(2, float_type()); }

  id load(uint32_t buffer, id index) { return emit(op::load, element_type(), {element(buffer, index)}); }
  void store(uint32_t buffer, id index, id value) { append(body_, op::store, {element(buffer, index), value}); }

  struct loop_result {
    id iterations;
    words values;
  };

  // Carries floats through `step`, `count` times but at least once.
  loop_result loop(id count, const words& initial, const std::function<words(words)>& step) {
    constexpr uint32_t dont_unroll = 2;
    const id before = current_block_;
    const id header = fresh_id();
    const id body = fresh_id();
    const id after = fresh_id();
    append(body_, op::branch, {header});
    begin_block(header);
    // A phi names the value that comes round the loop, which doesn't exist yet: its place is filled in below.
    std::vector<size_t> places;
    const auto carry = [&](id value_type, id first_value) {
      const id carried = emit(op::phi, value_type, {first_value, before, 0, body});
      places.push_back(body_.size() - 2);
      return carried;
    };
    words values;
    for (const id value : initial) values.push_back(carry(float_type(), value));
    const id counter = carry(unsigned_type(), unsigned_constant(0));
    append(body_, op::loop_merge, {after, body, dont_unroll});
    append(body_, op::branch, {body});

    begin_block(body);
    loop_result result{add(counter, unsigned_constant(1)), step(values)};
    append(body_, op::branch_conditional,
           {emit(op::unsigned_less, bool_type(), {result.iterations, count}), header, after});
    for (size_t index = 0; index < result.values.size(); ++index) body_[places[index]] = result.values[index];
    body_[places.back()] = result.iterations;
    begin_block(after);
    return result;
  }

  void only_if(id condition, const std::function<void()>& then) {
    const id taken = fresh_id();
    const id after = fresh_id();
    append(body_, op::selection_merge, {after, 0});
    append(body_, op::branch_conditional, {condition, taken, after});
    begin_block(taken);
    then();
    append(body_, op::branch, {after});
    begin_block(after);
  }

  [[nodiscard]] words finish() const {
    constexpr uint32_t magic = 0x07230203;
    constexpr uint32_t version_1_3 = 0x00010300;
    constexpr uint32_t shader = 1;
    constexpr uint32_t group_non_uniform = 61;
    constexpr uint32_t logical_addressing = 0;
    constexpr uint32_t glsl_memory = 1;
    constexpr uint32_t compute = 5;
    constexpr uint32_t local_size_mode = 17;
    words module{magic, version_1_3, 0, next_id_, 0};
    append(module, op::capability, {shader});
    if (inputs_.count(invocation::lane) != 0) append(module, op::capability, {group_non_uniform});
    append(module, op::extended_import, with_text({standard_library_}, "GLSL.std.450"));
    append(module, op::memory_model, {logical_addressing, glsl_memory});
    words entry = with_text({compute, main_}, "main");
    for (const auto& used : inputs_) entry.push_back(used.second);
    append(module, op::entry_point, entry);
    append(module, op::execution_mode, {main_, local_size_mode, local_size_, 1, 1});
    for (const words* section : {&decorations_, &declarations_, &body_}) {
      module.insert(module.end(), section->begin(), section->end());
    }
    append(module, op::return_void, {});
    append(module, op::function_end, {});
    return module;
  }

 private:
  static void append(words& section, op code, const words& operands) {
    section.push_back(static_cast<uint32_t>(operands.size() + 1) << 16U | static_cast<uint32_t>(code));
    section.insert(section.end(), operands.begin(), operands.end());
  }

  static words with_text(words operands, std::string_view text) {
    const size_t first = operands.size();
    operands.resize(first + text.size() / 4 + 1);
    for (size_t index = 0; index < text.size(); ++index) {
      operands[first + index / 4] |= static_cast<uint32_t>(text[index]) << (8 * (index % 4));
    }
    return operands;
  }

  id fresh_id() { return next_id_++; }

  void begin_block(id label) {
    append(body_, op::label, {label});
    current_block_ = label;
  }

  // SPIR-V forbids declaring a type or a decoration twice, so declarations are remembered by their operands.
  id& declared(op code, const words& operands) { return declared_[{code, operands}]; }

  id type(op code, words operands) {
    id& result = declared(code, operands);
    if (result != 0) return result;
    result = fresh_id();
    operands.insert(operands.begin(), result);
    append(declarations_, code, operands);
    return result;
  }

  id global(op code, id result_type, uint32_t operand, uint32_t identity) {
    id& result = declared(code, {result_type, operand, identity});
    if (result != 0) return result;
    result = fresh_id();
    append(declarations_, code, {result_type, result, operand});
    return result;
  }

  id global_variable(id pointee, storage_class storage, uint32_t identity) {
    return global(op::variable, type(op::type_pointer, {storage, pointee}), storage, identity);
  }

  void decorate(op code, const words& operands) {
    id& target = declared(code, operands);
    if (target == 0) append(decorations_, code, operands);
    target = operands.front();
  }

  id input_variable(id value_type, invocation which) {
    const id variable = global_variable(value_type, input, static_cast<uint32_t>(which));
    decorate(op::decorate, {variable, built_in, static_cast<uint32_t>(which)});
    return inputs_[which] = variable;
  }

  id block_variable(const words& members, storage_class storage, uint32_t identity) {
    const id structure = type(op::type_structure, members);
    decorate(op::decorate, {structure, block});
    for (uint32_t member = 0; member < members.size(); ++member) {
      decorate(op::member_decorate, {structure, member, offset, 4 * member});
    }
    return global_variable(structure, storage, identity);
  }

  id parameter(uint32_t member, id member_type) {
    const id variable = block_variable({unsigned_type(), float_type(), float_type()}, push_constant, 0);
    const id pointer_type = type(op::type_pointer, {push_constant, member_type});
    return emit(op::load, member_type, {emit(op::access_chain, pointer_type, {variable, unsigned_constant(member)})});
  }

  id element(uint32_t buffer, id index) {
    const id array = type(op::type_runtime_array, {element_type()});
    decorate(op::decorate, {array, array_stride, 4 * element_width_});
    const id variable = block_variable({array}, storage_buffer, buffer);
    decorate(op::decorate, {variable, descriptor_set, 0});
    decorate(op::decorate, {variable, binding, buffer});
    const id pointer_type = type(op::type_pointer, {storage_buffer, element_type()});
    return emit(op::access_chain, pointer_type, {variable, unsigned_constant(0), index});
  }

  uint32_t local_size_;
  uint32_t element_width_;
  id next_id_ = 1;
  id main_ = fresh_id();
  id standard_library_ = fresh_id();
  id current_block_ = 0;
  std::map<invocation, id> inputs_;
  std::map<std::pair<op, words>, id> declared_;
  words decorations_;
  words declarations_;
  words body_;
};

}  // namespace gpu_probe::spirv

// The probe's kernels. Their inputs arrive as push constants, so that no compiler can work out the results.
#pragma once

#include <cstdint>

#include "spirv.hpp"

namespace gpu_probe {

constexpr uint32_t source_buffer = 0;
constexpr uint32_t result_buffer = 1;

// One thread keeps `variables` floats live: value i starts as a + i * b, and each iteration multiplies it by the one
// before it. A group writes the iterations that it ran, then its values. With a = 1 and b = 0 they all stay 1, so
// that neither infinities nor denormals change the timing.
inline spirv::words ring_kernel(uint32_t variables) {
  spirv::kernel_builder kernel(1, 1);
  const spirv::id step = kernel.b_parameter();
  // The lane is 0 in practice, but it stops compilers from keeping the values in registers that a subgroup shares.
  const spirv::id first = kernel.fused_multiply_add(kernel.to_float(kernel.lane()), step, kernel.a_parameter());
  spirv::words initial;
  for (uint32_t index = 0; index < variables; ++index) {
    initial.push_back(kernel.fused_multiply_add(kernel.float_constant(static_cast<float>(index)), step, first));
  }
  const auto ring = kernel.loop(kernel.count_parameter(), initial, [&](spirv::words values) {
    spirv::id neighbour = values.back();
    for (spirv::id& value : values) {
      value = kernel.emit(spirv::op::float_multiply, kernel.float_type(), {value, neighbour});
      neighbour = value;
    }
    return values;
  });
  const spirv::id base = kernel.times(kernel.index_of(spirv::invocation::group), variables + 1);
  kernel.store(result_buffer, base, kernel.to_float(ring.iterations));
  for (uint32_t index = 0; index < variables; ++index) {
    kernel.store(result_buffer, kernel.add(base, kernel.unsigned_constant(index + 1)), ring.values[index]);
  }
  return kernel.finish();
}

constexpr uint32_t wide_local_size = 128;  // the most that every Vulkan device allows

// Independent chains hide the latency of one another; the unrolling hides the loop.
constexpr uint32_t arithmetic_chains = 8;
constexpr uint32_t arithmetic_unrolling = 32;
constexpr uint64_t operations_per_iteration = uint64_t{2} * arithmetic_chains * arithmetic_unrolling;

// Chain c of thread t starts as t + c and becomes x * a + b at each step. A thread writes the sum of its chains.
inline spirv::words arithmetic_kernel() {
  spirv::kernel_builder kernel(wide_local_size, 1);
  const spirv::id factor = kernel.a_parameter();
  const spirv::id addend = kernel.b_parameter();
  const spirv::id thread = kernel.index_of(spirv::invocation::global);
  spirv::words initial;
  for (uint32_t chain = 0; chain < arithmetic_chains; ++chain) {
    initial.push_back(kernel.to_float(kernel.add(thread, kernel.unsigned_constant(chain))));
  }
  const auto chains = kernel.loop(kernel.count_parameter(), initial, [&](spirv::words values) {
    for (uint32_t step = 0; step < arithmetic_unrolling; ++step) {
      for (spirv::id& value : values) value = kernel.fused_multiply_add(value, factor, addend);
    }
    return values;
  });
  spirv::id sum = kernel.float_constant(0);
  for (const spirv::id value : chains.values)
    sum = kernel.emit(spirv::op::float_add, kernel.float_type(), {sum, value});
  kernel.store(result_buffer, thread, sum);
  return kernel.finish();
}

enum class traffic { fill, read, copy };

constexpr uint32_t vectors_per_thread = 8;
constexpr uint64_t traffic_bytes_per_group = uint64_t{16} * vectors_per_thread * wide_local_size;

// Neighbouring threads touch neighbouring 16-byte vectors. `fill` writes i * a + b + {0, 1, 2, 3} to vector i of the
// source, since constant data may be compressed on its way to memory. `read` writes its sum only if that is below a.
inline spirv::words traffic_kernel(traffic kind) {
  spirv::kernel_builder kernel(wide_local_size, 4);
  const spirv::id first =
      kernel.add(kernel.times(kernel.index_of(spirv::invocation::group), vectors_per_thread * wide_local_size),
                 kernel.index_of(spirv::invocation::local));
  spirv::words places;
  spirv::words vectors;
  for (uint32_t index = 0; index < vectors_per_thread; ++index) {
    places.push_back(kernel.add(first, kernel.unsigned_constant(index * wide_local_size)));
    if (kind != traffic::fill) vectors.push_back(kernel.load(source_buffer, places.back()));
  }
  if (kind == traffic::fill) {
    for (const spirv::id place : places) {
      const spirv::id base =
          kernel.fused_multiply_add(kernel.to_float(place), kernel.a_parameter(), kernel.b_parameter());
      spirv::words parts;
      for (const float part : {0.F, 1.F, 2.F, 3.F}) {
        parts.push_back(kernel.emit(spirv::op::float_add, kernel.float_type(), {base, kernel.float_constant(part)}));
      }
      kernel.store(source_buffer, place, kernel.emit(spirv::op::composite_construct, kernel.element_type(), parts));
    }
  } else if (kind == traffic::copy) {
    for (size_t index = 0; index < places.size(); ++index) kernel.store(result_buffer, places[index], vectors[index]);
  } else {
    spirv::id sum = vectors.front();
    for (size_t index = 1; index < vectors.size(); ++index) {
      sum = kernel.emit(spirv::op::float_add, kernel.element_type(), {sum, vectors[index]});
    }
    const spirv::id square = kernel.emit(spirv::op::dot, kernel.float_type(), {sum, sum});
    kernel.only_if(kernel.emit(spirv::op::float_less, kernel.bool_type(), {square, kernel.a_parameter()}),
                   [&] { kernel.store(result_buffer, first, sum); });
  }
  return kernel.finish();
}

}  // namespace gpu_probe

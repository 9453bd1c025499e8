// The generated kernels compute what the probe counts, on lavapipe and under the validation layer.
#include <doctest/doctest.h>

#include "device.hpp"

namespace {

using namespace gpu_probe;

struct validated_device {
  static example::device_options options() {
    tickline::options tracing;
    tracing.output = "";
    tickline::configure(tracing);
    example::device_options validated;
    validated.validate = true;
    return validated;
  }

  ~validated_device() { CHECK(example::validation_messages == 0); }

  device gpu{options()};
};

TEST_CASE_FIXTURE(validated_device, "every group of the ring kernel multiplies each value by its neighbour") {
  constexpr uint32_t iterations = 3;
  for (const uint32_t variables : {1U, 2U, 7U, 40U}) {
    CAPTURE(variables);
    std::vector<float> expected;
    for (uint32_t index = 0; index < variables; ++index) expected.push_back(1 + static_cast<float>(index + 1) / 65536);
    for (uint32_t step = 0; step < iterations * variables; ++step) {
      expected[step % variables] *= expected[(step + variables - 1) % variables];
    }
    expected.insert(expected.begin(), iterations);
    CHECK(gpu.time_ring({1, 3, variables, iterations}, 1 + 1.F / 65536, 1.F / 65536).time_us > 0);
    for (size_t index = 0; index < 3 * expected.size(); ++index) {
      CHECK(gpu.results()[index] == expected[index % expected.size()]);
    }
  }
}

TEST_CASE_FIXTURE(validated_device, "a loop that the driver cuts short is reported at its real length") {
  CHECK(gpu.time_ring({1, 1, 1, 50'000}).iterations == 50'000);
  CHECK(gpu.time_ring({1, 1, 1, 1'000'000}).iterations == 65'536);
}

TEST_CASE_FIXTURE(validated_device, "every thread of the fp32 kernel does all its multiply-adds") {
  gpu.time_arithmetic(8, 5);
  for (uint32_t thread = 0; thread < device::readback_floats; ++thread) {
    const uint64_t sum = 8 * thread + 28 + 5 * operations_per_iteration / 2;
    CHECK(gpu.results()[thread] == static_cast<float>(sum));
  }
}

TEST_CASE_FIXTURE(validated_device, "the copy moves what the fill wrote, and the read writes nothing") {
  for (const traffic kind : {traffic::fill, traffic::copy, traffic::read})
    gpu.time_traffic(kind, traffic_bytes_per_group);
  for (uint32_t index = 0; index < device::readback_floats; ++index) {
    const uint32_t vector = index / 4;
    CHECK(gpu.results()[index] ==
          doctest::Approx(static_cast<float>(vector) * device::fill_step + static_cast<float>(index % 4)));
  }
}

}  // namespace

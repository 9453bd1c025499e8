// A libFuzzer target for both readers, and for all that is done with what they read.
#include <tickline/hexagon.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace tickline::detail;
  // The stored capture's arrow has this id, so the clocks get aligned too.
  const auto collect_calls = [](host_calls& calls) {
    calls.try_emplace(5, host_call{monotonic_ns() - 1'000'000'000, monotonic_ns()});
    return monotonic_ns();
  };
  import_job job({});
  const byte_view input{reinterpret_cast<const char*>(bytes), size};
  job.watch(input);
  job.read({input.data, size - size / 4}, "a part", collect_calls);
  job.read(input, "the whole", collect_calls);
  if (job.has_lwp()) {
    job.lwp_table();
    job.lwp_entries();
  }
  static uint32_t inputs = 0;
  if (++inputs % 256 == 0 && !tickline::dump("/dev/null")) __builtin_trap();
  return 0;
}

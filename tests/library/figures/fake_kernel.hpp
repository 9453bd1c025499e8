// Stands between the tracer and the C library, to show it machines that a test can't have.
#pragma once

#include <cstdint>

namespace fake_kernel {

// Time as it really passes.
std::int64_t true_ns();

// The processor's counter goes on, so this takes as long as it says.
void suspend_with_counter_running(int milliseconds);
void suspend_with_counter_halted(int milliseconds);

// How often the calling thread has asked whether another is alive.
int thread_queries();

// The variables FAKE_current_clocksource and FAKE_available_clocksource replace the files of those names.

}  // namespace fake_kernel

#pragma once

#include <functional>

// Calls `handler` from a signal handler after each instruction of `run`, until it returns false. Returns how often.
int step_through(const std::function<void()>& run, const std::function<bool(int)>& handler);

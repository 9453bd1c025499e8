#pragma once

#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/trace.hpp>
#include <tickline/tickline.hpp>

using namespace tickline::test;

// A process has one trace, so each test case runs again in a process of its own. This is true there.
bool in_fresh_process(std::vector<std::string> environment = {});

// What dump() gives now, checked against the trace contract.
trace snapshot();

// The paths of the spans in time order, joined by spaces; a * follows one that is unfinished.
std::string outline(const trace& loaded);

struct async_span {
  const json* begin;
  std::int64_t begin_ns;
  std::int64_t end_ns;
};

// Those with this name that have ended.
std::vector<async_span> async_spans(const trace& loaded, const std::string& name);

// A clock that a test sets by hand, one for each thread.
template <std::uint64_t Rate>
struct manual_clock {
  static constexpr std::uint64_t ticks_per_second = Rate;
  static std::uint64_t& ticks() {
    thread_local std::uint64_t value = 0;
    return value;
  }
  static std::uint64_t now() { return ticks(); }
};

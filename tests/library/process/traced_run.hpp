#pragma once

#include <doctest/doctest.h>

#include <functional>

#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

using strings = std::vector<std::string>;

constexpr std::string_view variant(VARIANT, sizeof VARIANT - 1);
constexpr bool sanitized = variant == "address" || variant == "thread";
constexpr bool plain = variant.empty();

// Runs programs in a folder of their own, where the trace goes to trace.json unless a test says otherwise.
class traced_run {
 public:
  temporary_folder folder;
  strings environment = {"TICKLINE_OUTPUT=trace.json"};

  void set(const std::string& variable) { environment.push_back(variable); }
  run_options options() const;

  // Runs a scenario, however it ends.
  run_result attempt(const std::string& scenario, long count = 0) const;
  // Runs a command or a scenario that must exit with that status.
  run_result succeed(const strings& command, int exit_status = 0) const;
  run_result complete(const std::string& scenario, long count = 0, int exit_status = 0) const;
  // Runs a scenario that crashes, without crash dumps and then with them. It must end in the same way.
  run_result crash(const std::string& scenario, long count = 0);

  trace load(const std::string& name = "trace.json", ending end = ending::whole) const;
};

strings scenario_command(const std::string& scenario, long count = 0);

// The path of each span, sorted, without repeats and joined by commas; a * follows one that is unfinished.
std::string outline(const trace& loaded);

// The lines of `text` that hold `part`.
int count_lines(const std::string& text, const std::string& part);

// The sum of the losses that are marked on the timeline.
std::int64_t marked_losses(const trace& loaded);

std::int64_t kept_and_lost(const trace& loaded);

// Returns false if `done` is still false after a minute.
bool eventually(const std::function<bool()>& done);

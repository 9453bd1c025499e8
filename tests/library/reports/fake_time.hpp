// The macros of a file that includes this are timed by a clock that each thread sets by hand.
#pragma once

#define TICKLINE_CLOCK fake_clock

#include <algorithm>

#include <tickline/summary.hpp>

#include "../core/fresh_process.hpp"

using fake_clock = manual_clock<1'000'000'000>;

inline void spend(std::uint64_t ns) { fake_clock::ticks() += ns; }

// The one row of that name.
template <class Row>
Row row_named(const std::vector<Row>& rows, const std::string& name) {
  const auto matches = [&](const Row& row) { return row.name == name; };
  REQUIRE_MESSAGE(std::count_if(rows.begin(), rows.end(), matches) == 1, name);
  return *std::find_if(rows.begin(), rows.end(), matches);
}

// "name count total self", with a dot for each level of depth; a line a row.
template <class Row>
std::string listing(const std::vector<Row>& rows) {
  std::string lines;
  for (const Row& row : rows) {
    lines += std::string(row.depth, '.') + row.name + ' ' + std::to_string(row.count) + ' ' +
             std::to_string(row.total_ns) + ' ' + std::to_string(row.self_ns) + '\n';
  }
  return lines;
}

inline std::string written_as(const std::string& name) {
  const temporary_folder folder;
  const tickline::result written = tickline::write_summary(folder / name);
  REQUIRE_MESSAGE(written, written.message());
  return read_file(folder / name);
}

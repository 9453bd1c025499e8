// Saved sweeps: ArchProbe's RegCount.csv, also after a spreadsheet has saved it again. docs/internals/formats.md
// defines the format, which every later release has to read.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sweep.hpp"
#include "text.hpp"

namespace gpu_probe {

constexpr size_t largest_sweep_bytes = size_t{8} << 20U;

inline std::string sweep_to_csv(const sweep& rows) {
  const bool with_driver =
      std::any_of(rows.begin(), rows.end(), [](const measurement& row) { return row.driver_registers != 0; });
  std::string text = std::string("nthread,ngrp,nreg,niter,t (us)") + (with_driver ? ",driver_nreg\n" : "\n");
  for (const measurement& row : rows) {
    for (const uint32_t count : {row.threads, row.groups, row.variables, row.iterations}) {
      text += std::to_string(count) + ",";
    }
    text += fixed(row.time_us, 3) + (with_driver ? "," : "");
    text += (row.driver_registers != 0 ? std::to_string(row.driver_registers) : "") + "\n";
  }
  return text;
}

namespace csv {

constexpr std::array<const char*, 6> column_names{"nthread", "ngrp", "nreg", "niter", "t (us)", "driver_nreg"};
constexpr size_t time_column = 4;
constexpr size_t required_columns = 5;

struct record {
  size_t line = 0;
  std::vector<std::string> cells;
};

[[noreturn]] inline void refuse(size_t line, const std::string& cause) {
  throw std::runtime_error("line " + std::to_string(line) + ": " + cause);
}

inline std::string trimmed(const std::string& cell) {
  const size_t first = cell.find_first_not_of(" \t");
  return first == std::string::npos ? "" : cell.substr(first, cell.find_last_not_of(" \t") - first + 1);
}

// Takes one record off the front of `text`, without its trailing empty cells.
inline record take_record(std::string_view& text, char separator, size_t& next_line) {
  record row{next_line, {}};
  std::string cell;
  bool quoted = false;
  bool was_quoted = false;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (letter == '\n') ++next_line;
    if (letter == '"' && (was_quoted || trimmed(cell).empty())) {
      quoted = !quoted;
      was_quoted = true;
    } else if (letter == '\n' && !quoted) {
      break;
    } else if (letter == separator && !quoted) {
      row.cells.push_back(trimmed(cell));
      cell.clear();
      was_quoted = false;
    } else {
      cell += letter;
    }
  }
  if (quoted) refuse(row.line, "a quotation mark is never closed");
  row.cells.push_back(trimmed(cell));
  while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  return row;
}

// "t (us)", "T(µs)" and "t_us" are one name.
inline std::string name_key(const std::string& name) {
  std::string key = lower_case(replaced(replaced(name, "\u00b5", "u"), "\u03bc", "u"));
  const auto is_filler = [](char letter) { return std::string_view(" _-()[]\n").find(letter) != std::string::npos; };
  key.erase(std::remove_if(key.begin(), key.end(), is_filler), key.end());
  return key;
}

struct header {
  record names;
  char separator = ',';
  std::array<size_t, column_names.size()> positions{};  // past the last name for a column that is absent
};

inline header read_header(const record& names, char separator) {
  header result{names, separator, {}};
  std::vector<std::string> keys;
  for (const std::string& name : names.cells) keys.push_back(name_key(name));
  for (size_t column = 0; column < column_names.size(); ++column) {
    const std::string name = column_names.at(column);
    const auto copies = std::count(keys.begin(), keys.end(), name_key(name));
    if (copies > 1 || (copies == 0 && column < required_columns))
      refuse(names.line, (copies == 0 ? "no column is named '" : "two columns are named '") + name + "'");
    result.positions.at(column) =
        static_cast<size_t>(std::find(keys.begin(), keys.end(), name_key(name)) - keys.begin());
  }
  return result;
}

// The header is the first line with two of our names in cells of their own; anything above it is a title.
inline header take_header(std::string_view& text, size_t& next_line) {
  constexpr size_t last_header_line = 100;
  for (; !text.empty() && next_line <= last_header_line; ++next_line) {
    const std::string_view line = text.substr(0, text.find('\n'));
    for (const char separator : {',', ';', '\t', '|'}) {
      std::string unquoted = replaced(line, "\"", "");
      std::string_view rest = unquoted;
      size_t unused_line = 0;
      size_t known = 0;
      for (const std::string& cell : take_record(rest, separator, unused_line).cells) {
        for (const char* name : column_names) known += name_key(cell) == name_key(name) ? 1 : 0;
      }
      if (known >= 2) return read_header(take_record(text, separator, next_line), separator);
    }
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  refuse(1, "no header; a sweep starts with the line nthread,ngrp,nreg,niter,t (us)");
}

inline bool all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// The value of `cell` if `decimal_mark` is the file's. Thousands may be set off, but only in threes.
inline std::optional<double> number_in(std::string cell, char decimal_mark) {
  const char group_mark = decimal_mark == '.' ? ',' : '.';
  if (cell.rfind('+', 0) == 0) cell.erase(0, 1);
  for (const char* other : {" ", "'", "\u2019"}) cell = replaced(cell, other, std::string(1, group_mark));
  const size_t whole_end = std::min(cell.size(), cell.find_first_of(std::string("eE") + decimal_mark));
  const size_t first_mark = cell.find(group_mark);
  if (first_mark < whole_end) {
    if (first_mark == 0 || first_mark > 3 || cell.front() == '0' || (whole_end - first_mark) % 4 != 0) return {};
    for (size_t at = first_mark; at < whole_end; at += 4) {
      if (cell[at] != group_mark || !all_digits(cell.substr(at + 1, 3))) return {};
    }
  }
  const std::string plain = replaced(cell.substr(0, whole_end), std::string(1, group_mark), "") +
                            replaced(replaced(cell.substr(whole_end), std::string(1, group_mark), "?"), ",", ".");
  if (plain.empty() || plain.find_first_not_of("0123456789.eE+-") != std::string::npos) return {};
  char* end = nullptr;
  const double value = std::strtod(plain.c_str(), &end);
  return *end == '\0' && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

inline std::optional<double> value_in(const std::string& cell, size_t column, char decimal_mark) {
  constexpr double shortest_us = 1e-3;
  constexpr double longest_us = 1e12;
  const std::optional<double> value = number_in(cell, decimal_mark);
  if (!value) return {};
  const bool valid = column == time_column ? *value >= shortest_us && *value <= longest_us
                                           : *value >= 1 && *value <= UINT32_MAX && *value == std::floor(*value);
  return valid ? value : std::nullopt;
}

inline std::string describe(const record& row, size_t column) {
  constexpr size_t longest_quote = 40;
  return std::string(column_names.at(column)) + " is '" + row.cells[column].substr(0, longest_quote) + "'";
}

// "1,234" alone can be read both ways, so the first cell that can't decides for the whole file.
inline char decimal_mark_of(const std::vector<record>& rows, char separator) {
  std::optional<std::pair<const record*, size_t>> ambiguous;
  for (const record& row : rows) {
    for (size_t column = 0; column < column_names.size(); ++column) {
      const std::optional<double> with_point = value_in(row.cells[column], column, '.');
      const std::optional<double> with_comma = value_in(row.cells[column], column, ',');
      // In a plain comma-separated file a point is a point.
      if (with_point && separator == ',' && row.cells[column].find('.') != std::string::npos) return '.';
      if (with_point.has_value() != with_comma.has_value()) return with_point ? '.' : ',';
      if (with_point != with_comma && !ambiguous) ambiguous = {&row, column};
    }
  }
  if (!ambiguous) return '.';
  refuse(ambiguous->first->line, describe(*ambiguous->first, ambiguous->second) +
                                     ", which may have decimals or thousands; save it with commas between the "
                                     "columns, a decimal point and no thousands separator");
}

// The data rows, each cut down to our columns in our order.
inline std::vector<record> take_rows(std::string_view text, const header& columns, size_t next_line) {
  std::vector<record> rows;
  while (!text.empty()) {
    const record row = take_record(text, columns.separator, next_line);
    if (row.cells.empty() || row.cells == columns.names.cells) continue;
    // A full row that starts like a comment is a spreadsheet's #N/A.
    if (row.cells.front().rfind('#', 0) == 0 && row.cells.size() < required_columns) continue;
    if (row.cells.size() > columns.names.cells.size()) {
      refuse(row.line, std::to_string(row.cells.size()) + " cells under a header of " +
                           std::to_string(columns.names.cells.size()) + "; is there a comma inside a number?");
    }
    record ours{row.line, {}};
    for (const size_t position : columns.positions) {
      ours.cells.push_back(position < row.cells.size() ? row.cells[position] : "");
    }
    rows.push_back(std::move(ours));
  }
  if (rows.empty()) refuse(columns.names.line, "the header has no measurements under it");
  return rows;
}

inline measurement read_measurement(const record& row, char decimal_mark) {
  std::array<double, column_names.size()> values{};
  for (size_t column = 0; column < values.size(); ++column) {
    if (row.cells[column].empty() && column >= required_columns) continue;
    if (row.cells[column].empty()) refuse(row.line, std::string(column_names.at(column)) + " is empty");
    const std::optional<double> value = value_in(row.cells[column], column, decimal_mark);
    if (!value) {
      refuse(row.line,
             describe(row, column) + "; expected " +
                 (column == time_column ? std::string("microseconds above zero, such as 12") + decimal_mark + "5"
                                        : "a whole number from 1 to 4294967295"));
    }
    values.at(column) = *value;
  }
  const auto count = [&](size_t column) { return static_cast<uint32_t>(values.at(column)); };
  return {count(0), count(1), count(2), count(3), values[time_column], count(5)};
}

}  // namespace csv

// Throws a std::runtime_error that names the line and the cause.
inline sweep sweep_from_csv(std::string text) {
  if (text.size() > largest_sweep_bytes) throw std::runtime_error("larger than the limit of 8 MiB for a sweep");
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    csv::refuse(1 + static_cast<size_t>(std::count(text.data(), text.data() + zero, '\n')),
                "not UTF-8 text (UTF-16 or a workbook?); save it as CSV UTF-8");
  }
  text = replaced(replaced(replaced(text, "\ufeff", ""), "\r\n", "\n"), "\r", "\n");
  text = replaced(replaced(text, "\u00a0", " "), "\u202f", " ");

  std::string_view rest = text;
  size_t next_line = 1;
  const csv::header columns = csv::take_header(rest, next_line);
  const std::vector<csv::record> records = csv::take_rows(rest, columns, next_line);
  const char decimal_mark = csv::decimal_mark_of(records, columns.separator);
  sweep rows;
  for (const csv::record& record : records) rows.push_back(csv::read_measurement(record, decimal_mark));
  return rows;
}

}  // namespace gpu_probe

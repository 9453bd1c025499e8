// Tables and sentences in a form that every format can take. Users' text is escaped only as it is written.
#pragma once

#include <functional>
#include <string>
#include <tickline/output/summary_columns.hpp>
#include <vector>

#include "consumer.hpp"

namespace tickline::command {

/// How a verdict is coloured.
enum class tone { plain, good, bad, unsure };

struct cell {
  std::string shown;   // For a reader.
  std::string stored;  // For a program. Both are empty where the column doesn't apply.
  bool is_text = false;
  tone mood = tone::plain;

  [[nodiscard]] cell in(tone given) const { return {shown, stored, is_text, given}; }
  static cell of_text(const std::string& words) { return {words, words, true}; }
  /// JSON leaves it out if there is none.
  static cell of_any_text(const std::string& words) { return {words, words, !words.empty()}; }
  /// A reader gets a long name without its template arguments.
  static cell of_function(const std::string& name);
  static cell of_value(const std::string& key, const std::string& value) {
    return key == "function" ? of_function(value) : of_any_text(value);
  }
  static cell of(uint64_t value, unit measure);
  /// Empty unless it is finite.
  static cell of_percent(double percent, bool with_sign = false);
};

struct table_column {
  enum class role { figure, words, name };

  std::string key;
  std::string heading;
  std::function<cell(size_t row)> cell_at;
  role kind = role::figure;
  int need = 0;               // Unless it is 0, a narrow terminal may drop the column, the highest first.
  bool always_shown = false;  // Even if it is the same in every row.
  bool has_bars = false;      // On a page. Its cells are percentages.
};

struct table {
  std::string key;
  std::string title;
  size_t row_count = 0;
  std::vector<table_column> columns{};
  std::function<uint32_t(size_t row)> depth_at = [](size_t /*row*/) { return 0U; };
  bool has_stages = false;  // JSON nests the rows of depth 1.
  size_t left_out = 0;      // Further rows.
};

struct document {
  std::string title;
  std::string headline;  // These three stand above the figures.
  tone mood = tone::plain;
  std::vector<std::string> warnings;
  std::vector<std::string> opening;
  std::vector<table> tables;
  std::vector<std::string> closing;
  std::string json_members;  // Before the tables.
  std::string html_opening;  // Before the tables.
  std::string html_figures;
  size_t tables_before_figures = 0;
};

/// The name comes first. A column that is empty goes, and one that is the same in every row moves into the title.
table for_people(const table& source);

/// With `width` 0, lines are as long as they need to be.
std::string as_text(const document& source, size_t width, bool in_colour = false);
/// Fitted to the standard output, and in colour if that is a terminal and NO_COLOR is not set.
std::string as_terminal_text(const document& source);
std::string as_markdown(const document& source);
std::string as_csv(const table& source);
std::string as_json(const document& source);
std::string as_html(const document& source);

/// Control characters and bytes that are not UTF-8 are spelled out.
std::string printable(std::string_view words);
std::string html_text(std::string_view words);
std::string json_strings(const std::vector<std::string>& all);

/// COLUMNS, or else the width of the terminal on that descriptor, or else 0.
size_t terminal_width(int descriptor);

/// In small letters, with its dot.
std::string extension_of(const std::string& path);
/// Its extension, which is among `known`, or nothing for "-". Throws if it is not, or if the path is one of the inputs.
std::string format_of(const std::string& output, const std::vector<std::string>& known,
                      const std::vector<std::string>& inputs);
/// These two throw if they fail. A file is replaced whole or not at all, and "-" is the standard output.
void save(const std::string& path, const std::string& bytes);
void print(const std::string& bytes);

}  // namespace tickline::command

// Writes a summary as aligned text, as CSV or as JSON. docs/internals/formats.md has the last two.
#pragma once

#include <tickline/output/csv_text.hpp>
#include <tickline/output/summary_columns.hpp>
#include <tickline/output/text_writer.hpp>
#include <tickline/report/summary_rows.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

enum class summary_format : uint8_t { terminal, text, csv, json };

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read.
class summary_writer : immovable {
 public:
  summary_writer(byte_sink sink, summary_rows& source) noexcept : out_(sink, false), rows_(source) {}

  void write(summary_format format) noexcept {
    format_ = format;
    if (format == summary_format::csv) {
      write_csv();
    } else if (format == summary_format::json) {
      write_json();
    } else {
      write_text();
    }
    end_line("");
    out_.flush();
  }

 private:
  static constexpr uint32_t terminal_row_limit = 60;
  static constexpr uint32_t indent_limit = 40;
  static constexpr uint32_t category_column = column::none;

  /// Calls `Write` with each row of a table.
  template <void (summary_writer::*Write)(const report_row&)>
  TICKLINE_DETAIL_INLINE void each_row(uint32_t table) noexcept {
    table_ = static_cast<report_table>(table);
    row_count_ = last_depth_ = 0;
    rows_.each_row(
        table_, [](void* writer, const report_row& row) { (static_cast<summary_writer*>(writer)->*Write)(row); }, this);
  }

  void choose_columns(const uint8_t* listed) noexcept {
    column_count_ = 0;
    for (; *listed != column::none; ++listed) {
      const uint32_t count = *listed == column::first_metric ? rows_.metric_count() : 1;
      for (uint32_t index = 0; index < count; ++index) columns_[column_count_++] = *listed + index;
    }
  }

  static const column_format& format_of(uint32_t id) noexcept {
    return column_formats[smaller<uint32_t>(id, column::first_metric)];
  }

  void write_csv() noexcept {
    choose_columns(table_formats[0].stored);
    put("name,category");
    for (uint32_t index = 0; index < column_count_; ++index) {
      put(",");
      put_key(columns_[index]);
    }
    end_line();
    each_row<&summary_writer::write_stored_row>(0);
  }

  void write_json() noexcept {
    const uint64_t lost = rows_.facts.lost_events;
    put("{\"version\":1,\"lost_events\":");
    put_stored(lost, unit::plain);
    put(",\"scope_cost_ns\":");
    put_stored(rows_.facts.cost.whole_ps, unit::thousandths);
    put(",\"notes\":[");
    const char* separator = "";
    for (uint32_t index = 0; const char* const note = rows_.next_note(index); separator = ",") {
      put(separator);
      put_name(note);
      end_line("");
    }
    put("]");
    for (uint32_t table = 0; table < 4; ++table) {
      put(",\n");
      put_name(table_formats[table].key);
      put(":[");
      choose_columns(table_formats[table].stored);
      each_row<&summary_writer::write_stored_row>(table);
      put(row_count_ != 0 && table_ >= report_table::pipelines ? "]}]" : "]");
    }
    put("}\n");
  }

  void write_stored_row(const report_row& row) noexcept {
    const bool json = format_ == summary_format::json;
    const bool has_stages = table_ >= report_table::pipelines && row.depth == 0;
    const bool first_stage = table_ >= report_table::pipelines && row.depth > last_depth_;
    if (json && row_count_++ != 0 && !first_stage) put(has_stages ? "]}," : ",");
    last_depth_ = row.depth;
    put(json ? "\n{\"name\":" : "");
    // A CSV's rows are told apart by their names alone.
    put_name(row.overloaded && !json ? fixed_text<2047>().append(row.name, " at ", row.sources[0]) : row.name);
    put(json ? ",\"category\":" : ",");
    put_name(row.category);
    for (uint32_t index = 0; index < column_count_; ++index) {
      const uint64_t value = row.cells[columns_[index]];
      if (!json || value != report_row::absent) put(",");
      if (value == report_row::absent) continue;
      if (json) put_key(columns_[index]);
      put_stored(value, format_of(columns_[index]).measure);
    }
    if (json) put_sources(row);
    const char* const json_end = has_stages ? ",\"stages\":[" : "}";
    end_line(json ? json_end : "\n");
  }

  void put_sources(const report_row& row) noexcept {
    fixed_text<4095> joined;
    for (const text source : row.sources) joined.append(joined.size() != 0 && source.size != 0 ? "; " : "", source);
    if (joined.size() != 0) out_.put_field("source", joined);
  }

  void put_key(uint32_t id) noexcept {
    put_name(id < column::first_metric ? text(format_of(id).key)
                                       : metric_key(rows_.metric_name(id - column::first_metric)));
    if (format_ == summary_format::json) put(":");
  }

  void put_stored(uint64_t value, unit measure) noexcept {
    if (value == report_row::unavailable) return put_name("unavailable");
    if (measure != unit::thousandths && format_ == summary_format::json) return out_.put_number(number_of(value));
    out_.at = write_decimal(out_.at, value, measure == unit::thousandths ? 3 : 0);
  }

  void write_text() noexcept {
    for (uint32_t table = 0; table < 4; ++table) {
      choose_columns(table_formats[table].shown);
      __builtin_memset(widths_, 0, sizeof widths_);
      shown_ = 0;
      each_row<&summary_writer::measure_row>(table);
      if (row_count_ == 0) continue;
      put(table_formats[table].title);
      end_line();
      write_text_line(nullptr);
      each_row<&summary_writer::write_text_row>(table);
      if (format_ == summary_format::terminal && row_count_ > terminal_row_limit) {
        put("  and ");
        put_shown(row_count_ - terminal_row_limit, unit::plain);
        end_line(" more rows, which a file would list\n");
      }
      end_line();
    }
    put("Corrected times, if any, leave out the tracer's own cost, measured here as ");
    put_shown(rows_.facts.cost.whole_ps, unit::thousandths);
    end_line(" ns a scope.\n");
    for (uint32_t index = 0; const char* const note = rows_.next_note(index);) {
      put("Note: ");
      if (index == 1) {
        put_shown(rows_.facts.lost_events, unit::plain);
        put(" ");
      }
      put_name(note);
      end_line(".\n");
    }
  }

  /// An invocation's stages are left to the JSON.
  bool shows(const report_row& row) noexcept {
    if (table_ == report_table::invocations && row.depth != 0) return false;
    return ++row_count_ <= terminal_row_limit || format_ != summary_format::terminal;
  }

  void measure_row(const report_row& row) noexcept {
    if (!shows(row)) return;
    char* const start = out_.at;
    for (uint32_t index = 0; index <= column_count_; ++index) {
      const uint32_t id = index < column_count_ ? columns_[index] : category_column;
      if (id == category_column || is_worth_showing(row.cells, id, format_ == summary_format::terminal))
        shown_ |= uint64_t{1} << id;
      widths_[id] = larger(widths_[id], larger(put_cell(&row, id), put_cell(nullptr, id)));
      out_.at = start;
    }
  }

  void write_text_row(const report_row& row) noexcept {
    if (shows(row)) write_text_line(&row);
  }

  /// The name comes last, so that neither its length nor its script can push a column out of line.
  void write_text_line(const report_row* row) noexcept {
    for (uint32_t index = 0; index < column_count_; ++index) {
      const uint32_t id = columns_[index];
      if ((shown_ >> id & 1U) == 0) continue;
      char* const start = out_.at;
      const uint32_t width = put_cell(row, id);
      out_.at = start;
      put_spaces(2 + widths_[id] - width);
      put_cell(row, id);
    }
    put_spaces(2);
    const uint32_t width = put_cell(row, category_column);
    put_spaces(2 + widths_[category_column] - width + (row != nullptr ? 2 * smaller(row->depth, indent_limit) : 0));
    put_name(row != nullptr ? row->name : "name");
    if (row != nullptr && row->overloaded) {
      put(" at ");
      put_name(row->sources[0]);
    }
    end_line();
  }

  /// With no row, the heading. Returns the number of characters.
  uint32_t put_cell(const report_row* row, uint32_t id) noexcept {
    const char* const start = out_.at;
    if (id == category_column) {
      put_name(row != nullptr ? row->category : "category");
    } else if (row != nullptr) {
      if (format_ != summary_format::terminal || is_worth_showing(row->cells, id, true))
        put_shown(row->cells[id], format_of(id).measure);
    } else {
      put_name(id < column::first_metric ? format_of(id).heading : rows_.metric_name(id - column::first_metric));
    }
    uint32_t width = 0;
    for (const char* byte = start; byte != out_.at; ++byte) width += (*byte & 0xC0) != 0x80 ? 1 : 0;
    return width;
  }

  void put_shown(uint64_t value, unit measure) noexcept {
    if (value == report_row::unavailable) put("unavailable");
    if (value < report_row::unavailable) out_.at = write_rounded(out_.at, value, measure);
  }

  /// A user's text. No control character gets to a terminal, and no formula to a spreadsheet.
  void put_name(text name) noexcept {
    if (format_ == summary_format::json) return out_.put_string(name);
    out_.at = format_ == summary_format::csv ? write_csv_cell(out_.at, name) : write_printable(out_.at, name);
  }

  void put_spaces(uint32_t count) noexcept {
    __builtin_memset(out_.at, ' ', count);
    out_.at += count;
  }
  void put(const char* raw) noexcept { out_.put(raw); }
  void end_line(const char* ending = "\n") noexcept { out_.end_record(ending); }

  text_writer out_;
  summary_rows& rows_;
  summary_format format_ = summary_format::text;
  report_table table_ = report_table::spans;
  uint64_t shown_ = 0;  // One bit a column.
  uint32_t row_count_ = 0;
  uint32_t last_depth_ = 0;
  uint32_t column_count_ = 0;
  uint32_t columns_[column_limit];
  uint32_t widths_[column_limit];
};

TICKLINE_DETAIL_END_COLD_CODE

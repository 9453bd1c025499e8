// The two files of TVM's lightweight profiler. docs/internals/formats.md describes them.
#pragma once

#include <tickline/hexagon/lwp_profile.hpp>
#include <tickline/hexagon/module_symbols.hpp>
#include <tickline/output/csv_text.hpp>

namespace tickline::TICKLINE_DETAIL_RELEASE::detail {

/// Tells functions from loops, and names both.
class lwp_outline {
 public:
  lwp_outline(const lwp_profile& profile, const module_symbols& symbols, std::optional<uint32_t> load_address) noexcept
      : rows_(profile.rows), symbols_(symbols), load_address_(load_address) {}

  struct place {
    std::string function;
    int loop_depth = -1;  // 0 for an outermost loop, and -1 for the function itself.
  };

  /// A function's id is one that began outside every other, or in another symbol than its parent.
  [[nodiscard]] place place_of(uint32_t id) const {
    place found;
    auto row = rows_.find(id);
    if (row == rows_.end()) return {"function " + std::to_string(id)};
    const module_symbols::function* const symbol = symbol_of(row->second);
    for (; found.loop_depth < static_cast<int>(capture_frame_count); ++found.loop_depth) {
      const auto parent = rows_.find(row->second.parent - 1);
      if (parent == rows_.end() || symbol_of(parent->second) != symbol) break;
      row = parent;
    }
    found.function = symbol != nullptr ? std::string(symbol->name.data, symbol->name.size)
                                       : "function " + std::to_string(row->first);
    return found;
  }

  /// Empty if the address is not known.
  [[nodiscard]] std::string describe_offset(uint32_t address) const {
    return address != lwp_row::no_address ? hexadecimal(address - load_address_.value_or(0)) : "";
  }

 private:
  [[nodiscard]] const module_symbols::function* symbol_of(const lwp_row& row) const noexcept {
    if (!load_address_ || row.begin_address == lwp_row::no_address) return nullptr;
    return symbols_.function_at(row.begin_address - *load_address_ - 1);
  }

  const std::map<uint32_t, lwp_row>& rows_;
  const module_symbols& symbols_;
  std::optional<uint32_t> load_address_;
};

inline std::string csv_field(const std::string& name) {
  std::string field(plain_text_limit(name.size()), '\0');
  field.resize(static_cast<size_t>(write_csv_cell(field.data(), name) - field.data()));
  return field;
}

/// The columns and the line ends are those of TVM's script.
inline std::string lwp_csv(const lwp_profile& profile, const lwp_outline& outline) {
  std::string csv = "function name,loop/function id,loop depth,start offset,end offset,pcycles,parent count\r\n";
  const bool measured = profile.cycles_advance();
  for (const auto& [id, row] : profile.rows) {
    if (row.count == 0) continue;
    const lwp_outline::place place = outline.place_of(id);
    csv += csv_field(place.function) + ',' + std::to_string(id) + ',' +
           (place.loop_depth < 0 ? "-" : std::to_string(place.loop_depth)) + ',' +
           outline.describe_offset(row.begin_address) + ',' + outline.describe_offset(row.end_address) + ',' +
           (measured ? std::to_string(row.cycles) : "") + ',' + std::to_string(row.count) + "\r\n";
  }
  return csv;
}

/// TVM's script knows no threads and no open passes, so each outermost pass that has ended is listed whole, in turn.
inline void add_lwp_entries(const lwp_profile& profile, const lwp_log& log, std::string& json) {
  bool listed = false;
  for (const dsp_step& step : steps_of(log.ended, log.open)) {
    const dsp_event& pass = *step.event;
    const bool ends = step.what == dsp_step::action::end;
    const auto row = profile.rows.find(pass.site_id - first_lwp_site);
    if (row == profile.rows.end()) continue;
    // A loop can be logged after its function has had its share of the log; the script would take it for one.
    if (pass.depth == 0 && !ends) listed = row->second.parent == 0 && &pass != log.open.data();
    if (!listed) continue;
    json += json.back() == '[' ? "\n" : ",\n";
    json += "{\"ret\":" + std::to_string(ends ? row->second.end_address : row->second.begin_address) +
            ",\"id\":" + std::to_string(row->first) +
            ",\"cyc\":" + std::to_string(ends ? pass.end_ticks : pass.begin_ticks) + '}';
  }
}

/// A number for each id, and at least the 5000 that TVM writes.
inline std::string lwp_totals_by_id(const lwp_profile& profile, uint64_t lwp_row::*total) {
  std::string list;
  uint32_t listed = 0;
  for (const auto& [id, row] : profile.rows) {
    for (; listed < id; ++listed) list += ",0";
    list += ',' + std::to_string(row.*total);
    ++listed;
  }
  for (; listed < 5000; ++listed) list += ",0";
  list[0] = '[';
  return list + ']';
}

inline std::string lwp_json(const lwp_profile& profile) {
  std::string json = "{\"entries\":[";
  for (const lwp_log& log : profile.by_cycles) add_lwp_entries(profile, log, json);
  json += "\n],\n\"loop_counts\":" + lwp_totals_by_id(profile, &lwp_row::count);
  if (!profile.extrapolated) json += ",\n\"loop_cycles\":" + lwp_totals_by_id(profile, &lwp_row::cycles);
  return json + "}\n";
}

}  // namespace tickline::TICKLINE_DETAIL_RELEASE::detail

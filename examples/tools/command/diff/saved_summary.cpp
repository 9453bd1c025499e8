#include "saved_summary.hpp"

#include <iconv.h>
#include <re2/re2.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "report/tables.hpp"
#include "report/words.hpp"
#include "saved/json_cursor.hpp"
#include "steps/step_finder.hpp"

namespace tickline::command {
namespace {

constexpr size_t size_limit = size_t{1} << 30U;
constexpr size_t head_bytes = size_t{1} << 16U;

using record = std::map<std::string, std::string>;

struct stored_summary {
  record top;
  record step;
  std::vector<record> rows;
  std::vector<std::string> keys;
  std::vector<std::string> faults;
  std::vector<std::string> notes;
  std::string damage;  // To this file itself.
};

/// At most `limit` bytes of it, unpacked.
std::string contents_of(const std::string& path, size_t limit) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw std::runtime_error(std::generic_category().message(errno));
  std::string bytes;
  std::string block(head_bytes, '\0');
  for (int count = 0; bytes.size() < limit && (count = gzread(file.get(), block.data(), head_bytes)) > 0;)
    bytes.append(block, 0, static_cast<size_t>(count));
  if (bytes.size() >= size_limit) throw std::runtime_error("a summary may have at most 1 GiB");
  return bytes;
}

/// Without a byte order mark. PowerShell saves what a command prints as UTF-16.
std::string as_utf8(std::string bytes) {
  if (bytes.rfind("\xFF\xFE", 0) != 0 && bytes.rfind("\xFE\xFF", 0) != 0)
    return bytes.erase(0, bytes.rfind("\xEF\xBB\xBF", 0) == 0 ? 3 : 0);
  std::string converted(2 * bytes.size(), '\0');
  std::pair from(bytes.data(), bytes.size());
  std::pair to(converted.data(), converted.size());
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from.first, &from.second, &to.first, &to.second);
  iconv_close(converter);
  return converted.erase(converted.size() - to.second);
}

/// Takes the rows one at a time, so that a summary that is cut short gives those that are whole.
class json_summary_reader {
 public:
  explicit json_summary_reader(const std::string& bytes) : bytes_(bytes), cursor_(bytes) {}

  /// By its first members.
  bool is_summary() {
    bool found = false;
    cursor_.each_member([&](std::string_view key) {
      found = key == "spans" || key == "call_tree" || key == "scope_cost_ns";
      return !found && key != "traceEvents" && cursor_.skip_value();
    });
    return found;
  }

  stored_summary read() {
    if (!cursor_.each_member([&](std::string_view key) { return read_member(std::string(key)); }) ||
        bytes_.find_first_not_of(" \t\r\n", cursor_.offset()) != std::string::npos)
      made_.damage = "it is cut short or damaged at byte " + std::to_string(cursor_.offset());
    if (made_.top.count("version") != 0 && std::atof(made_.top["version"].c_str()) != 1)
      throw std::runtime_error("it is a summary of version " + made_.top["version"] + ", and only 1 is known");
    if (made_.rows.empty() && !has_all_rows_)
      throw std::runtime_error(!made_.damage.empty() ? made_.damage : "it has no list of spans");
    return std::move(made_);
  }

 private:
  static bool is_figure_or_text(const json_value& value) noexcept {
    return value.type == json_value::kind::number || value.type == json_value::kind::string;
  }

  static record record_of(const json_value& object) {
    record made;
    for (const json_value& member : object) {
      if (is_figure_or_text(member)) made[string_of(member.key)] = string_of(member.spelled);
    }
    return made;
  }

  bool read_member(const std::string& key) {
    if (key == "spans") {
      const auto add_row = [&](const json_value& row) { made_.rows.push_back(record_of(row)); };
      return has_all_rows_ = cursor_.each_element([&] { return cursor_.parse_value(add_row); });
    }
    const std::map<std::string, std::vector<std::string>*> lists{
        {"keys", &made_.keys}, {"incomplete", &made_.faults}, {"notes", &made_.notes}};
    if (cursor_.is_at_array() && lists.count(key) == 0) return cursor_.skip_value();
    return cursor_.parse_value([&](const json_value& value) {
      if (key == "step") made_.step = record_of(value);
      if (is_figure_or_text(value)) made_.top[key] = string_of(value.spelled);
      for (const json_value& element : lists.count(key) != 0 ? value : absent)
        lists.at(key)->push_back(string_of(element.spelled));
    });
  }

  const std::string& bytes_;
  json_cursor cursor_;
  stored_summary made_;
  bool has_all_rows_ = false;
};

std::optional<stored_summary> read_json(const std::string& path) {
  if (!json_summary_reader(as_utf8(contents_of(path, head_bytes))).is_summary()) return {};
  return json_summary_reader(as_utf8(contents_of(path, size_limit))).read();
}

/// "Self ns" is self_ns.
std::string plain_heading(const std::string& cell) {
  std::string heading = trimmed(cell);
  for (char& letter : heading)
    letter = letter == ' ' || letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return heading;
}

/// The one beside the heading self_ns, since a title above the header may have others.
char separator_of(std::string_view bytes) {
  const std::string head = plain_heading('.' + std::string(bytes.substr(0, head_bytes)));
  const size_t heading = head.find("self_ns");
  const size_t line = head.find_last_of("\r\n", heading) + 1;
  const size_t before = head.find_last_of(",;\t|", heading);
  const size_t place = before != std::string::npos && before >= line ? before : head.find_first_of(",;\t|", line);
  return place != std::string::npos ? head[place] : ',';
}

std::vector<std::vector<std::string>> lines_of_csv(std::string_view bytes) {
  const char separator = separator_of(bytes);
  std::vector<std::vector<std::string>> lines(1, {""});
  bool quoted = false;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '"') {
      if (!quoted && at != 0 && bytes[at - 1] == '"') lines.back().back() += '"';
      quoted = !quoted;
    } else if (quoted || (bytes[at] != separator && bytes[at] != '\n' && bytes[at] != '\r')) {
      lines.back().back() += bytes[at];
    } else {
      (bytes[at] == separator ? lines.back() : lines.emplace_back()).emplace_back();
    }
  }
  return lines;
}

/// Without the quote that keeps a spreadsheet from taking it for a formula.
std::string unguarded(const std::string& cell) {
  const size_t first = cell.find_first_not_of(' ', 1);
  return cell[0] == '\'' && first != std::string::npos && text("=+-@").find(cell[first]) < 4 ? cell.substr(1) : cell;
}

/// Only a CSV has " at FILE:LINE" after the names of overloads, and an edit above them changes that.
void join_overloads(std::vector<record>& rows) {
  const auto function_of = [](const std::string& name) {
    const size_t at = name.rfind(" at ");
    const size_t colon = name.find_last_not_of("0123456789");
    return at != std::string::npos && name[colon] == ':' && colon + 1 < name.size() ? name.substr(0, at) : name;
  };
  std::map<std::string, std::set<std::string>> overloads;
  for (record& row : rows) overloads[function_of(row["name"])].insert(row["name"]);
  for (record& row : rows) {
    if (std::string name = function_of(row["name"]); overloads[name].size() > 1) row["name"] = std::move(name);
  }
}

/// Nothing unless it is a whole number, as a spreadsheet may write one: 9.0, 9E+00, or 9,000,000 with any separator.
/// "9.000" is refused, since it may be 9 or 9000.
std::optional<uint64_t> whole_number_in(const std::string& cell) {
  static const RE2 grouped(
      R"(\d{1,3}(?:(?:,\d{3})+(?:\.0+)?|(?:\.\d{3}){2,}(?:,0+)?|\.\d{3},0+|(?:[ '\x{A0}\x{202F}\x{2019}]\d{3})+(?:[.,]0+)?))");
  static const RE2 ambiguous(R"([1-9]\d{0,2}[.,]000)");
  static const RE2 with_points(R"([1-9]\d{0,2}\.\d{3})");
  static const RE2 decimals(R"([.,](?:0{1,2}|0{4,})$)");
  static const RE2 separators(R"(\D)");
  std::string digits = trimmed(cell);
  if (digits.find_first_not_of("0123456789") != std::string::npos) {
    if (RE2::FullMatch(digits, ambiguous) && digits.find('.') != std::string::npos) return {};
    if (RE2::FullMatch(digits, grouped) || RE2::FullMatch(digits, with_points)) {
      RE2::Replace(&digits, decimals, "");
      RE2::GlobalReplace(&digits, separators, "");
    }
    std::replace(digits.begin(), digits.end(), ',', '.');
  }
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || *end != '\0' || !(value >= 0 && value < 9e18) || value != std::floor(value)) return {};
  return static_cast<uint64_t>(value);
}

uint64_t figure_in(record& row, const std::string& key, bool required) {
  const std::string& digits = row[key];
  if (const std::optional<uint64_t> value = whole_number_in(digits)) return *value;
  if (trimmed(digits).empty() && !required) return 0;
  throw std::runtime_error(key + (row["name"].empty() ? "" : " of " + row["name"]) + " is " +
                           (digits.empty() ? "missing" : digits + ", not a whole number in plain digits"));
}

uint64_t figure_if_any(record& row, const std::string& key) {
  return trimmed(row[key]).empty() ? report_row::absent : figure_in(row, key, true);
}

/// A row that a person added below the others. A span of such a name has a category, and is not their sum.
bool is_total(record& row, const std::vector<record>& earlier) {
  static const RE2 label(R"((?i)\W*(?:(?:grand |sub-?)?totals?|sum|all|)\W*)");
  const bool has_category = !trimmed(row["category"]).empty();
  if (earlier.empty() || !RE2::FullMatch(row["name"], label)) return false;
  const auto lacks_category = [](const record& each) {
    return each.count("category") == 0 || each.at("category").empty();
  };
  if (!has_category && !std::all_of(earlier.begin(), earlier.end(), lacks_category)) return true;
  const auto is_sum = [&](const std::string& key) {
    uint64_t sum = 0;
    for (const record& each : earlier) sum += whole_number_in(each.at(key)).value_or(0);
    return whole_number_in(row[key]) == sum;
  };
  return earlier.size() > 1 && is_sum("self_ns") &&
         (!has_category || earlier[0].count("count") == 0 || is_sum("count"));
}

/// The columns of keys keep their spelling, unless only another spelling is there.
std::vector<std::string> headings_of(const std::vector<std::string>& line, const question& asked) {
  std::vector<std::string> heads;
  for (const std::string& cell : line) {
    const std::string spelled = unguarded(cell);
    const std::string plain = plain_heading(spelled);
    heads.push_back(std::count(line.begin(), line.end(), plain) != 0 ? spelled : plain);
    for (const std::string& key : asked.keys) {
      const std::string column = column_for_key(key, {});
      const bool is_absent = std::count(line.begin(), line.end(), column) == 0;
      if (spelled == column || (is_absent && plain == plain_heading(column))) heads.back() = column;
    }
  }
  return heads;
}

void add_line(stored_summary& made, const std::vector<std::string>& heads, const std::vector<std::string>& line) {
  record row;
  for (size_t index = 0; index < heads.size(); ++index)
    row[heads[index]] = index < line.size() ? unguarded(trimmed(line[index])) : "";
  if (row.count("name") != 0 && is_total(row, made.rows)) {
    made.notes.push_back("the row " + joined({trimmed(row["name"]), "below the spans"}, " ") +
                         " is their sum, and is left out");
  } else if (line.size() < heads.size()) {
    made.damage = "row " + std::to_string(made.rows.size() + 1) + " is cut short";
  } else {
    made.top["lost_events"] = row["lost_events"];
    if (!row["incomplete"].empty()) made.faults = {row["incomplete"]};
    made.rows.push_back(std::move(row));
  }
}

stored_summary read_csv(const std::string& path, const question& asked) {
  stored_summary made;
  std::vector<std::string> heads;
  const auto names_self = [](const std::string& cell) { return plain_heading(cell) == "self_ns"; };
  for (const std::vector<std::string>& line : lines_of_csv(as_utf8(contents_of(path, size_limit)))) {
    if (trimmed(joined(line, "")).empty()) continue;
    if (heads.empty() || line.size() == heads.size()) {
      if (std::count_if(line.begin(), line.end(), names_self) != 0 &&
          (heads.empty() || headings_of(line, asked) == heads)) {
        heads = headings_of(line, asked);
        continue;
      }
    }
    if (heads.empty()) continue;
    add_line(made, heads, line);
  }
  if (heads.empty()) throw std::runtime_error("it is no summary: it has no column self_ns");
  if (std::count(heads.begin(), heads.end(), "name") != 0) join_overloads(made.rows);
  for (const std::string& key : asked.keys) {
    if (std::count(heads.begin(), heads.end(), column_for_key(key, {})) != 0) made.keys.push_back(key);
  }
  return made;
}

bool is_wait(const found_row& row) { return !row.on_device && is_named_like_wait(row.name, row.category); }

findings findings_of(stored_summary stored, const question& asked) {
  if (asked.leaves_out_spans() || !asked.name_key.empty() || !asked.renames.empty())
    throw std::runtime_error(
        "a summary has no single spans for --from, --to, --warmup, --where, --name-by or --rename; give the trace");
  for (const std::string& key : asked.keys) {
    if (std::count(stored.keys.begin(), stored.keys.end(), key) != 0) continue;
    throw std::runtime_error("this summary is not split by " + key +
                             (stored.keys.empty() ? "" : ", but by " + joined(stored.keys)) + "; give the trace");
  }
  findings found;
  found.lost_events = figure_in(stored.top, "lost_events", false);
  for (record& row : stored.rows) {
    found_row& made = found.tables[0].emplace_back();
    if (row.count("name") == 0)
      throw std::runtime_error("row " + std::to_string(found.spans().size()) + " has no name");
    made.name = row["name"];
    made.category = row["category"];
    // A process's own summary tells only by the category.
    made.on_device = row.count("on_device") != 0
                         ? figure_in(row, "on_device", true) != 0
                         : made.category == "gpu" || made.category == "data_graph" || made.category == "dsp";
    for (const std::string& key : asked.keys)
      made.values.push_back(row[row.count("by_" + key) != 0 ? "by_" + key : key]);
    for (const column::id id : {column::count, column::total_ns, column::self_ns, column::unfinished})
      made.cells[id] = figure_in(row, column_formats[id].key, id != column::unfinished);
    for (const column::id id : {column::p50_ns, column::p99_ns, column::max_ns})
      made.cells[id] = figure_if_any(row, column_formats[id].key);
    made.running_ns = figure_if_any(row, "running_ns");
    made.runnable_ns = figure_if_any(row, "runnable_ns");
    made.sleeping_ns = figure_if_any(row, "sleeping_ns");
    made.outside_steps_ns = figure_if_any(row, "outside_steps_ns");
    made.is_wait = is_wait(made);
  }
  found.wall_ns = figure_in(stored.top, "wall_ns", false);
  if (!stored.step.empty()) {
    found.step.count = larger<uint64_t>(figure_in(stored.step, "count", true), 1);
    found.step.p50_ns = figure_in(stored.step, "p50_ns", true);
    found.step.p99_ns = figure_in(stored.step, "p99_ns", true);
    found.step.elapsed_ns = figure_in(stored.step, "elapsed_ns", false);
    found.step.name = stored.step["name"];
  }
  found.notes = std::move(stored.notes);
  found.faults = std::move(stored.faults);
  if (found.faults.empty()) found.find_faults();
  if (!stored.damage.empty()) found.faults.push_back(stored.damage);
  return found;
}

}  // namespace

std::optional<findings> read_summary(const std::string& path, const question& asked) {
  std::error_code missing;
  if (path == "-" || !std::filesystem::is_regular_file(path, missing)) return {};
  try {
    std::optional<stored_summary> stored = extension_of(path) == ".csv" ? read_csv(path, asked) : read_json(path);
    if (!stored) return {};
    return findings_of(std::move(*stored), asked);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot read " + path + ": " + error.what());
  }
}

}  // namespace tickline::command

#include "saved_summary.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "report/tables.hpp"
#include "report/words.hpp"

namespace tickline::command {
namespace {

constexpr size_t size_limit = size_t{1} << 30U;
constexpr size_t head_bytes = size_t{1} << 16U;

using record = std::map<std::string, std::string>;

struct stored_summary {
  record top;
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

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these.
class summary_handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, summary_handler> {
 public:
  bool StartObject() {
    if (++depth_ == 3) row_.clear();
    return depth_ < depth_limit;
  }
  bool EndObject(rapidjson::SizeType /*count*/) {
    if (depth_-- == 3 && member_ == "spans") made.rows.push_back(row_);
    return true;
  }
  bool StartArray() { return depth_++ != 0 && depth_ < depth_limit; }
  bool EndArray(rapidjson::SizeType /*count*/) {
    has_all_rows = has_all_rows || (depth_ == 2 && member_ == "spans");
    return depth_-- != 0;
  }
  bool Key(const char* bytes, rapidjson::SizeType size, bool /*copy*/) {
    (depth_ == 1 ? member_ : key_).assign(bytes, size);
    is_summary = is_summary || member_ == "spans" || member_ == "call_tree" || member_ == "scope_cost_ns";
    return member_ != "traceEvents";
  }
  bool String(const char* bytes, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 1) made.top[member_].assign(bytes, size);
    if (depth_ == 2 && member_ == "keys") made.keys.emplace_back(bytes, size);
    if (depth_ == 2 && member_ == "incomplete") made.faults.emplace_back(bytes, size);
    if (depth_ == 2 && member_ == "notes") made.notes.emplace_back(bytes, size);
    if (depth_ == 3 && member_ == "spans") row_[key_].assign(bytes, size);
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

  stored_summary made;
  bool is_summary = false;
  bool has_all_rows = false;

 private:
  uint32_t depth_ = 0;
  std::string member_;
  std::string key_;
  record row_;
};

rapidjson::ParseResult parse_json(const std::string& bytes, summary_handler& handler) {
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> decoded(memory);
  return rapidjson::GenericReader<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>()
      .Parse<rapidjson::kParseNumbersAsStringsFlag>(decoded, handler);
}

std::optional<stored_summary> read_json(const std::string& path) {
  summary_handler head;
  parse_json(contents_of(path, head_bytes), head);
  if (!head.is_summary) return {};
  summary_handler whole;
  const rapidjson::ParseResult outcome = parse_json(contents_of(path, size_limit), whole);
  if (whole.made.top.count("version") != 0 && std::atof(whole.made.top["version"].c_str()) != 1)
    throw std::runtime_error("it is a summary of version " + whole.made.top["version"] + ", and only 1 is known");
  if (outcome.IsError()) whole.made.damage = "it is cut short or damaged at byte " + std::to_string(outcome.Offset());
  if (whole.made.rows.empty() && !whole.has_all_rows)
    throw std::runtime_error(outcome.IsError() ? whole.made.damage : "it has no list of spans");
  return whole.made;
}

std::vector<std::vector<std::string>> lines_of_csv(std::string_view bytes) {
  if (bytes.substr(0, 3) == "\xEF\xBB\xBF") bytes.remove_prefix(3);
  const size_t first = bytes.find_first_of(",;\t");
  const char separator = first < bytes.size() ? bytes[first] : ',';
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

stored_summary read_csv(const std::string& path, const question& asked) {
  stored_summary made;
  std::vector<std::string> heads;
  for (const std::vector<std::string>& line : lines_of_csv(contents_of(path, size_limit))) {
    if (joined(line, "").find_first_not_of(" \t") == std::string::npos) continue;
    if (heads.empty()) {
      if (std::count(line.begin(), line.end(), "self_ns") != 0) heads = line;
      continue;
    }
    if (line.size() < heads.size()) {
      made.damage = "row " + std::to_string(made.rows.size() + 1) + " is cut short";
      continue;
    }
    record& row = made.rows.emplace_back();
    for (size_t index = 0; index < heads.size(); ++index) row[unguarded(heads[index])] = unguarded(line[index]);
    made.top["lost_events"] = row["lost_events"];
    if (!row["incomplete"].empty()) made.faults = {row["incomplete"]};
  }
  if (heads.empty()) throw std::runtime_error("it is no summary: it has no column self_ns");
  if (std::count(heads.begin(), heads.end(), "name") != 0) join_overloads(made.rows);
  for (const std::string& key : asked.keys) {
    if (std::count(heads.begin(), heads.end(), column_for_key(key, {})) != 0) made.keys.push_back(key);
  }
  return made;
}

uint64_t figure_in(record& row, const std::string& key, bool required) {
  const std::string& digits = row[key];
  double value = 0;  // Other programs write whole numbers back as 9.0 or 9E+00.
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const bool is_whole =
      error == std::errc() && *end == '\0' && value >= 0 && value < 9e18 && value == std::floor(value);
  if (is_whole || (digits.empty() && !required)) return static_cast<uint64_t>(value);
  throw std::runtime_error(key + (row["name"].empty() ? "" : " of " + row["name"]) + " is " +
                           (digits.empty() ? "missing" : digits + ", not a whole number"));
}

findings findings_of(stored_summary stored, const question& asked) {
  if (asked.cuts_timeline() || !asked.name_key.empty())
    throw std::runtime_error(
        "a summary has no single spans for --from, --to, --warmup or --name-by to choose; give the trace");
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
    made.cells[column::p50_ns] = row["p50_ns"].empty() ? report_row::absent : figure_in(row, "p50_ns", true);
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
  if (!std::filesystem::is_regular_file(path, missing)) return {};
  try {
    std::optional<stored_summary> stored = extension_of(path) == ".csv" ? read_csv(path, asked) : read_json(path);
    if (!stored) return {};
    return findings_of(std::move(*stored), asked);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot read " + path + ": " + error.what());
  }
}

}  // namespace tickline::command

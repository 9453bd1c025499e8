// Runs the DSP's programs and `import_file`, each in a process of its own.
#pragma once

#include <doctest/doctest.h>

#include <map>
#include <sstream>
#include <support/process.hpp>
#include <support/trace.hpp>

namespace tickline::test {

using row = std::map<std::string, std::string>;

inline std::vector<std::string> split_text(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty() && part.back() == '\r') part.pop_back();
    parts.push_back(part);
  }
  return parts;
}

// No field in these tests holds a comma.
inline std::vector<row> parse_table(const std::string& csv) {
  const std::vector<std::string> lines = split_text(csv, '\n');
  const std::vector<std::string> columns = split_text(lines.at(0), ',');
  std::vector<row> rows;
  for (size_t index = 1; index < lines.size(); ++index) {
    const std::vector<std::string> fields = split_text(lines[index] + ',', ',');
    row& added = rows.emplace_back();
    for (size_t column = 0; column < columns.size() && column < fields.size(); ++column)
      added[columns[column]] = fields[column];
  }
  return rows;
}

inline row find_row(const std::string& csv, const std::string& column, const std::string& value) {
  for (row& each : parse_table(csv)) {
    if (each[column] == value) return each;
  }
  throw breach("no row has " + value + " for its " + column + ":\n" + csv);
}

struct dsp_run {
  std::string capture;
  std::map<std::string, int> printed;
};

// The buffer starts as rubbish, as one from an allocator would.
inline dsp_run run_on_dsp(const char* program, const char* scenario, size_t kib = 256) {
  const temporary_folder folder;
  write_file(folder / "buffer", std::string(kib * 1024, '\xA5'));
  const run_result ran = run({"qemu-hexagon", program, scenario, folder / "buffer"});
  REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
  dsp_run result{read_file(folder / "buffer"), {}};
  for (const std::string& line : split_text(ran.out, '\n')) {
    result.printed[line.substr(0, line.find('='))] = std::stoi(line.substr(line.find('=') + 1));
  }
  return result;
}

// What the library's importer makes of some bytes.
class conversion {
 public:
  explicit conversion(const std::string& bytes, const std::vector<std::string>& arguments = {},
                      const std::string& name = "dsp.capture") {
    write_file(folder_ / name, bytes);
    std::vector<std::string> command{CONVERT, name};
    command.insert(command.end(), arguments.begin(), arguments.end());
    run_options options;
    options.folder = folder_.path();
    options.environment = {"TICKLINE_SUMMARY=summary.csv"};
    ran = run(command, options);
    if (has("dsp.trace.json")) events = load_trace(folder_ / "dsp.trace.json");
  }

  [[nodiscard]] bool has(const char* name) const { return file_exists(folder_ / name); }
  [[nodiscard]] std::string file(const char* name) const { return read_file(folder_ / name); }
  [[nodiscard]] row summary(const std::string& name) const { return find_row(file("summary.csv"), "name", name); }
  [[nodiscard]] row lwp(int id) const { return find_row(file("dsp.lwp.csv"), "loop/function id", std::to_string(id)); }

  run_result ran;
  trace events;

 private:
  temporary_folder folder_;
};

// The programs' stepped clock takes 96 ticks and 4,000 cycles to five microseconds.
inline bool took(const span& measured, std::int64_t microseconds) {
  return measured.args["cycles"].integer() == microseconds * 800 &&
         measured.args["end_ticks"].integer() - measured.args["begin_ticks"].integer() == microseconds / 5 * 96;
}

}  // namespace tickline::test

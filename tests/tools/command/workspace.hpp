// A folder in which to record traces and run the command.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <support/process.hpp>
#include <support/trace.hpp>

using namespace tickline::test;

class workspace {
 public:
  std::string at(const std::string& name) const { return folder_ / name; }
  std::vector<std::string> names() const { return folder_.names(); }
  void save(const std::string& name, std::string_view bytes) const { write_file(at(name), bytes); }
  std::string bytes_of(const std::string& name) const { return read_file(at(name)); }

  run_result start(const std::vector<std::string>& command, const std::vector<std::string>& variables = {}) const {
    run_options options;
    options.folder = folder_.path();
    options.environment = variables;
    return run(command, options);
  }

  run_result shell(const std::string& line) const { return start({"bash", "-c", line}, {"tickline=" PROGRAM}); }

  void record(const std::string& name, std::vector<std::string> words = {"2"},
              std::vector<std::string> variables = {}) const {
    words.insert(words.begin(), RECORDER);
    variables.push_back("TICKLINE_OUTPUT=" + name);
    REQUIRE(start(words, variables).exit_status == 0);
  }

  run_result try_convert(std::vector<std::string> inputs, const std::string& output = "out.json") const {
    inputs.insert(inputs.begin(), {PROGRAM, "convert", "-o", output});
    return start(inputs);
  }

  void convert(const std::vector<std::string>& inputs, const std::string& output) const {
    const run_result converted = try_convert(inputs, output);
    REQUIRE_MESSAGE(converted.exit_status == 0, converted.err);
  }

  trace as_trace(const std::vector<std::string>& inputs) const {
    convert(inputs, "out.json");
    return load_trace(at("out.json"));
  }

  /// `tickline report`'s JSON.
  json report(std::vector<std::string> words) const {
    words.insert(words.begin(), {PROGRAM, "report", "-o", "report.json"});
    const run_result ran = start(words);
    REQUIRE_MESSAGE(ran.exit_status == 0, ran.err);
    return parse_json(bytes_of("report.json"));
  }

 private:
  temporary_folder folder_;
};

using figures = std::map<std::string, std::int64_t>;

/// A report's column, added up by name, or by another key of its rows.
inline figures column_of(const json& report, const char* column, const char* key = "name") {
  figures found;
  for (const json& row : report["spans"].items) {
    if (row.contains(key) && !row[key].string().empty()) found[row[key].string()] += row[column].integer();
  }
  return found;
}

/// An `X` event and a comma. `more` are further members.
inline std::string span_event(const std::string& name, int pid, int tid, std::int64_t ts, std::int64_t dur,
                              const std::string& more = "") {
  return R"({"ph":"X","name":")" + name + R"(","pid":)" + std::to_string(pid) + ",\"tid\":" + std::to_string(tid) +
         ",\"ts\":" + std::to_string(ts) + ",\"dur\":" + std::to_string(dur) + (more.empty() ? "" : ",") + more +
         "},\n";
}

/// The lines that only one of the two has.
inline std::string difference(const std::string& left, const std::string& right) {
  std::map<std::string, int> balances;
  std::istringstream both[] = {std::istringstream(left), std::istringstream(right)};
  for (std::string line; std::getline(both[0], line);) ++balances[line];
  for (std::string line; std::getline(both[1], line);) --balances[line];
  std::string found = left.empty() ? "nothing to compare" : "";
  for (const auto& [line, balance] : balances) found += balance == 0 ? "" : (balance > 0 ? "< " : "> ") + line + "\n";
  return found.substr(0, 3000);
}

inline std::string spell(const json& value) {
  std::string spelled = value.literal;
  for (std::size_t index = 0; index < value.items.size(); ++index)
    spelled += " (" + (value.keys.empty() ? "" : value.keys[index] + "=") + spell(value.items[index]) + ")";
  return spelled;
}

/// What a viewer shows, a line an event, sorted.
inline std::string outline(const trace& events, bool with_times) {
  std::vector<std::string> lines;
  const auto time = [&](std::int64_t ns) { return with_times ? " @" + std::to_string(ns) : ""; };
  for (const span& each : events.spans) {
    lines.push_back(each.category + " " + (each.parent != nullptr ? each.parent->name : "") + "/" + each.name +
                    spell(each.args) + time(each.begin_ns) + time(each.end_ns));
  }
  for (const char* phase : {"i", "C", "b", "e"}) {
    for (const json* each : events.with_phase(phase))
      lines.push_back(phase + (*each)["name"].string() +
                      (each->contains("args") && with_times ? spell((*each)["args"]) : "") +
                      time(to_ns((*each)["ts"])));
  }
  for (const auto& [from, to] : events.arrows) lines.push_back(from->name + ">" + to->name);
  std::sort(lines.begin(), lines.end());
  std::string all;
  for (const std::string& line : lines) all += line + "\n";
  return all;
}

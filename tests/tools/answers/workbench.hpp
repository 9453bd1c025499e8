// A folder in which to write traces by hand and run the command.
#pragma once

#include <doctest/doctest.h>

#include <sstream>
#include <support/json.hpp>
#include <support/process.hpp>

using namespace tickline::test;

using words = std::vector<std::string>;

// A trace as Tickline writes it. Times are in microseconds from some while after its origin, and names are JSON's text.
class written_trace {
 public:
  explicit written_trace(int pid = 7) : pid_(std::to_string(pid)) {}

  written_trace& thread(const std::string& name) {
    return track(name, ",\"os_thread_id\":10" + std::to_string(track_));
  }
  // `totals` are the entries of the thread's details that define its loops' sites and totals.
  written_trace& thread_with_loops(const std::string& name, const std::string& totals) {
    thread(name).events_.pop_back();
    events_ += R"(,"tickline":{"v1":[)" + totals + R"(,[3,")" + name + "\"," + std::to_string(track_) + ",10" +
               std::to_string(track_) + "]]}}";
    has_details_ = true;
    return *this;
  }
  written_trace& device(const std::string& name) { return track(name, ""); }

  written_trace& span(const std::string& name, int begin, int duration, const std::string& arguments = "",
                      const std::string& category = "cpu") {
    return add("X", name, category, begin,
               ",\"dur\":" + std::to_string(duration) + (arguments.empty() ? "" : ",\"args\":{" + arguments + '}'));
  }
  written_trace& pass(const std::string& name, int site, int begin, int duration) {
    return add("X", name, "loop", begin,
               ",\"dur\":" + std::to_string(duration) + R"(,"tickline":{"v1":[[5,)" + std::to_string(site) + ",2]]}");
  }
  written_trace& async_span(const std::string& name, int begin, int duration, int id) {
    return add("b", name, "async", begin, id_of(id)).add("e", name, "async", begin + duration, id_of(id));
  }
  written_trace& arrow_out(int at, int id) { return add("s", "flow", "flow", at, id_of(id)); }
  written_trace& arrow_in(int at, int id) { return add("f", "flow", "flow", at, id_of(id) + R"(,"bp":"e")"); }

  std::string text(const std::string& notes = "\"lost_events\":0") const {
    return "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"tid\":0,\"pid\":" + pid_ +
           R"(,"args":{"name":"model","origin_ns":"5000000000"})" +
           (has_details_ ? R"(,"tickline":{"v1":[[1]]}})" : "}") + events_ +
           "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"5000000000\"," + notes + "}}\n";
  }

 private:
  static std::string id_of(int id) { return R"(,"id":"0x)" + std::to_string(id) + '"'; }

  std::string place() const { return ",\"pid\":" + pid_ + ",\"tid\":" + std::to_string(track_); }

  written_trace& track(const std::string& name, const std::string& more) {
    ++track_;
    events_ +=
        ",\n{\"ph\":\"M\",\"name\":\"thread_name\"" + place() + R"(,"args":{"name":")" + name + '"' + more + "}}";
    return *this;
  }

  written_trace& add(const std::string& phase, const std::string& name, const std::string& category, int at,
                     const std::string& more) {
    events_ += ",\n{\"ph\":\"" + phase + R"(","name":")" + name + R"(","cat":")" + category + '"' + place() +
               ",\"ts\":" + std::to_string(at + 7'000'000) + more + '}';
    return *this;
  }

  std::string pid_;
  int track_ = 0;
  bool has_details_ = false;
  std::string events_;
};

// The values of those keys, a line a row; "-" where a row has none.
inline std::string listed(const json& rows, const words& keys) {
  std::string lines;
  for (const json& row : rows.items) {
    for (const std::string& key : keys) lines += (row.contains(key) ? row[key].literal : "-") + ' ';
    lines.back() = '\n';
  }
  return lines;
}

inline words lines_of(const std::string& text) {
  words lines;
  std::istringstream rest(text);
  for (std::string line; std::getline(rest, line);) lines.push_back(line);
  return lines;
}

struct workbench {
  void put(const std::string& name, const std::string& bytes) const { write_file(folder / name, bytes); }

  run_result in_folder(const words& command, const words& environment = {}) const {
    run_options options;
    options.folder = folder.path();
    options.environment = environment;
    return run(command, options);
  }

  run_result tickline(words arguments, int columns = 0) const {
    arguments.insert(arguments.begin(), COMMAND_PATH);
    return in_folder(arguments, {"COLUMNS=" + std::to_string(columns)});
  }

  std::string written(words arguments, const std::string& output) const {
    arguments.insert(arguments.end(), {"-o", output});
    const run_result result = tickline(arguments);
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
    return read_file(folder / output);
  }

  json stored(const words& arguments) const { return parse_json(written(arguments, "out.json")); }

  std::string refusal(const words& arguments) const {
    const run_result result = tickline(arguments);
    CHECK(result.exit_status == 2);
    return result.err;
  }

  temporary_folder folder;
};

// The part; or if the text lacks it, the text, for the failure to show.
inline std::string found_in(const std::string& text, const std::string& part) {
  return contains(text, part) ? part : text;
}

#define CHECK_HAS(text, part) CHECK(found_in(text, part) == std::string(part))

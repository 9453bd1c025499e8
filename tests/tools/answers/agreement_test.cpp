// A report against the summary that the process wrote, and against Perfetto's importer.
#include <algorithm>
#include <map>

#include "workbench.hpp"

namespace {

std::string sorted_lines(const std::string& text) {
  words lines = lines_of(text);
  std::sort(lines.begin(), lines.end());
  std::string all;
  for (const std::string& line : lines) all += line + '\n';
  return all;
}

// Every member of every row, each after the path of its row. Rows of equal times may come in either order.
std::string members_of(const json& rows, const std::string& outer = "") {
  std::string lines;
  words path;
  for (const json& row : rows.items) {
    path.resize(row.contains("depth") ? static_cast<std::size_t>(row["depth"].integer()) : 0);
    path.push_back((path.empty() ? outer : path.back()) + '/' + row["name"].string() + ':' + row["category"].string() +
                   (row.contains("token") ? row["token"].literal : ""));
    for (const std::string& key : row.keys)
      lines +=
          key == "stages" ? members_of(row[key], path.back()) : path.back() + ' ' + key + '=' + row[key].literal + '\n';
  }
  return lines;
}

struct example_bench : workbench {
  void record(const words& program, const std::string& trace, const std::string& variable = "TICKLINE_STREAM=0") const {
    const run_result result =
        in_folder(program, {"TICKLINE_OUTPUT=" + trace, "TICKLINE_SUMMARY=summary.json", variable});
    REQUIRE_MESSAGE(result.exit_status == 0, result.err);
  }

  void check_against_summary(const std::string& trace) const {
    const json summary = parse_json(read_file(folder / "summary.json"));
    const json made = stored({"report", trace});
    REQUIRE(summary["spans"].items.size() > 2);
    std::string missing;
    for (const char* table : {"spans", "call_tree", "pipelines", "invocations"}) {
      CHECK(made[table].items.size() == summary[table].items.size());
      const std::string found = '\n' + members_of(made[table]);
      for (const std::string& line : lines_of(members_of(summary[table])))
        missing += contains(found, '\n' + line + '\n') ? "" : table + line + '\n';
    }
    CHECK_MESSAGE(missing.empty(), trace, " lacks\n", missing);
    const auto& notes = made["notes"].items;
    const auto is_of_rows = [](const json& note) {
      return !contains(note.string(), "a warm-up may distort") && !contains(note.string(), "critical path");
    };
    CHECK(static_cast<size_t>(std::count_if(notes.begin(), notes.end(), is_of_rows)) == summary["notes"].items.size());
  }

  // JSON moves times that tie by a nanosecond for the viewers' sake, so `slack_ns` is allowed for each span.
  // Recursion is found by the times, since the importer inverts a child that begins with its parent and comes first.
  void check_against_importer(const std::string& trace, std::int64_t slack_ns, const std::string& dsp_loop = "") const {
    const run_result answer = run({"node", ANSWERS_FOLDER "/../viewer/perfetto_query.mjs", folder / trace, R"(
        with spans as (
          select name, dur, ts + dur <= max(ts + dur) over (partition by track_id, name, category order by ts, dur desc
                                                            rows between unbounded preceding and 1 preceding) as is_inner
          from slice where dur > 0 and coalesce(category, '') != 'loop')
        select group_concat(line, char(10)) from (
          select count(*) || ' ' || sum(iif(is_inner, 0, dur)) || ' ' || name as line from spans group by name))"});
    REQUIRE_MESSAGE(answer.exit_status == 0, answer.err);
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> rows;
    const json made = stored({"report", trace});
    for (const json& row : made["spans"].items) {
      if (row["category"].string() == "loop" || row["total_ns"].integer() == 0) continue;
      rows[row["name"].string()].first += row["count"].integer();
      rows[row["name"].string()].second += row["total_ns"].integer();
    }
    CHECK(rows.size() > 2);
    CHECK(rows.size() == lines_of(answer.out).size());
    for (const std::string& line : lines_of(answer.out)) {
      INFO(trace, ": ", line);
      const std::string name = line.substr(line.find(' ', line.find(' ') + 1) + 1);
      if (name == dsp_loop) continue;  // The importer has only its first passes.
      const auto [count, total_ns] = rows[name];
      CHECK(count == std::stoll(line));
      CHECK(std::abs(total_ns - std::stoll(line.substr(line.find(' ')))) <= slack_ns * count);
    }
  }
};

}  // namespace

TEST_CASE_FIXTURE(example_bench, "the report of each example's trace is its summary, and what Perfetto counts") {
  for (const words& program :
       {words{QUICK_START}, words{PIPELINE_PROFILE}, words{VULKAN_COMPUTE, "--size", "64", "--runs", "3"}}) {
    INFO(program[0]);
    record(program, "t.pftrace");
    check_against_summary("t.pftrace");
    check_against_importer("t.pftrace", 0);
    record(program, "t.json");
    check_against_summary("t.json");
    check_against_importer("t.json", 4);
  }
  const json made = stored({"report", "t.json"});
  CHECK(made["device_tracks"].items.at(0)["busy_ns"].integer() > 0);
  for (const json& gap : made["idle_gaps"].items) CHECK(!contains(gap["cause"].string(), "unknown"));
}

TEST_CASE_FIXTURE(example_bench, "so is that of a streamed trace, and its CSV is the summary's") {
  for (const char* trace : {"t.pftrace", "t.json"}) {
    record({PIPELINE_PROFILE}, trace, "TICKLINE_STREAM=1");
    check_against_summary(trace);
  }
  record({PIPELINE_PROFILE}, "t.json", "TICKLINE_SUMMARY=summary.csv");
  CHECK(sorted_lines(written({"report", "t.json"}, "t.csv")) == sorted_lines(read_file(folder / "summary.csv")));
  CHECK_HAS(listed(stored({"report", "t.json", "--by", "source", "--match", "^histogram$"})["spans"], {"source"}),
            "main.cpp:");
}

TEST_CASE_FIXTURE(example_bench, "the report of Clang's trace is what Perfetto counts") {
  put("unit.cpp", "#include <array>\nint sum(const std::array<int, 3>& all) { return all.at(0) + all.back(); }\n");
  REQUIRE(in_folder({"clang++", "-c", "-O1", "-ftime-trace", "-ftime-trace-granularity=100", "unit.cpp"}).exit_status ==
          0);
  check_against_importer("unit.json", 0);
}

TEST_CASE_FIXTURE(example_bench, "so is that of a DSP's capture, whose tokens and notes are given as they are") {
  put("t.capture", read_file(ANSWERS_FOLDER "/../../devices/hexagon/data/version_2.capture"));
  written({"convert", "t.capture"}, "t.pftrace");
  check_against_importer("t.pftrace", 0, "row");
  const words asked = {"report", "t.capture", "--by", "instance", "--match", "^pipeline$", "--slowest", "1"};
  const json made = stored(asked);
  CHECK(listed(made["spans"], {"instance"}) == "7801795208282113\n");
  CHECK_HAS(listed(made["slowest"], {"arguments"}), "instance=7801795208282113");
  CHECK(listed(made["invocations"], {"token"}) == "7801795208282113\n");
  CHECK(!contains(tickline(asked).out, "t.capture: "));
}

TEST_CASE_FIXTURE(example_bench, "so is that of ONNX Runtime's, whose nodes add up by their operator") {
  put("t.json", read_file(ANSWERS_FOLDER "/data/onnx_runtime_1_32.json"));
  check_against_importer("t.json", 0);
  const words by_operator = {"report",  "t.json",           "--name-by", "op_name",
                             "--match", "MatMul|model_run", "--slowest", "3"};
  const json made = stored(by_operator);
  CHECK(listed(made["spans"], {"name", "count", "total_ns"}) == "MatMul 4 286000\nmodel_run 2 18600000\n");
  CHECK(listed(made["slowest"], {"name"}) == "model_run\nmodel_run\nMatMul\n");
  CHECK(listed(stored({"report", "t.json", "--name-by", "op_name", "--match", "MatMul", "--by",
                       "input_type_shape"})["spans"],
               {"input_type_shape", "total_ns"}) == "[{\"float\":[4,7200]}] 259000\n[{\"float\":[4,64]}] 27000\n");
  CHECK_HAS(refusal({"report", "t.json", "--name-by", "op"}), "no span has the key op; the keys are ");
  CHECK_HAS(written({"diff", "t.json", "t.json", "--name-by", "op_name"}, "d.csv"), "\nMatMul,Node,");
}

TEST_CASE_FIXTURE(example_bench, "the self times of PyTorch's trace add up to what its own table says") {
  put("t.json", read_file(ANSWERS_FOLDER "/data/pytorch_2_13.json"));
  check_against_importer("t.json", 0);
  const json made = stored({"report", "t.json"});
  std::int64_t self_ns = 0;
  for (const json& row : made["spans"].items) self_ns += row["self_ns"].integer();
  CHECK(self_ns / 1000 == 12'543);
  CHECK(listed(stored({"report", "t.json", "--match", "addmm", "--by", "Input Dims"})["spans"],
               {"Input Dims", "total_ns"}) ==
        "[[64],[4,7200],[7200,64],[],[]] 1850237\n[[10],[4,64],[64,10],[],[]] 80664\n");
}

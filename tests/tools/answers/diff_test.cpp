#include <cmath>
#include <filesystem>
#include <functional>
#include <random>

#include "workbench.hpp"

namespace {

written_trace model_run(int small_us, int large_us, const std::string& last = "norm") {
  written_trace made;
  made.thread("main").span("step", 0, small_us + large_us + 300);
  made.span("matmul", 10, small_us, R"("m":4)").span("matmul", 20 + small_us, large_us, R"("m":64)");
  return made.span(last, 30 + small_us + large_us, 200);
}

// A run that loads, and then has steps. One step in 50 takes `tail_us` longer.
struct steps {
  int count;
  int work_us = 800;
  int own_us = 50;
  int between_us = 10;
  int load_us = 5000;
  int tail_us = 0;

  written_trace trace(int jitter_us) const {
    const int period_us = work_us + jitter_us + 100 + own_us + between_us;
    written_trace made;
    made.thread("main")
        .span("main", 0, load_us + 20 + count * period_us + count / 50 * tail_us)
        .span("load", 5, load_us);
    for (int step = 0, at = load_us + 10; step < count; ++step) {
      const int length_us = work_us + jitter_us + (step % 50 == 49 ? tail_us : 0);
      made.span("token", at, length_us + 100 + own_us).span("work", at, length_us).span("norm", at + length_us, 100);
      at += length_us + 100 + own_us + between_us;
    }
    return made;
  }
};

struct diff_bench : workbench {
  diff_bench() {
    for (const char* side : {"old", "new"}) std::filesystem::create_directory(folder / side);
  }

  void put_runs(const std::string& side, const std::vector<int>& large_us) const {
    for (std::size_t run = 0; run < large_us.size(); ++run)
      put(side + '/' + std::to_string(run) + ".json", model_run(100, large_us[run]).text());
  }

  // With a name for its report, each run is stored as that.
  void put_steps(const std::string& side, const steps& run, const std::string& report = "") const {
    for (int index = 0; index < 5; ++index) {
      const std::string path = side + '/' + std::to_string(index) + ".json";
      put(path, run.trace(index).text());
      if (!report.empty()) put(path, written({"report", path}, report));
    }
  }

  int gate(const std::string& before = "old", const std::string& after = "new") const {
    return tickline({"diff", before, after, "--fail-above", "10%"}).exit_status;
  }
};

// A program of 4 layers of 10 operators, whose times fall off as 1/n^1.5. Each run is 2% faster or slower as a whole,
// and one in 20 is slowed by 10% to 30%. An operator varies by 1% to 5% more, or by 15% if it is among the smallest 20,
// and 3 times in 100 it is disturbed by 10% to 60%.
class noisy_program {
 public:
  static constexpr std::size_t operators = 40;
  static constexpr std::size_t operators_that_matter = 12;

  std::string summary(std::size_t slowed) {
    const double machine = varied(0.02) * disturbed(0.05, 0.3);
    std::string rows;
    double layers_ns[4] = {};
    for (std::size_t index = 0; index < operators; ++index) {
      const double spread = index < 20 ? 0.01 * static_cast<double>(1 + index % 5) : 0.15;
      const double ns = 1e8 / std::pow(index + 1, 1.5) * machine * varied(spread) * disturbed(0.03, 0.6) *
                        (index == slowed ? 1.2 : 1);
      layers_ns[index % 4] += ns;
      rows += row("operator " + std::to_string(index), ns, ns) + ',';
    }
    for (std::size_t index = 0; index < 4; ++index)
      rows += row("layer " + std::to_string(index), layers_ns[index] + 1e4, 1e4) + (index < 3 ? "," : "");
    return R"({"version":1,"lost_events":0,"spans":[)" + rows + "]}";
  }

 private:
  static std::string row(const std::string& name, double total_ns, double self_ns) {
    return R"({"name":")" + name + R"(","category":"cpu","count":1,"total_ns":)" +
           std::to_string(std::llround(total_ns)) + ",\"self_ns\":" + std::to_string(std::llround(self_ns)) + '}';
  }

  double varied(double spread) { return std::lognormal_distribution<>(0, spread)(random_); }
  double disturbed(double chance, double most) {
    return std::bernoulli_distribution(chance)(random_) ? std::uniform_real_distribution<>(1.1, 1 + most)(random_) : 1;
  }

  std::mt19937 random_{1};
};

}  // namespace

TEST_CASE_FIXTURE(diff_bench, "a diff shows what changed, came and went, and that one run can't tell") {
  put("a.json", model_run(100, 1000).text());
  put("b.json", model_run(50, 1300, "<b>|softmax").text());
  const words asked = {"diff", "a.json", "b.json", "--by", "m"};
  CHECK(listed(stored(asked)["spans"], {"name", "m", "verdict", "old_count", "new_count", "new_self_ns",
                                        "self_change_percent", "share_of_change_percent"}) ==
        "matmul 64 - 1 1 1300000 30.000 120.000\nnorm - went 1 0 0 -100.000 -80.000\n"
        "<b>|softmax - came 0 1 200000 - 80.000\nmatmul 4 - 1 1 50000 -50.000 -20.000\nstep - - 1 1 100000 0.000 "
        "0.000\n");
  const run_result shown = tickline(asked);
  CHECK(shown.exit_status == 0);
  CHECK(lines_of(shown.out).at(0) ==
        "Verdict: undecided. The wall time went from 1.40 ms to 1.65 ms (+17.9%), but one run a side can't tell a "
        "change from noise.");
  CHECK_HAS(shown.out, "About 5 runs a side would settle it");
  CHECK_HAS(shown.out.substr(shown.out.find("Rows that went")), "\n  norm ");
  const std::string markdown = written(asked, "d.md");
  CHECK_HAS(markdown, "\n| `matmul` | `64` | 1.00 ms | 1.30 ms | +30.0% | 120.0% | +30.0% | +30.0% | +30.0% |\n");
  CHECK_HAS(markdown, "<code>&#60;b&#62;&#124;softmax</code>");
  CHECK_HAS(written(asked, "d.csv"), "\nmatmul,cpu,4,,1,1,100000,50000,-50.000,");
  CHECK_HAS(written(asked, "d.html"), "&#60;b&#62;|softmax");
  CHECK(gate("a.json", "b.json") == 2);
  CHECK(gate("b.json", "a.json") == 0);
  CHECK(tickline({"diff", "a.json", "b.json", "--match", "matmul", "--fail-above", "23%"}).exit_status == 0);
  CHECK_HAS(refusal({"diff", "a.json", "b.json", "--match", "conv"}), "no row matches conv");
  CHECK_HAS(refusal({"diff", "a.json", "b.json", "--fail-above", "0.1"}), "such as 10%");
  CHECK_HAS(refusal({"diff", "a.json", "b.json", "--fail-above", ""}), "not an empty word");
  put("c.json", written_trace().thread("main").span("step", 0, 5).text());
  CHECK_HAS(refusal({"diff", "a.json", "c.json", "--by", "m"}), "c.json: no span has the key m");
  CHECK_HAS(refusal({"diff", "a.json", "absent.json"}), "cannot read absent.json");
  CHECK_HAS(refusal({"diff", "a.json", "new"}), "new holds no file");
}

TEST_CASE_FIXTURE(diff_bench, "several runs tell a change from noise") {
  const auto verdict = [&] {
    return listed(stored({"diff", "old", "new", "--match", "matmul"})["spans"], {"verdict", "self_p"});
  };
  put("old/notes.txt", "not a run");
  const auto shown = [&] { return tickline({"diff", "old", "new", "--fail-above", "10%"}).out; };
  put_runs("old", {1000, 1010, 990, 1005});
  put_runs("new", {1020, 1050, 1010, 1030});
  CHECK(verdict() == "- 0.033\n");  // As Student's test of the logarithms has it in SciPy.
  CHECK_HAS(shown(), "Verdict: unchanged.");
  put_runs("new", {1200, 1210, 1190, 1205});
  CHECK(verdict() == "slower 0.000\n");
  put_runs("old", {1000, 1010, 990, 1005, 1500});  // One disturbed run hides nothing.
  put_runs("new", {1200, 1210, 1190, 1205, 1195});
  CHECK(verdict() == "slower 0.000\n");
  CHECK(gate() == 1);
  CHECK_HAS(shown(), "Verdict: slower. The wall time went from 1.41 ms to 1.60 ms (+13.9%). With 99% confidence");
  CHECK_HAS(shown(), "Self time rose the most in matmul (+195 us).");
  CHECK_HAS(written({"diff", "old", "new"}, "d.html"), "<tr class=bad><td class=words>matmul");
  CHECK(gate("new", "old") == 0);
  CHECK(stored({"diff", "new", "old"})["verdict"].string() == "faster");
  put_runs("new", {1200, 800, 1300, 1002, 1250});
  CHECK(verdict().substr(0, 2) == "- ");
  CHECK(gate() == 2);
  CHECK_HAS(shown(),
            "Over 10%, but it may be noise: the wall time went from 1.41 ms to 1.60 ms (+13.9%).\nAbout 26 runs");
  written({"report", "new/0.json"}, "new/summary.json");
  CHECK_HAS(refusal({"diff", "old", "new"}), "keep one kind a folder");
}

TEST_CASE_FIXTURE(diff_bench, "the typical span tells a slowdown that interruptions hide in the sums") {
  const auto put_side = [&](const std::string& side, int typical_us, const std::vector<int>& interruptions_us) {
    for (std::size_t run = 0; run < interruptions_us.size(); ++run) {
      written_trace made;
      made.thread("main").span("load", 0, run == 2 ? 500 : 1000);
      for (int pass = 0; pass < 10; ++pass)
        made.span("matmul", 2000 + 100 * pass,
                  typical_us + static_cast<int>(run) + (pass == 9 ? interruptions_us[run] : 0));
      put(side + '/' + std::to_string(run) + ".json", made.text());
    }
  };
  put_side("old", 50, {0, 900, 300, 2000, 100});
  put_side("new", 80, {0, 700, 400, 10, 1500});
  const json made = stored({"diff", "old", "new"});
  CHECK_HAS(listed(made["spans"], {"verdict", "old_p50_ns", "new_p50_ns"}), "slower p50 52000 82000\n");
  CHECK(made["new_host_ns"].integer() - made["old_host_ns"].integer() == 200'000);
  CHECK(listed(made["spans"], {"share_of_change_percent"}) == "200.000\n0.000\n");
  CHECK(gate() == 1);
  put_side("new", 50, {0, 700, 700, 10, 1500});
  CHECK(gate() != 1);
}

TEST_CASE_FIXTURE(diff_bench, "incomplete runs don't pass in silence") {
  const std::string whole = model_run(100, 1000).text();
  put("a.json", whole);
  put("lost.json", model_run(100, 1000).text("\"lost_events\":3"));
  put("open.json", model_run(100, 1000).span("save", 5000, 1, "\"unfinished\":true").text());
  put("cut.json", whole.substr(0, whole.find("norm")));
  written({"report", "lost.json"}, "lost.csv");
  written({"report", "cut.json"}, "cut_report.json");
  const std::string summary = written({"report", "a.json"}, "summary.json");
  put("cut_summary.json", summary.substr(0, summary.find("step")));
  put("twice.json", summary + summary);
  put("signal.json", model_run(100, 1000).text(R"("signal":"11")"));
  put("killed.json", model_run(100, 1000).text(R"("ending":"was killed by SIGKILL")"));
  put("signal_summary.json", R"({"notes":["signal: 11"],)" + summary.substr(summary.find("\"spans\"")));
  written({"report", "cut.json"}, "cut_report.CSV");
  written({"report", "a.json", "--top", "1"}, "top.json");
  written({"report", "a.json", "--top", "1"}, "top.csv");
  for (const char* path :
       {"lost.json", "open.json", "cut.json", "lost.csv", "cut_report.json", "cut_summary.json", "twice.json",
        "signal.json", "killed.json", "signal_summary.json", "cut_report.CSV", "top.json", "top.csv"}) {
    const run_result result = tickline({"diff", "a.json", path, "--match", "matmul", "--fail-above", "10%"});
    INFO(result.out, result.err);
    CHECK(result.exit_status == 2);
    CHECK(lines_of(result.out).at(1).rfind(std::string("Warning: ") + path, 0) == 0);
    CHECK(tickline({"diff", "a.json", path, "--match", "matmul", "--fail-above", "10%", "--allow-incomplete"})
              .exit_status == 0);
  }
  put_runs("old", {1000, 1010, 990, 1005, 1002});
  put_runs("new", {2000, 2010, 1990, 2005});
  put("new/4.json", written_trace().text());
  CHECK(gate() == 2);
}

TEST_CASE_FIXTURE(diff_bench, "a step is compared with a step, however many there are") {
  for (const char* format : {"", "summary.json"}) {
    put_steps("old", {20}, format);
    put_steps("new", {200}, format);
    CHECK(gate() == 0);
    const json same = stored({"diff", "old", "new"});
    CHECK(same["verdict"].string() == "unchanged");
    CHECK(listed(same["spans"], {"verdict"}) == "-\n-\n-\n-\n-\n");
    CHECK_HAS(same["notes"].items.at(0).string(),
              "The old runs have 20 steps and the new ones 200, so all figures are scaled to 20 steps. Unscaled, the "
              "wall time went from 24.3 ms to 197 ms");
    CHECK_HAS(tickline({"diff", "old", "new"}).out, "The wall time for 20 steps went from 24.3 ms to 24.3 ms");
    steps fewer_and_slower{10};
    fewer_and_slower.work_us = 1000;
    put_steps("new", fewer_and_slower, format);
    CHECK(gate() == 1);
  }
}

TEST_CASE_FIXTURE(diff_bench, "the gate follows the whole, and then the rows") {
  const auto gate_after = [&](const std::function<void(steps&)>& change, const words& more = {}) {
    steps changed{100};
    change(changed);
    put_steps("new", changed);
    words asked = {"diff", "old", "new", "--fail-above", "10%"};
    asked.insert(asked.end(), more.begin(), more.end());
    return tickline(asked).exit_status;
  };
  put_steps("old", {100});
  CHECK(gate_after([](steps& run) { run.between_us = 300; }) == 1);
  CHECK(gate_after([](steps& run) { run.load_us = 9000; }) == 1);
  CHECK(gate_after([](steps& run) { run.work_us = 860; }) == 0);
  CHECK(gate_after([](steps& run) { run.own_us = 70, run.work_us = 780; }) == 1);
  CHECK(gate_after([](steps& run) { run.own_us = 100, run.work_us = 300; }) == 0);
  CHECK_HAS(listed(stored({"diff", "old", "new"})["spans"], {"name", "verdict"}), "token faster inside\n");
  CHECK(gate_after([](steps& run) { run.work_us = 300, run.between_us = 900; }) == 1);
  CHECK(gate_after([](steps& run) { run.tail_us = 1000; }) == 0);
  CHECK_HAS(tickline({"diff", "old", "new"}).out, "The steps' p99 went from ");
  CHECK(gate_after([](steps& run) { run.tail_us = 1000; }, {"--gate", "p99"}) == 1);
  CHECK_HAS(refusal({"diff", "old", "new", "--gate", "p99"}), "--gate needs a threshold");
  CHECK_HAS(refusal({"diff", "old", "new", "--step", "frame"}), "old/0.json: --step: no whole span is named frame");
}

TEST_CASE_FIXTURE(diff_bench, "noise in the whole doesn't let a sure slowdown through the gate") {
  const auto put_side = [&](const std::string& side, const std::vector<int>& gaps_us, const std::vector<int>& large_us,
                            int small_us) {
    for (std::size_t run = 0; run < gaps_us.size(); ++run) {
      written_trace made;
      made.thread("main").span("start", 0, 10);
      for (int step = 0, at = 10 + gaps_us[run]; step < 5; ++step, at += 20 + large_us[run] + small_us) {
        made.span("token", at, 10 + large_us[run] + small_us).span("large", at, large_us[run]);
        made.span("small", at + large_us[run], small_us + static_cast<int>(run));
      }
      put(side + '/' + std::to_string(run) + ".json", made.text());
    }
  };
  put_side("old", {0, 0, 0, 0, 0}, {1000, 400, 2000, 1100, 900}, 50);
  put_side("new", {0, 0, 0, 0, 0}, {700, 300, 2500, 1500, 500}, 100);
  CHECK(stored({"diff", "old", "new"})["verdict"].string() == "undecided");
  CHECK(gate() == 1);
  put_side("old", {0, 0, 0, 0, 0}, {1000, 1001, 1002, 1003, 1004}, 50);
  put_side("new", {3000, 20'000, 900'000, 4000, 700'000}, {1000, 1001, 1002, 1003, 1004}, 50);
  CHECK(gate() == 2);
}

TEST_CASE_FIXTURE(diff_bench, "a span that is named like a wait is one in a saved summary too") {
  const auto gate_row = [&](const std::string& name) {
    const std::string head = "name,category,count,total_ns,self_ns\n";
    put("a.csv", head + "work,cpu,1,9000,9000\n" + name + ",cpu,1,500,500\n");
    put("b.csv", head + "work,cpu,1,9000,9000\n" + name + ",cpu,1,900,900\n");
    return gate("a.csv", "b.csv");
  };
  CHECK(gate_row("cudaStreamSynchronize") == 0);
  CHECK(gate_row("vkCmdPipelineBarrier") == 2);
}

TEST_CASE_FIXTURE(diff_bench, "a terminal gets the verdict in colour, unless NO_COLOR is set") {
  put_steps("old", {10});
  put_steps("new", {10, 400});
  const auto on_terminal = [&](const std::string& variable) {
    return in_folder({"script", "-qec", std::string(COMMAND_PATH) + " diff old new", "/dev/null"},
                     {"TERM=xterm", variable})
        .out;
  };
  CHECK_HAS(on_terminal("NO_COLOR="), "\x1b[1;32mVerdict: faster\x1b[0m.");
  CHECK_HAS(on_terminal("NO_COLOR=1"), "Verdict: faster. ");
  CHECK(!contains(on_terminal("NO_COLOR=1"), "\x1b[1"));
}

TEST_CASE_FIXTURE(diff_bench, "a summary reads as it did after a spreadsheet or a person has saved it") {
  const std::string head = "name,category,count,total_ns,self_ns\n";
  const std::string rows = "decode,cpu,4,9000000,2000000\ntotal,cpu,40,7000000,7000000\n";
  put("plain.csv", head + rows);
  const std::string expected = written({"diff", "plain.csv", "plain.csv"}, "d.csv");
  // NOLINTBEGIN(performance-inefficient-string-concatenation): the list is built once, before the loop.
  for (const std::string& saved :
       {"Name , CATEGORY,Count,Total ns,Self ns\n" + rows,
        "Run 3; on the phone\n\n" + head + rows + "Grand Total,,44,,9000000\n", head + rows + ",,44,16000000,9000000\n",
        head + "decode,cpu,4,9000000,2000000\n" + head + rows.substr(rows.find("total")),
        head + "decode , cpu,4.0,\"9,000,000\",2E+06\ntotal,cpu, 40 ,7 000 000,\"7,000,000.00\"\n",
        std::string("Zeiten, "
                    "roh\nname;category;count;total_ns;self_ns\ndecode;cpu;4,0;9.000.000;2000000\ntotal;cpu;40;7000000;"
                    "7.000.000,00\n")}) {
    // NOLINTEND(performance-inefficient-string-concatenation)
    put("saved.csv", saved);
    CHECK_MESSAGE(written({"diff", "plain.csv", "saved.csv"}, "d.csv") == expected, saved);
  }
  put("saved.csv", head + "decode,cpu,4.000,9,9\n");
  CHECK_HAS(refusal({"diff", "plain.csv", "saved.csv"}), "count of decode is 4.000");
}

TEST_CASE_FIXTURE(diff_bench, "every run loses the same warm-up, and no row that ran once after it") {
  const auto runs = [](int encode_us, int save_us) {
    written_trace made;
    made.thread("main");
    for (int run = 0; run < 3; ++run) made.span("encode", 1000 * run, encode_us).span("decode", 1000 * run + 500, 300);
    return made.span("save", 5000, save_us).text();
  };
  put("a.json", runs(310, 100));
  put("b.json", runs(290, 200));
  const json made = stored({"diff", "a.json", "b.json", "--warmup", "1"});
  CHECK(listed(made["spans"], {"name", "old_count", "new_count"}) == "save 1 1\nencode 2 2\ndecode 2 2\n");
  CHECK_HAS(made["notes"].items.at(0).string(), "encode number 2 of 3");
  CHECK(tickline({"diff", "a.json", "b.json", "--warmup", "1", "--fail-above", "10%"}).exit_status == 2);
}

TEST_CASE_FIXTURE(diff_bench, "a slow first span is called a warm-up only if most runs of a side have it") {
  const auto notes_with = [&](int slow_runs) {
    for (int run = 0; run < 5; ++run) {
      written_trace made;
      made.thread("main").span("conv", 0, run < slow_runs ? 2000 : 100);
      for (int call = 0; call < 4; ++call) made.span("conv", 3000 + 300 * call, 100);
      for (const std::string side : {"old/", "new/"}) put(side + std::to_string(run) + ".json", made.text());
    }
    return tickline({"diff", "old", "new"}).out;
  };
  CHECK(!contains(notes_with(2), "warm-up"));
  CHECK_HAS(notes_with(3), "on average after that. --warmup N leaves out the first N steps.");
}

TEST_CASE_FIXTURE(diff_bench, "a summary's rows are those of its trace") {
  written_trace made;
  made.thread("main").span("a\\tb", 0, 100, R"("old_count":1)").device("NPU").span("conv", 0, 900, "", "npu");
  put("t.json", made.text());
  const std::string expected = written({"diff", "t.json", "t.json", "--by", "old_count"}, "d.json");
  CHECK_HAS(expected, R"("old_host_ns":100000,"new_host_ns":100000,"old_device_ns":900000,)");
  CHECK_HAS(expected, R"("by_old_count":"1")");
  for (const char* summary : {"s.json", "s.csv"}) {
    written({"report", "t.json", "--by", "old_count"}, summary);
    CHECK_HAS(written({"diff", "t.json", summary, "--by", "old_count"}, "d.json"),
              expected.substr(expected.find("\"keys\"")));
    CHECK(written({"diff", summary, summary}, "d.json").substr(0, 150) == expected.substr(0, 150));
  }
  const std::string head = "name,category,count,total_ns,self_ns\nstop at 10:30,cpu,1,9000,9000\n";
  put("a.csv", head + "blur at a.cpp:10,cpu,1,100,100\nblur at a.cpp:20,cpu,1,100,100\n");
  put("b.csv", head + "blur at a.cpp:11,cpu,1,300,300\nblur at a.cpp:21,cpu,1,100,100\n");
  CHECK(listed(stored({"diff", "a.csv", "b.csv"})["spans"], {"name", "self_change_percent"}) ==
        "blur 100.000\nstop at 10:30 0.000\n");
}

TEST_CASE_FIXTURE(diff_bench, "summaries of release 1.0 read, however they were saved") {
  const auto rows_of = [&](const std::string& path) {
    return listed(stored({"diff", path, path})["spans"],
                  {"name", "category", "new_count", "new_total_ns", "new_self_ns"});
  };
  for (const std::string ending : {".json", ".csv"}) {
    const std::string expected = rows_of(ANSWERS_FOLDER "/data/summary_1_0" + ending);
    CHECK_HAS(expected, "\nhistogram row loop 540 ");
    std::string saved = "\xEF\xBB\xBF";
    for (const char letter : read_file(ANSWERS_FOLDER "/data/summary_1_0" + ending)) {
      const char* const comma = ending == ".csv" ? ";" : ",\r\n  ";
      saved += letter == '\n' ? "\r\n" : (letter == ',' ? comma : std::string(1, letter));
    }
    put("saved" + ending, saved);
    CHECK(rows_of("saved" + ending) == expected);
  }
  const json first_version = parse_json(read_file(ANSWERS_FOLDER "/data/diff_1.json"));
  const words& promised = first_version["spans"].items.at(0).keys;
  CHECK(listed(stored({"diff", "saved.json", "saved.csv"})["spans"], promised) ==
        listed(first_version["spans"], promised));
  CHECK_HAS(refusal({"diff", "saved.json", "saved.json", "--by", "band"}), "not split by band");
  CHECK_HAS(refusal({"diff", "saved.json", "saved.json", "--warmup", "1"}), "give the trace");
  put("bad.json", R"({"version":2,"spans":[]})");
  CHECK_HAS(refusal({"diff", "bad.json", "saved.json"}), "version 2");
  put("bad.json", R"({"version":1,"spans":[{"name":"a","count":1.0,"total_ns":-5,"self_ns":1}]})");
  CHECK_HAS(refusal({"diff", "bad.json", "saved.json"}), "bad.json: total_ns of a is -5, not a whole number");

  put("a.json", model_run(100, 1000, R"(=a,\"b)").text());
  for (const std::string split : {"split.json", "split.csv"}) {
    written({"report", "a.json", "--by", "m"}, split);
    CHECK(listed(stored({"diff", "a.json", split, "--by", "m"})["spans"], {"name", "m", "self_change_percent"}) ==
          "matmul 64 0.000\n=a,\"b - 0.000\nstep - 0.000\nmatmul 4 0.000\n");
  }
}

TEST_CASE_FIXTURE(diff_bench, "reports of release 1.1 read, and today's have all that they had") {
  const std::string data = ANSWERS_FOLDER "/data/";
  const words asked = {"report", data + "device_run.json", "--by", "count", "--slowest", "1"};
  for (const char* name : {"report_1.json", "report_1.csv"}) {
    const json made = stored({"diff", asked[1], data + name, "--by", "count"});
    CHECK(listed(made["spans"], {"name", "by_count", "on_device", "new_count", "new_self_ns", "self_change_percent"}) ==
          "step 2 0 1 900000 0.000\nconv 4 1 1 200000 0.000\nconv 8 1 1 100000 0.000\n");
    CHECK_HAS(made["incomplete"].items.at(1).string(), "(signal: 15)");
  }
  const json first_version = parse_json(read_file(data + "report_1.json"));
  const json made = stored(asked);
  for (const std::string& key : first_version.keys) CHECK_MESSAGE(made.contains(key), key);
  for (const char* table : {"spans", "call_tree", "slowest", "device_tracks", "idle_gaps"}) {
    for (const json& row : first_version[table].items)
      CHECK(listed(made[table], row.keys) == listed(first_version[table], row.keys));
  }
}

TEST_CASE_FIXTURE(diff_bench, "the gate doesn't pass if narrowing loses the time of a loop") {
  const std::string path = ANSWERS_FOLDER "/data/loops.json";
  CHECK(gate(path, path) == 0);
  const run_result result = tickline({"diff", path, path, "--to", "1s", "--fail-above", "10%"});
  CHECK(result.exit_status == 2);
  CHECK_HAS(result.out, "lack 3 of the 5 passes of loops that have no span around them");
  CHECK_HAS(result.out, "only the passes on the timeline count");
}

TEST_CASE_FIXTURE(diff_bench,
                  "with 5 noisy runs a side, noise doesn't fail the gate, and a slowdown of 20% doesn't pass") {
  const char* const asked = std::getenv("TICKLINE_DIFF_TRIALS");
  const std::size_t trials = asked != nullptr ? std::stoul(asked) : 100;
  noisy_program program;
  std::size_t row_verdicts = 0;
  const auto status_with = [&](std::size_t slowed) {
    for (int run = 0; run < 5; ++run) {
      put("old/" + std::to_string(run) + ".json", program.summary(noisy_program::operators));
      put("new/" + std::to_string(run) + ".json", program.summary(slowed));
    }
    const int status = tickline({"diff", "old", "new", "--fail-above", "10%", "-o", "d.json"}).exit_status;
    const json made = parse_json(read_file(folder / "d.json"));
    for (const json& row : made["spans"].items)
      row_verdicts += slowed == noisy_program::operators && row.contains("verdict") ? 1U : 0U;
    return static_cast<std::size_t>(status);
  };
  std::array<std::size_t, 3> unchanged{};
  std::array<std::size_t, 3> slower{};
  for (std::size_t trial = 0; trial < trials; ++trial) {
    ++unchanged.at(status_with(noisy_program::operators));
    ++slower.at(status_with(trial % noisy_program::operators_that_matter));
  }
  MESSAGE("of ", trials, " unchanged programs ", unchanged[1], " failed and ", unchanged[2], " were undecided, with ",
          row_verdicts, " verdicts on rows; of as many slower ones ", slower[1], " and ", slower[2]);
  CHECK(100 * (unchanged[1] + unchanged[2]) <= 2 * trials);
  CHECK(200 * row_verdicts <= trials * noisy_program::operators);
  CHECK(100 * (slower[1] + slower[2]) >= 95 * trials);
}

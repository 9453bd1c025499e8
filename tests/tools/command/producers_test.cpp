// What PyTorch, JAX, Clang and Bazel mean by their events.
#include "workspace.hpp"

namespace {

std::string metadata(const char* topic, int pid, int tid, const std::string& arguments) {
  return R"({"ph":"M","name":")" + std::string(topic) + R"(","pid":)" + std::to_string(pid) +
         ",\"tid\":" + std::to_string(tid) + ",\"args\":{" + arguments + "}},\n";
}

/// A call of the driver on the host, and what it leads to on stream 7 of a GPU.
std::string launch(int ts, int gpu, const std::string& work, int work_ts, int work_dur, const std::string& more) {
  const std::string flow = R"({"cat":"ac2g","name":"ac2g","id":)" + std::to_string(ts);
  return span_event("cudaCall", 40, 41, ts, 10, R"("cat":"cuda_runtime")") + flow +
         R"(,"ph":"s","pid":40,"tid":41,"ts":)" + std::to_string(ts) + "}," +
         span_event(work, gpu, 7, work_ts, work_dur, more) + flow + R"(,"ph":"f","bp":"e","tid":7,"pid":)" +
         std::to_string(gpu) + ",\"ts\":" + std::to_string(work_ts) + "},";
}

std::string pytorch_trace() {
  const std::string kernel = R"("cat":"kernel")";
  std::string json =
      "[" + span_event("aten::linear", 40, 41, 0, 100, R"("cat":"cpu_op")") +
      span_event("aten::mm", 40, 41, 10, 50, R"("cat":"cpu_op")") + launch(20, 0, "gemm", 100, 300, kernel) +
      launch(70, 1, "gemm", 100, 200, kernel) + span_event("loader", 40, 41, 400, 620, R"("cat":"user_annotation")") +
      launch(150, 0, "Stream Sync", 150, 700, R"("cat":"cuda_sync")") + launch(1000, 0, "add", 1030, 70, kernel) +
      launch(1100, 1, "own", 1200, 5, kernel + R"(,"args":{"launched_by":"its word"})") +
      span_event("loader", 0, 7, 100, 1000, R"("cat":"gpu_user_annotation")");
  for (int gpu = 0; gpu < 2; ++gpu) {
    json += metadata("process_labels", gpu, 0, R"("labels":"GPU )" + std::to_string(gpu) + '"') +
            metadata("thread_name", gpu, 7, R"("name":"stream 7 ")");
  }
  return json + "]";
}

}  // namespace

TEST_CASE_FIXTURE(workspace, "a GPU of PyTorch's is busy only with work, and its gaps have causes") {
  save("torch.json", pytorch_trace());
  convert({"torch.json"}, "converted.pftrace");
  for (const char* name : {"torch.json", "converted.pftrace"}) {
    const json sums = report({name});
    figures busy;
    for (const json& track : sums["device_tracks"].items) busy[track["track"].string()] = track["busy_ns"].integer();
    CHECK(busy == figures{{"GPU 0: stream 7", 370'000}, {"GPU 1: stream 7", 205'000}});
    CHECK(column_of(sums, "total_ns")["Stream Sync"] == 700'000);
    CHECK(contains(start({PROGRAM, "report", name}).out, "was in loader"));
    CHECK(as_trace({name}).arrows.size() == 4);
  }
}

TEST_CASE_FIXTURE(workspace, "spans that repeat the time of others have no self time") {
  save("in.json", "[" + span_event("Frontend", 1, 1, 0, 60) + span_event("Total recall", 1, 1, 60, 5) +
                      span_event("Total Frontend", 1, 2, 0, 60, R"("args":{"count":1,"avg ms":0})") +
                      span_event("Linking", 1, 0, 0, 9, R"("cat":"critical path component")") +
                      metadata("process_name", 2, 0, R"("name":"/device:TPU:0")") +
                      metadata("thread_name", 2, 1, R"("name":"XLA Modules")") + span_event("jit_step", 2, 1, 0, 50) +
                      metadata("thread_name", 2, 2, R"("name":"XLA Ops")") + span_event("fusion", 2, 2, 0, 20) + "]");
  const json sums = report({"in.json"});
  CHECK(column_of(sums, "self_ns") == figures{{"Frontend", 60'000},
                                              {"Total recall", 5000},
                                              {"Total Frontend", 0},
                                              {"Linking", 0},
                                              {"jit_step", 0},
                                              {"fusion", 20'000}});
  CHECK(column_of(sums, "total_ns")["Total Frontend"] == 60'000);
  CHECK(sums["device_tracks"].items.size() == 1);
}

TEST_CASE_FIXTURE(workspace, "a step that begins inside its own __enter__ holds its contents") {
  save("in.json", "[" + span_event("__enter__", 1, 1, 0, 10) + span_event("train", 1, 1, 5, 400) +
                      span_event("model", 1, 1, 20, 300) + span_event("__exit__", 1, 1, 400, 10) + "]");
  CHECK(as_trace({"in.json"}).only("model").path() == "train/model");
  CHECK(column_of(report({"in.json"}), "total_ns") ==
        figures{{"__enter__", 10'000}, {"train", 400'000}, {"model", 300'000}, {"__exit__", 10'000}});
}

TEST_CASE_FIXTURE(workspace, "a kernel is billed to the innermost operator, or else the span, that launched it") {
  save("torch.json", pytorch_trace());
  const figures expected{{"aten::mm", 300'000}, {"aten::linear", 200'000}, {"loader", 70'000}, {"its word", 5000}};
  CHECK(column_of(report({"torch.json", "--by", "launched_by"}), "total_ns", "launched_by") == expected);
  // With a second host, the GPUs stay processes of their own.
  save("two.json", "[" + span_event("other", 50, 1, 0, 1, R"("cat":"cpu_op")") + pytorch_trace().substr(1));
  CHECK(column_of(report({"two.json", "--by", "launched_by"}), "total_ns", "launched_by") == expected);
}

TEST_CASE_FIXTURE(workspace, "a report merges names that differ in each step or run, and a conversion keeps them") {
  std::string json = "[";
  std::int64_t ts = 0;
  for (const char* name :
       {"ProfilerStep#7", "ProfilerStep#8", "Optimizer.step#SGD.step", "<method add at 0x7f01>",
        "<method add at 0x7f02>", "free(0x7f0012345678)", "free(0x7f0012345600)", "lib+0x7f0012345600", "flags 0x10",
        "train#step=1#", "train#step=2#", "job 1 of a", "job 2 of a"})
    json += span_event(name, 1, 1, ts += 2, 1);
  save("in.json", json + "]");
  CHECK(as_trace({"in.json"}).named("ProfilerStep#8").size() == 1);
  for (const char* name : {"in.json", "out.json"}) {
    CHECK(column_of(report({name, "--rename", R"(job \d+ of (.*)=job of \1)", "--rename", "^Optimizer.="}), "count") ==
          figures{{"ProfilerStep", 2},
                  {"step#SGD.step", 1},
                  {"<method add>", 2},
                  {"free(0x…)", 2},
                  {"lib+0x7f0012345600", 1},
                  {"flags 0x10", 1},
                  {"train", 2},
                  {"job of a", 2}});
  }
  for (const char* rule : {"no name", "(=a", R"(a=\1)"})
    CHECK(contains(start({PROGRAM, "report", "in.json", "--rename", rule}).err, "--rename"));
}

TEST_CASE_FIXTURE(workspace, "--rename takes the names of a trace of ours too, from any kind of file") {
  record("trace.pftrace", {"2"}, {"TICKLINE_RING_FILE=trace.ring", "TICKLINE_BUFFER_MB=1"});
  for (const char* name : {"trace.pftrace", "trace.ring"}) {
    std::int64_t spans = 0;
    for (const auto& [row, count] : column_of(report({name}), "count")) spans += count;
    CHECK(column_of(report({name, "--rename", ".=all"}), "count") == figures{{"all", spans}});
  }
}

TEST_CASE_FIXTURE(workspace, "a kernel that a GPU's clock puts before its launch is billed by its correlation") {
  const std::string correlation = R"(,"args":{"correlation":8})";
  save("in.json", "[" + span_event("aten::mm", 40, 41, 10, 50, R"("cat":"cpu_op")") +
                      span_event("cudaLaunchKernel", 40, 41, 20, 5, R"("cat":"cuda_runtime")" + correlation) +
                      span_event("gemm", 0, 7, 15, 30, R"("cat":"kernel")" + correlation) + "]");
  CHECK(column_of(report({"in.json", "--by", "launched_by"}), "total_ns", "launched_by") ==
        figures{{"aten::mm", 30'000}});
}

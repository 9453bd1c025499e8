#include "run.hpp"

#include <sys/resource.h>

#include "input.hpp"
#include "report/device_summary.hpp"
#include "run_follower.hpp"
#include "run_output.hpp"
#include "sampling/activity_recorder.hpp"
#include "sampling/activity_tables.hpp"
#include "vulkan_launch.hpp"

namespace tickline::command {
namespace {

constexpr int own_failure_status = 125;  // As env and timeout have it.

variable_list variables_for(const fs::path& folder, const recording_choice& choice) {
  variable_list variables = choice.leaves_out("vulkan") ? variable_list() : vulkan_environment();
  path_text pattern;
  append_as_pattern(pattern, folder.c_str());
  // With the slash, a process that comes after the folder has gone makes no file of its name.
  variables.emplace_back("TICKLINE_RING_FILE", pattern.append("/").data());
  variables.emplace_back("TICKLINE_OUTPUT", "");
  return variables;
}

/// Until the program and all that are traced have ended. Other descendants get a second in which to begin tracing.
void follow(running_program& program, tree_follower& follower, vulkan_watch& vulkan) {
  const uint64_t start_ns = monotonic_ns();
  uint64_t next_look_ns = start_ns;
  uint64_t busy_ns = start_ns;
  uint64_t program_ns = start_ns;
  for (;;) {
    const bool were_descendants = program.has_descendants();
    const std::chrono::microseconds pause = follower.save_what_is_due(program.status().has_value());
    if (program.is_told_to_stop()) return;
    const uint64_t now_ns = monotonic_ns();
    if (!program.status()) program_ns = now_ns;
    if (!program.status() || follower.running_count() != 0) {
      busy_ns = now_ns;
    } else if (!were_descendants || now_ns - busy_ns > 1000 * millisecond_ns) {
      return;
    }
    if (now_ns > program_ns + 2000 * millisecond_ns && follower.running_count() != 0) {
      say("the program has ended, but traced processes that it started still run; Ctrl+C writes the trace now");
      program_ns = UINT64_MAX / 2;
    }
    if (now_ns >= next_look_ns) {
      for (const pid_t pid : running_program::descendants()) vulkan.look_at(pid);
      next_look_ns = now_ns + 20 * millisecond_ns + (now_ns - start_ns) / 8;
    }
    program.wait(pause);
  }
}

/// Each process takes two descriptors. The program has been started, so it keeps its own limit.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class device_reading final : public trace_consumer {
 public:
  event_sink& open_process(const process_facts& /*process*/) override { return summary.add_process(); }
  void close_process(event_sink& /*sink*/) override {}

  device_summary summary;
};

void describe_devices(const run_file& file, bool has_devices, const vulkan_watch& vulkan, bool has_layer) {
  std::string table;
  if (has_devices) {
    device_reading devices;
    trace_inputs({file.path()}).give(devices);
    table = devices.summary.text();
  }
  std::fputs(table.c_str(), stderr);
  const std::string why_no_work = table.empty() && has_layer ? vulkan.why_no_work() : "";
  if (!why_no_work.empty()) say(why_no_work);
}

struct run_options {
  std::string output;
  recording_choice recording;
  std::vector<std::string> command;
};

/// Returns false if there is no trace, or it could not be saved to its end.
bool write_trace(running_program& program, const run_options& given, std::optional<ring_folder>& folder,
                 run_output& output, activity_recorder& recorder) {
  run_file& file = output.file();
  tree_follower follower(folder->path, file, program);
  vulkan_watch vulkan;
  follow(program, follower, vulkan);
  recorder.finish();
  follower.finish();
  file.finish();
  folder.reset();
  const int status = program.status().value_or(0);
  if (WIFSIGNALED(status) && !follower.has_told_of(program.pid()))
    say(given.command[0] + " " + describe_status(status));
  describe_devices(file, follower.has_devices(), vulkan, !given.recording.leaves_out("vulkan"));
  if (follower.saved_events == 0 && file.has_activity() && file.error() == 0) print_activity_overview(file.path());
  for (const std::string& message : recorder.messages()) say(message);
  if (follower.process_count == 0 && !file.has_activity()) {
    output.discard();
    say("no process recorded anything, so there is no trace");
    return false;
  }
  if (file.error() != 0) {
    say("cannot write all of " + file.path() + ": " + std::generic_category().message(file.error()) +
        "; what came after that is counted as lost");
  }
  const bool has_overflowed = follower.has_overflowed && file.error() == 0;
  say(output.write({follower.process_count, follower.saved_events, follower.lost_events, 0, file.has_activity()},
                   recorder.drawn_events()) +
      (has_overflowed ? " (see TICKLINE_WHEN_FULL=wait and TICKLINE_BUFFER_MB)" : ""));
  return file.error() == 0;
}

int run(const run_options& given) {
  given.recording.check();
  std::optional<ring_folder> folder(std::in_place);
  run_output output(given.output, *folder);
  activity_recorder recorder(given.recording, [&](std::string_view block) { output.file().add_activity_block(block); });
  running_program program(given.command, variables_for(folder->path, given.recording));
  allow_many_descriptors();
  recorder.start();
  bool written = false;
  try {
    written = write_trace(program, given, folder, output, recorder);
  } catch (const std::exception& error) {
    say(error.what() + ("; the run is kept in " + output.file().path()));
  }
  recorder.finish();
  folder.reset();  // Whatever has failed, the program goes on to its end, and waits for nobody.
  while (!program.status()) program.wait(std::chrono::milliseconds(500));
  const int status = program.status().value_or(0);
  if (status == 0) return written ? 0 : own_failure_status;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

subcommand run_subcommand() {
  const auto given = std::make_shared<run_options>();
  return {"run",
          "Trace a program and all its descendants into one file: spans, Vulkan work, thread states and samples",
          "  tickline run -- ./server --port 8080\n"
          "  tickline run -o pool.pftrace -- python3 train.py\n"
          "  TICKLINE_WHEN_FULL=wait tickline run -o all.tickline -- ./benchmark\n",
          {{"-o,--output", "FILE",
            "Ends in .json or .pftrace, with or without .gz, or in .tickline. The default is trace-PID.json, or "
            ".tickline for a run that is too large for a viewer",
            &given->output},
           {"--sample-rate", "HZ", "How often to sample where each running thread is. The default is 1000",
            &given->recording.sample_rate_hz},
           {"--stacks", "", "Sample whole call stacks, for the flame graph", &given->recording.stacks},
           {"--without", "LIST", "Leave out any of states, samples and vulkan", &given->recording.without},
           {"COMMAND", "WORD", "The program and its arguments", &given->command, true}},
          [given] { return run(*given); },
          true};
}

}  // namespace tickline::command

#include "run_output.hpp"

#include <csignal>
#include <tickline/host/paths.hpp>

#include "input.hpp"

namespace tickline::command {
namespace {

/// Half a gigabyte of JSON. A browser's tab holds little more.
constexpr uint64_t viewable_event_limit = 5'000'000;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler has no other way to them.
path_text parting_words;
uint64_t conversion_begin_ns = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

/// A Ctrl+C that comes at once was meant for the program.
void stop_converting(int number) {
  if (monotonic_ns() - conversion_begin_ns < 1'000'000'000) return;
  write_all(STDERR_FILENO, parting_words);
  _exit(128 + number);
}

void allow_interruption(const std::string& saved_path) {
  struct sigaction action {};
  if (sigaction(SIGINT, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  parting_words.assign("\ntickline: stopped converting; the run is kept in ", saved_path, "\n");
  conversion_begin_ns = monotonic_ns();
  action.sa_handler = &stop_converting;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaddset(&action.sa_mask, SIGINT);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

}  // namespace

run_output::run_output(const std::string& path, const ring_folder& folder) : path_(path), is_chosen_(!path.empty()) {
  const std::string stem = "trace-" + std::to_string(getpid());
  if (!is_chosen_) path_ = stem + ".json";
  std::error_code missing;
  const fs::file_status status = fs::status(path_, missing);
  const bool is_plain = !is_device_path(path_) && path_ != "-" && (fs::is_regular_file(status) || !fs::exists(status));
  if (!is_plain || fs::path(path_).extension() != ".tickline") converted_.emplace(path_);
  if (converted_ && is_plain && fs::exists(status)) fs::remove(fs::canonical(path_));
  file_.emplace(!converted_ ? path_ : (is_chosen_ ? folder.make_temporary_file() : stem + ".tickline"), folder.path);
  folder.name_run_file(file_->path());
}

void run_output::discard() {
  std::error_code gone;
  fs::remove(fs::canonical(file_->path(), gone), gone);
}

std::string run_output::write(const trace_output::counts& saved, uint64_t activity_events) {
  if (!converted_) return describe_trace(path_, saved);
  if (!is_chosen_ && saved.events + activity_events > viewable_event_limit) {
    say("the run is too large for a viewer, so it stays in Tickline's own format");
    return describe_trace(file_->path(), saved);
  }
  convert();
  discard();
  return converted_->describe();
}

void run_output::convert() {
  allow_interruption(file_->path());
  converted_->show_progress();
  trace_inputs saved({file_->path()});
  saved.give(*converted_);
  for (const input_problem& problem : saved.problems()) {
    if (problem.is_error()) throw std::runtime_error(problem.message());
  }
  converted_->finish();
}

}  // namespace tickline::command

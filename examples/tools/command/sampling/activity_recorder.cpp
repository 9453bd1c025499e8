#include "activity_recorder.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <sstream>
#include <system_error>
#include <thread>

#include "perf_follower.hpp"
#include "schedstat_follower.hpp"
#include "stack_walker.hpp"

namespace tickline::command {
namespace {

using source = activity_method::source;

constexpr uint64_t rate_limit_hz = 20'000;
constexpr uint64_t block_period_ns = 500'000'000;

std::vector<std::string> words_in(const std::vector<std::string>& lists) {
  std::vector<std::string> words;
  for (const std::string& list : lists) {
    std::istringstream rest(list);
    for (std::string word; std::getline(rest, word, ',');) words.push_back(word);
  }
  return words;
}

/// Why perf events failed, and what would allow them.
std::string refusal_for(const std::system_error& error) {
  const int code = error.code().value();
  if (code == ENOBUFS)
    return "perf events need more locked memory; raise `ulimit -l` or `sysctl kernel.perf_event_mlock_kb`";
  if (code != EACCES && code != EPERM) return "this system has no perf events (" + error.code().message() + ")";
  const std::string setting = owned_descriptor::for_reading("/proc/sys/kernel/perf_event_paranoid").read();
  std::string_view rest = setting;
  if (take_number(rest) > 2) return "perf events are refused; `sudo sysctl kernel.perf_event_paranoid=2` allows them";
  return "perf events are refused; they need kernel.perf_event_paranoid at 2 or less, and in Docker `--cap-add "
         "PERFMON`";
}

}  // namespace

void recording_choice::check() const {
  if (sample_rate_hz == 0 || sample_rate_hz > rate_limit_hz)
    throw std::runtime_error("--sample-rate must be from 1 to " + std::to_string(rate_limit_hz) +
                             "; --without samples takes none");
  for (const std::string& part : words_in(without)) {
    if (part != "states" && part != "samples" && part != "vulkan")
      throw std::runtime_error("--without takes states, samples or vulkan; not " + part);
  }
  if (stacks && leaves_out("samples")) throw std::runtime_error("--stacks needs the samples that --without leaves out");
  if (stacks && stack_walker::perf_register_mask == 0) throw std::runtime_error("--stacks needs x86-64 or AArch64");
}

bool recording_choice::leaves_out(std::string_view part) const {
  const std::vector<std::string> parts = words_in(without);
  return std::find(parts.begin(), parts.end(), part) != parts.end();
}

class activity_recorder::recording {
 public:
  recording(const recording_choice& choice, block_callback take_block) : take_block_(std::move(take_block)) {
    const bool wants_states = !choice.leaves_out("states");
    const bool wants_samples = !choice.leaves_out("samples");
    method_ = {wants_states ? source::switches : source::none,
               wants_samples ? 1'000'000'000 / choice.sample_rate_hz : 0, choice.stacks};
    if (!wants_states && !wants_samples) return;
    try {
      events_.emplace(method_);
    } catch (const std::system_error& error) {
      method_ = {wants_states && schedstat_follower::is_possible() ? source::schedstat : source::none, 0, false};
      std::string lack = wants_states ? "there are no thread states or samples" : "there are no samples";
      if (method_.states == source::schedstat)
        lack = wants_samples ? "thread states are estimates, and there are no samples" : "thread states are estimates";
      messages.push_back(lack + ": " + refusal_for(error));
    }
    const uint64_t now_ns = clock_ns();
    method_.boot_ahead_ns = clock_ns(CLOCK_BOOTTIME) - now_ns;
    writer_.emplace(method_, stacks_, take_block_);
    if (method_.states == source::schedstat) poller_.emplace(*writer_);
    if (events_) follower_.emplace(method_, stacks_, *writer_, proc_shows_own_ids());
  }

  void start() {
    if (!events_ && !poller_) return;
    try {
      thread_ = std::thread([this] { work(); });
    } catch (const std::system_error& error) {
      messages.push_back(std::string("there are no thread states or samples: cannot start a thread: ") + error.what());
    }
  }

  void finish() {
    if (!thread_.joinable()) return;
    is_told_to_stop_ = true;
    eventfd_write(wake_up_.get(), 1);
    thread_.join();
  }

  [[nodiscard]] uint64_t item_count() const { return writer_ ? writer_->item_count() : 0; }

  std::vector<std::string> messages;

 private:
  void work() {
    pthread_setname_np(pthread_self(), "thread states");
    try {
      events_ ? follow_events() : follow_schedstat();
      writer_->flush();
    } catch (const std::exception& error) {
      messages.push_back(std::string("thread states and samples end early: ") + error.what());
    }
  }

  bool is_block_due(uint64_t now_ns) {
    if (now_ns < block_ns_ + block_period_ns) return false;
    block_ns_ = now_ns;
    return true;
  }

  void follow_events() {
    constexpr int round_ms = 20;
    uint64_t lost_records = 0;
    for (bool is_last = false; !is_last;) {
      events_->wait(wake_up_.get(), round_ms);
      is_last = is_told_to_stop_;
      if (is_last) events_->stop();
      const uint64_t now_ns = clock_ns();
      events_->read(now_ns, [this](const perf_record& record) { follower_->take(record); });
      const uint64_t newly_lost = events_->take_lost_records();
      lost_records += newly_lost;
      writer_->add_lost_records(newly_lost);
      is_last ? follower_->finish(now_ns) : follower_->end_round(now_ns);
      if (!is_block_due(now_ns)) continue;
      follower_->cut(now_ns);
      writer_->flush();
    }
    if (lost_records != 0) {
      messages.push_back("the kernel dropped " + std::to_string(lost_records) +
                         " records of thread states and samples, whose time is unknown; try a lower --sample-rate" +
                         (method_.has_stacks ? ", or a higher `ulimit -l`" : ""));
    }
  }

  /// With many threads it reads less often, so as to take at most 2% of one processor.
  void follow_schedstat() {
    constexpr uint64_t shortest_pause_ms = 4;
    constexpr uint64_t pause_factor = 50;
    uint64_t round_cost_ns = 0;
    for (bool is_last = false; !is_last;) {
      is_last = is_told_to_stop_;
      const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
      poller_->read_all();
      round_cost_ns = (7 * round_cost_ns + clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns) / 8;
      if (const uint64_t now_ns = clock_ns(); is_block_due(now_ns)) {
        poller_->cut(now_ns);
        writer_->flush();
      }
      pollfd awaited{wake_up_.get(), POLLIN, 0};
      poll(&awaited, 1, static_cast<int>(std::max(shortest_pause_ms, pause_factor * round_cost_ns / 1'000'000)));
    }
    poller_->finish();
  }

  block_callback take_block_;
  activity_method method_;
  stack_table stacks_;
  std::optional<block_writer> writer_;
  std::optional<perf_events> events_;
  std::optional<perf_follower> follower_;
  std::optional<schedstat_follower> poller_;
  owned_descriptor wake_up_{eventfd(0, EFD_CLOEXEC)};
  std::atomic<bool> is_told_to_stop_{false};
  uint64_t block_ns_ = clock_ns();
  std::thread thread_;
};

activity_recorder::activity_recorder(const recording_choice& choice, block_callback take_block)
    : recording_(std::make_unique<recording>(choice, std::move(take_block))) {}

activity_recorder::~activity_recorder() { finish(); }

void activity_recorder::start() { recording_->start(); }
void activity_recorder::finish() { recording_->finish(); }
uint64_t activity_recorder::drawn_events() const { return recording_->item_count(); }
std::vector<std::string> activity_recorder::messages() const { return recording_->messages; }

}  // namespace tickline::command

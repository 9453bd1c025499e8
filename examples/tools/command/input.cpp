#include "input.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <set>

#include "filters/launchers.hpp"
#include "filters/renaming.hpp"
#include "filters/time_filters.hpp"
#include "input_file.hpp"
#include "repeats.hpp"
#include "saved/byte_source.hpp"
#include "work_pool.hpp"

namespace tickline::command {
namespace {

/// Finds when the first span of a name begins, counted from an origin.
class first_span_finder final : public trace_consumer, event_sink {
 public:
  first_span_finder(const timeline& start, text name) noexcept : start_(start), name_(name) {}

  event_sink& open_process(const process_facts& process) override {
    origin_ns_ = start_.origin_for(process.start);
    return *this;
  }
  void close_process(event_sink& /*sink*/) override {}

  std::optional<int64_t> found_ns;

 private:
  void begin_batch(const batch_facts& batch) noexcept override { sites_ = batch.sites; }
  void begin_span(const event& span) noexcept override { consider(name_of(span, sites_), span.begin_ns); }
  void add_mark(const event& mark) noexcept override { begin_span(mark); }
  void add_async_span(const link_place& begin, const link_place& /*end*/, bool /*unfinished*/,
                      const packed_arguments& /*arguments*/) noexcept override {
    consider(sites_.find(begin.site_id).name, begin.ns);
  }

  void consider(text name, uint64_t ns) noexcept {
    if (name == name_) found_ns = smaller(found_ns.value_or(INT64_MAX), static_cast<int64_t>(ns - origin_ns_));
  }

  timeline start_;
  text name_;
  uint64_t origin_ns_ = 0;
  site_names sites_;
};

class process_survey final : public trace_consumer, event_sink {
 public:
  event_sink& open_process(const process_facts& process) override {
    found.emplace_back(process);
    return *this;
  }
  void close_process(event_sink& /*sink*/) override {}

  std::vector<process_identity> found;

 private:
  void begin_span(const event& span) noexcept override {
    if (!is_hidden(span.kind)) found.back().add_span(span.begin_ns);
  }
};

/// Leaves out the processes that have those numbers. It is itself their sink, which takes no event.
class without_repeats final : public trace_consumer, event_sink {
 public:
  without_repeats(trace_consumer& next, const std::map<size_t, std::string>& repeats) noexcept
      : next_(next), repeats_(repeats) {}

  void begin(const timeline& start) override { next_.begin(start); }
  void add_activity(const std::shared_ptr<const activity>& added) override { next_.add_activity(added); }
  event_sink& open_process(const process_facts& process) override {
    if (repeats_.count(process_count_++) != 0) return *this;
    return next_.open_process(process);
  }
  void close_process(event_sink& sink) override {
    if (&sink != this) next_.close_process(sink);
  }
  [[nodiscard]] time_range wanted_times(const process_facts& process) const override {
    return next_.wanted_times(process);
  }
  [[nodiscard]] bool prefers_one_batch() const noexcept override { return next_.prefers_one_batch(); }

 private:
  trace_consumer& next_;
  const std::map<size_t, std::string>& repeats_;
  size_t process_count_ = 0;
};

}  // namespace

class trace_inputs::contents {
 public:
  contents(const std::vector<std::string>& paths, const input_options& options)
      : options_(options),
        rules_(options.renames, options.merges_changing_names),
        files_(open_all(paths)),
        placed_(place_all()) {
    for (size_t index = 0; index < files_.size(); ++index) {
      const input_place& place = placed_.inputs[index];
      if (place.is_apart)
        files_[index]->add_problem(
            input_problem::level::notice,
            "nothing ties its clock to the others', so it is put where they begin; `convert --align` can place it");
      if (place.is_moved && files_[index]->has_activity)
        files_[index]->add_problem(
            input_problem::level::notice,
            "its thread states and samples are on another clock than the timeline's, and are left out");
    }
    if (options.drops_repeats) find_repeats();
    if (options.names_launchers) launchers_.emplace([this](trace_consumer& consumer) { give_files(consumer); });
    gather_problems();
  }

  void give(trace_consumer& consumer) {
    trace_consumer* first = &consumer;
    std::optional<trace_window> window;
    if (options_.from_ns || options_.to_ns) {
      const auto first_ns = static_cast<uint64_t>(placed_.first_ns);
      // The first event may be drawn a little early, so a window that starts with it has no edge there.
      const uint64_t from_ns = options_.from_ns.value_or(0) != 0 ? first_ns + options_.from_ns.value_or(0) : 0;
      first = &window.emplace(*first, from_ns, options_.to_ns ? first_ns + *options_.to_ns : saved_time_limit_ns);
    }
    std::optional<launched_trace> launched;
    if (launchers_) first = &launched.emplace(*first, *launchers_);
    without_repeats once(*first, repeats_);
    give_files(repeats_.empty() ? *first : once);
    gather_problems();
  }

  std::vector<input_problem> problems;

 private:
  /// The threads share a large file by blocks. Of small files, each takes the next.
  std::vector<std::unique_ptr<input_file>> open_all(const std::vector<std::string>& paths) {
    constexpr uint64_t small_bytes = uint64_t{1} << 20U;
    if (std::count(paths.begin(), paths.end(), "-") > 1) throw std::runtime_error("only one input can be -");
    const bool are_many = paths.size() > 64;
    work_pool pool;
    const auto threads = static_cast<unsigned>(options_.threads != 0 ? options_.threads : pool.thread_limit);
    std::vector<std::unique_ptr<input_file>> files(paths.size());
    std::vector<size_t> small;
    spool& first_spool = spools_.emplace_back();
    for (size_t index = 0; index < paths.size(); ++index) {
      if (byte_source::size_of(paths[index]) < small_bytes && paths.size() > 1) {
        small.push_back(index);
      } else {
        files[index] = input_file::open(paths[index], {options_, first_spool, memory_, threads, are_many});
      }
    }
    const auto readers = static_cast<unsigned>(smaller<size_t>(threads, small.size()));
    while (spools_.size() < readers) spools_.emplace_back(spool::default_budget_bytes / readers);
    const auto open_small = [&](size_t turn, size_t reader) {
      files[small[turn]] = input_file::open(paths[small[turn]], {options_, spools_[reader], memory_, 1, are_many});
    };
    pool.run(small.size(), open_small, readers);
    return files;
  }

  placement place_all() {
    std::vector<input_clock> clocks;
    clocks.reserve(files_.size());
    for (const auto& file : files_) clocks.push_back(file->clock);
    return {clocks, options_.alignments, [&](size_t index, const std::string& name) {
              first_span_finder finder(clocks[index].start, name);
              files_[index]->give(finder, 0);
              return finder.found_ns;
            }};
  }

  void find_repeats() {
    std::set<uint32_t> ids;
    size_t count = 0;
    for (const auto& file : files_) {
      ids.insert(file->process_ids.begin(), file->process_ids.end());
      count += file->process_ids.size();
    }
    if (ids.size() == count) return;
    process_survey survey;
    give_files(survey);
    repeats_ = repeats_among(survey.found);
  }

  /// A file goes through only the filters that it needs, since each costs a call for every event.
  void give_files(trace_consumer& consumer) {
    consumer.begin(placed_.start);
    for (size_t index = 0; index < files_.size(); ++index) {
      input_file& file = *files_[index];
      const input_place& place = placed_.inputs[index];
      trace_consumer* first = &consumer;
      renamed_trace renamed(*first, rules_);
      if (rules_.has_rules() || (options_.merges_changing_names && file.may_have_changing_names)) first = &renamed;
      moved_trace moved(*first, file.clock.start, placed_.start, place.origin_ns, placed_.clock_notes);
      file.give(place.is_moved ? moved : *first, low_half(index));
    }
  }

  void gather_problems() {
    problems.clear();
    for (const auto& file : files_) problems.insert(problems.end(), file->problems.begin(), file->problems.end());
    for (const auto& [process, note] : repeats_) problems.push_back({input_problem::level::notice, {}, note});
  }

  const input_options options_;
  const name_rules rules_;
  memory_allowance memory_;
  std::deque<spool> spools_;
  const std::vector<std::unique_ptr<input_file>> files_;
  const placement placed_;
  std::optional<launchers> launchers_;
  std::map<size_t, std::string> repeats_;
};

trace_inputs::trace_inputs(const std::vector<std::string>& paths, const input_options& options)
    : contents_(std::make_unique<contents>(paths, options)) {}
trace_inputs::~trace_inputs() = default;

void trace_inputs::give(trace_consumer& consumer) { contents_->give(consumer); }
const std::vector<input_problem>& trace_inputs::problems() const noexcept { return contents_->problems; }

std::vector<input_problem> read_inputs(const std::vector<std::string>& paths, trace_consumer& consumer,
                                       const input_options& options) {
  trace_inputs inputs(paths, options);
  inputs.give(consumer);
  return inputs.problems();
}

void refuse_to_overwrite(const std::vector<std::string>& inputs, const std::string& output) {
  // A terminal or a socket may well be both the standard input and the standard output.
  const auto file_at = [](const std::string& path, int stream) -> std::optional<std::pair<dev_t, ino_t>> {
    struct stat facts {};
    const bool is_there =
        path == "-" ? fstat(stream, &facts) == 0 && S_ISREG(facts.st_mode) : stat(path.c_str(), &facts) == 0;
    return is_there ? std::optional(std::pair(facts.st_dev, facts.st_ino)) : std::nullopt;
  };
  const auto target = file_at(output, STDOUT_FILENO);
  const auto same = std::find_if(inputs.begin(), inputs.end(), [&](const std::string& path) {
    return target && file_at(path, STDIN_FILENO) == target;
  });
  if (same == inputs.end()) return;
  throw std::runtime_error("cannot write " + output + ": it is the " +
                           (*same == "-" ? "standard input" : "input " + *same));
}

}  // namespace tickline::command

#include "launchers.hpp"

#include "saved/producers.hpp"
#include "saved/saved_arguments.hpp"

namespace tickline::command {
namespace {

constexpr text launcher_key = "launched_by";

/// A consumer that is its own sink, and so takes one process at a time.
class process_pass : public trace_consumer, protected event_sink {
 public:
  event_sink& open_process(const process_facts& /*process*/) final { return *this; }
  void close_process(event_sink& /*sink*/) final { ++process_; }

 protected:
  size_t process_ = 0;
};

class launched_sink final : public sink_filter {
 public:
  launched_sink(event_sink& next, const launchers& known, size_t process) noexcept
      : sink_filter(next), known_(known), process_(process) {}

  void begin_track(const track_facts& track) noexcept override {
    track_id_ = track.id;
    is_device_ = track.os_thread_id == 0;
    sink_filter::begin_track(track);
  }

 private:
  const event* filter_event(const event& given) noexcept override {
    if (!is_device_ || is_mark(given.kind)) return &given;
    const std::string* const launcher = known_.find({process_, track_id_, given.drawn_begin_ns}, given.arguments);
    if (launcher == nullptr) return &given;
    bool has_key = false;
    arguments_.clear();
    arguments_.add_each(given.arguments, [&](const argument& next) {
      has_key = has_key || next.key == launcher_key;
      return true;
    });
    if (has_key) return &given;
    arguments_.add({value_type::string, launcher_key, *launcher, 0});
    changed_ = given;
    changed_.arguments = {arguments_.bytes(), {}};
    return &changed_;
  }

  const launchers& known_;
  const size_t process_;
  uint32_t track_id_ = 0;
  bool is_device_ = false;
  saved_arguments arguments_;
};

}  // namespace

class launchers::arrow_finder final : public process_pass {
 public:
  explicit arrow_finder(launchers& owner) noexcept : owner_(owner) {}

 private:
  void begin_track(const track_facts& track) noexcept override {
    if (track.os_thread_id == 0) devices_.emplace(process_, track.id);
  }

  void add_arrow(const link_place& from, const link_place& to) noexcept override { add(process_, from, process_, to); }

  void add_crossing_arrow(const link_place& from, const link_place& to, bool owns_start) noexcept override {
    // Each end is exact only on its own process's clock.
    const auto [other, is_first] = halves_.try_emplace(from.id, process_, owns_start ? from : to);
    if (is_first) return;
    const auto& [other_process, other_end] = other->second;
    owns_start ? add(process_, from, other_process, other_end) : add(other_process, other_end, process_, to);
    halves_.erase(other);
  }

  /// An arrow from another span of a device is a dependency, not a launch. Of several launches the first counts.
  void add(size_t from_process, const link_place& from, size_t to_process, const link_place& to) {
    if (devices_.count({to_process, to.track}) == 0 || devices_.count({from_process, from.track}) != 0) return;
    const launch added{{from_process, from.track, from.host_begin_ns}, from.ns, to.ns};
    launch& kept = owner_.by_work_.try_emplace({to_process, to.track, to.host_begin_ns}, added).first->second;
    if (added.arrival_ns < kept.arrival_ns) kept = added;
  }

  launchers& owner_;
  std::set<std::pair<size_t, uint32_t>> devices_;
  std::unordered_map<uint64_t, std::pair<size_t, link_place>> halves_;
};

class launchers::name_finder final : public process_pass {
 public:
  explicit name_finder(launchers& owner) : owner_(owner) {
    for (auto& [work, found] : owner.by_work_) by_caller_.emplace(found.caller, &found);
  }

 private:
  struct open_span {
    std::string name;
    span_role role;
  };

  void begin_batch(const batch_facts& batch) noexcept override { sites_ = batch.sites; }
  void begin_track(const track_facts& track) noexcept override { track_id_ = track.id; }

  /// A span that begins with its parent comes later, and so has the last word.
  void begin_span(const event& span) noexcept override {
    if (is_hidden(span.kind)) return;
    open_.push_back({std::string(view_of(name_of(span, sites_))), role_of(sites_.find(span.site_id).category)});
    if (const uint64_t id = open_.back().role == span_role::launch_call ? correlation_of(span.arguments) : 0; id != 0)
      owner_.by_correlation_[{process_, id}] = &*owner_.names_.insert(launcher()).first;
    const auto [first, end] = by_caller_.equal_range({process_, track_id_, span.drawn_begin_ns});
    for (auto each = first; each != end; ++each) {
      if (each->second->call_ns <= span.drawn_end_ns) each->second->name = &*owner_.names_.insert(launcher()).first;
    }
  }

  void end_span(const event& span) noexcept override {
    if (!is_hidden(span.kind)) open_.pop_back();
  }

  /// The innermost operator; or else the innermost span that is not the driver's call; or else that call.
  [[nodiscard]] const std::string& launcher() const {
    const auto innermost = [&](auto has_role) { return std::find_if(open_.rbegin(), open_.rend(), has_role); };
    auto found = innermost([](const open_span& each) { return each.role == span_role::operator_call; });
    if (found == open_.rend())
      found = innermost([](const open_span& each) { return each.role != span_role::launch_call; });
    return found != open_.rend() ? found->name : open_.back().name;
  }

  launchers& owner_;
  std::multimap<span_key, launch*> by_caller_;
  site_names sites_;
  uint32_t track_id_ = 0;
  std::vector<open_span> open_;
};

launchers::launchers(const trace_source& inputs) {
  arrow_finder arrows(*this);
  inputs(arrows);
  name_finder names(*this);
  inputs(names);
}

const std::string* launchers::find(const span_key& span, const packed_arguments& arguments) const {
  if (const auto found = by_work_.find(span); found != by_work_.end()) return found->second.name;
  const auto found = by_correlation_.find({std::get<0>(span), correlation_of(arguments)});
  return found != by_correlation_.end() ? found->second : nullptr;
}

std::unique_ptr<sink_filter> launched_trace::make_filter(event_sink& next, const filtered_process& process) {
  return std::make_unique<launched_sink>(next, known_, process.number);
}

}  // namespace tickline::command

#include "ring_input.hpp"

#include <fstream>
#include <stdexcept>
#include <system_error>
#include <tickline/functions/demangle.hpp>
#include <tickline/host/scope_cost.hpp>
#include <tickline/read/image_reader.hpp>

#include "ring_repair.hpp"

namespace tickline::command {
namespace {

constexpr size_t image_offset = ring_file_header::image_offset;
constexpr uint64_t largest_file_bytes = uint64_t{65} << 30U;  // The largest ring, and room for its threads.

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

struct descriptor : immovable {
  explicit descriptor(int opened) : number(opened) {
    if (opened < 0) throw_errno();
  }
  ~descriptor() { close(number); }

  int number;
};

/// The pair that the process wrote last, or the one before if it is, or was killed, in the middle of that.
clock_anchor steady_latest(const clock_pairs& pairs) {
  for (;;) {
    const uint64_t ns = load_acquire(pairs.latest.ns);
    const clock_anchor& chosen = ns != 0 ? pairs.latest : pairs.before_latest;
    const clock_anchor found{load_acquire(chosen.ticks), load_acquire(chosen.ns)};
    if (load_acquire(pairs.latest.ns) == ns) return found;
  }
}

/// The processor's counter is the same for all processes, so a reading here ties it to the timeline as well as one
/// there. After a suspend, or under an emulator, it lies off the process's own line, and is left out.
void add_own_pair(image_header& header) {
  clock_pairs& pairs = header.clocks[native_clock_index];
  if (pairs.first.ns == 0) return;
  const clock_reading now = read_clock({&read_native_counter, 0, {}});
  const clock_anchor& os = header.clocks[os_clock_index].latest;
  const uint64_t now_ns = now.ns + (os.ns - os.ticks);
  const uint64_t expected_ns = tick_scale::through(pairs.first, pairs.latest).to_ns(now.ticks);
  if (larger(now_ns, expected_ns) - smaller(now_ns, expected_ns) <= (now_ns - pairs.first.ns) / 1000)
    pairs.latest = {now.ticks, now_ns};
}

uint32_t default_clock_of(const image_header& header) {
  return header.clocks[native_clock_index].first.ns != 0 ? native_clock_index : os_clock_index;
}

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
struct ring_survey final : event_sink {
  void begin_batch(const batch_facts& batch) noexcept override { site_count = batch.sites.end(); }
  void begin_span(const event& span) noexcept override {
    if (span.site_id == 0 || span.site_id >= site_count) {
      ++nameless_events;
    } else if (span.clock <= native_clock_index) {
      last_ns = larger(last_ns, span.end_ns);
    }
  }
  void add_mark(const event& mark) noexcept override { begin_span(mark); }

  uint32_t site_count = 0;
  uint64_t last_ns = 0;
  uint64_t nameless_events = 0;
};

}  // namespace

struct ring_input::mapping : immovable {
  mapping(const std::string& path, bool writes)
      : file(open(path.c_str(), (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC)) {  // NOLINT(*-vararg)
    was_live = is_locked();
    ring_file_header header{};
    if (pread(file.number, &header, sizeof header, 0) < 0) throw_errno();
    if (header.magic != ring_file_header::whole_magic) throw std::runtime_error("it is no ring file");
    if (header.version > ring_file_header::present_version) {
      throw std::runtime_error("it is a ring file of version " + std::to_string(header.version) +
                               ", which needs a newer Tickline");
    }
    if (size() < image_offset + sizeof(image_header)) throw std::runtime_error("it ends inside its header");
    // A file that has ended is repaired in a private copy, and one that lives may grow.
    const bool shared = was_live || writes;
    bytes = shared ? larger(header.size_limit, size()) : size();
    if (bytes > largest_file_bytes) throw std::runtime_error("it is larger than a ring file can be (65 GiB)");
    const int access = shared && !writes ? PROT_READ : PROT_READ | PROT_WRITE;
    start = mmap(nullptr, bytes, access, shared ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE, file.number, 0);
    if (start == MAP_FAILED) throw_errno();  // NOLINT(performance-no-int-to-ptr): inside MAP_FAILED.
  }
  ~mapping() { munmap(start, bytes); }

  [[nodiscard]] uint64_t size() const {
    return static_cast<uint64_t>(larger<off_t>(lseek(file.number, 0, SEEK_END), 0));
  }

  [[nodiscard]] bool is_locked() const {
    if (flock(file.number, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    flock(file.number, LOCK_UN);
    return false;
  }

  [[nodiscard]] byte_view image_bytes() const {
    return {at_offset<char>(start, image_offset), larger(smaller(size(), bytes), image_offset) - image_offset};
  }

  descriptor file;
  bool was_live;
  void* start;
  uint64_t bytes;
};

/// A reader, with its own copy of what the process may change under it.
class ring_input::reading : immovable {
 public:
  reading(const mapping& file, bool in_batches) : file_(file) {
    trace_image image = image_of_ring_file(*at_offset<ring_file_header>(file.start, 0), file.image_bytes());
    events.create(image, in_batches);
    if (!events || !names_) throw std::bad_alloc();
    start_site_table(names_->table, site_limit, text_bytes);
    events->image.sites = site_names({at_offset<char>(names_.get(), 0), sizeof *names_});
  }

  void cut(bool last, bool running, bool on_this_machine) {
    // A thread that begins meanwhile may get a lane beyond the size that was known.
    for (size_t size = SIZE_MAX; size != file_.image_bytes().size; size = events->image.bytes.size) {
      events->image.bytes = file_.image_bytes();
      const size_t ring_chunks =
          smaller<size_t>(live_header().chunks.chunk_count, events->image.bytes.size / chunk_bytes);
      events->cut_all(last, running ? ring_chunks : 0, running ? &monotonic_ns : nullptr);
    }
    copy_new_names();
    copy_shared(&header_, &live_header(), sizeof header_);
    for (uint32_t index = 0; index < smaller(header_.clock_count, clock_limit); ++index)
      header_.clocks[index].latest = steady_latest(live_header().clocks[index]);
    if (on_this_machine) add_own_pair(header_);
    events->take_header(&header_);
  }

  paged<image_reader> events{nullptr};

 private:
  static constexpr uint32_t text_bytes = 64U << 20U;

  struct name_copies {
    site_table table;
    char rest[site_table_bytes(site_limit, text_bytes)];
  };

  [[nodiscard]] const image_header& live_header() const { return *at_offset<image_header>(file_.start, image_offset); }

  /// A process demangles its functions' names only when it writes a trace.
  void copy_new_names() {
    const site_names sites = trace_image::of_process(events->image.bytes).sites;
    for (uint32_t id = names_->table.count; id < sites.end(); ++id) {
      site_facts site = sites.find(id);
      const std::string symbol(site.category == "function" ? view_of(site.name) : "");
      const demangled_name name(symbol.c_str());
      if (!symbol.empty()) site.name = name;
      if (add_site(names_->table, site, static_cast<uint8_t>(site.clock), site.named_by_function) == 0) break;
    }
  }

  const mapping& file_;
  paged<name_copies> names_;
  image_header header_{};
};

ring_input::ring_input(const std::string& path, role own_role)
    : role_(own_role), file_(std::make_unique<mapping>(path, own_role == role::follower)) {
  if (role_ == role::visitor && !file_->was_live) damage_ = repair_ring_file(header(), file_->bytes);
}

ring_input::~ring_input() = default;

bool ring_input::is_begun(const std::string& path) {
  uint64_t magic = 0;
  std::ifstream(path).read(reinterpret_cast<char*>(&magic), sizeof magic);
  return magic == ring_file_header::whole_magic;
}

ring_file_header& ring_input::header() const { return *static_cast<ring_file_header*>(file_->start); }
image_header& ring_input::image() const { return *at_offset<image_header>(file_->start, image_offset); }
timeline ring_input::start() const { return {image().origin_ns, image().boot_ahead_ns}; }
const batch_facts& ring_input::last_batch() const { return reading_->events->facts(); }
bool ring_input::is_live() const { return file_->is_locked(); }

process_facts ring_input::facts(const std::string& shown_path) const {
  process_facts process{shown_path, std::string(view_of(text_in(image().program))), image().process_id, start()};
  copy_bytes(&process.default_cost, header().scope_cost_ps, sizeof process.default_cost);
  process.costs[default_clock_of(image())] = process.default_cost;
  return process;
}

bool ring_input::is_filling() const { return has_filled(image().chunks, hand_, 16); }

void ring_input::note_end(uint64_t os_ns) const {
  clock_pairs& pairs = image().clocks[os_clock_index];
  const clock_anchor latest = steady_latest(pairs);
  pairs.latest = {os_ns, os_ns + (latest.ns - latest.ticks)};
}

/// Nothing tells when a process was killed, but that it lived until its last event.
void ring_input::survey() {
  const clock_anchor latest = steady_latest(image().clocks[os_clock_index]);
  note_end(latest.ticks);
  const auto first = std::make_unique<reading>(*file_, false);
  first->cut(true, false, false);
  ring_survey found;
  first->events->read(&found);
  note_end(latest.ticks + (larger(found.last_ns, latest.ns) - latest.ns));
  if (damage_.empty() && found.nameless_events != 0)
    damage_ = std::to_string(found.nameless_events) + " of its events are corrupt, or their names are";
}

void ring_input::read_batch(event_sink& sink, bool last, std::string_view ending) {
  const bool follows = role_ == role::follower;
  if (!reading_) reading_ = std::make_unique<reading>(*file_, follows);
  const bool running = follows ? is_live() : file_->was_live;
  hand_ = load_relaxed(image().chunks.hand);
  reading_->cut(last, running || !last, running || follows);
  image_reader& events = *reading_->events;
  if (last) {
    const uint32_t clock = default_clock_of(image());
    const scope_cost cost = facts({}).default_cost;
    events.add_note("clock", clock == native_clock_index ? "counter" : "os");
    events.add_note("scope_cost_ns", describe_whole_cost(cost));
    events.add_note("scope_costs_ps", describe_cost(clock, cost));
    if (!ending.empty()) events.add_note("ending", ending);
  }
  events.read(&sink);
  if (!events.complete()) throw std::bad_alloc();
  if (follows && waits_for_follower()) events.release_read_events();
  if (last && damage_.empty() && events.damage() != nullptr) damage_ = events.damage();
}

std::string ring_input::read(trace_consumer& consumer, const std::string& shown_path) {
  if (!file_->was_live) survey();
  const char* const ending = file_->was_live ? "was still running"
                             : has_exited()  ? ""
                                            : "ended by a signal, _exit or exec; its open scopes end at its last event";
  event_sink& sink = consumer.open_process(facts(shown_path));
  read_batch(sink, true, ending);
  consumer.close_process(sink);
  return damage_;
}

}  // namespace tickline::command

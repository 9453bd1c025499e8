#include "ring_input.hpp"

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <tickline/functions/demangle.hpp>
#include <tickline/host/scope_cost.hpp>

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
  // The line of a process that has just begun rests on a short baseline, and each reading may be off by some 100 ns.
  const uint64_t precision = std::clamp<uint64_t>((pairs.latest.ns - pairs.first.ns) / 1000, 10, 1000);
  if (larger(now_ns, expected_ns) - smaller(now_ns, expected_ns) <= (now_ns - pairs.first.ns) / precision)
    pairs.latest = {now.ticks, now_ns};
}

uint32_t default_clock_of(const image_header& header) {
  return header.clocks[native_clock_index].first.ns != 0 ? native_clock_index : os_clock_index;
}

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
struct ring_survey final : event_sink {
  void begin_batch(const batch_facts& batch) noexcept override { site_count = batch.sites.end(); }
  void begin_span(const event& span) noexcept override {
    ++events;
    if (span.site_id == 0 || span.site_id >= site_count) {
      ++nameless_events;
    } else if (span.clock <= native_clock_index) {
      last_ns = larger(last_ns, span.end_ns);
    }
  }
  void add_mark(const event& mark) noexcept override { begin_span(mark); }

  uint32_t site_count = 0;
  uint64_t last_ns = 0;
  uint64_t events = 0;
  uint64_t nameless_events = 0;
};

/// A process demangles its functions' names only when it writes a trace.
class demangled_sites : immovable {
 public:
  explicit demangled_sites(const site_names& sites) {
    if (!copies_) throw std::bad_alloc();
    start_site_table(copies_->table, site_limit, text_bytes);
    for (uint32_t id = 1; id < sites.end(); ++id) {
      site_facts site = sites.find(id);
      const std::string symbol(site.category == "function" ? view_of(site.name) : "");
      const demangled_name name(symbol.c_str());
      if (!symbol.empty()) site.name = name;
      if (add_site(copies_->table, site, static_cast<uint8_t>(site.clock), site.named_by_function) == 0) break;
    }
  }

  [[nodiscard]] site_names names() const { return site_names({at_offset<char>(copies_.get(), 0), sizeof *copies_}); }

 private:
  static constexpr uint32_t text_bytes = 64U << 20U;

  struct name_copies {
    site_table table;
    char rest[site_table_bytes(site_limit, text_bytes)];
  };

  paged<name_copies> copies_;
};

}  // namespace

class ring_input::mapping : immovable {
 public:
  mapping(const std::string& path, bool writes)
      // Other users' processes can put files into a follower's folder.
      : file_(open(path.c_str(), (writes ? O_RDWR | O_NOFOLLOW : O_RDONLY) | O_CLOEXEC)) {  // NOLINT(*-vararg)
    was_live = is_locked();
    is_shared_ = was_live || writes;
    ring_file_header header{};
    if (pread(file_.number, &header, sizeof header, 0) < 0) throw_errno();
    if (header.magic != ring_file_header::whole_magic) throw std::runtime_error("it is no ring file");
    if (header.version > ring_file_header::present_version) {
      throw std::runtime_error("it is a ring file of version " + std::to_string(header.version) +
                               ", which needs a newer Tickline");
    }
    if (size() < image_offset + sizeof(image_header)) throw std::runtime_error("it ends inside its header");
    if (size() > largest_file_bytes) throw std::runtime_error("it is larger than a ring file can be (65 GiB)");
    // A file that has ended is repaired in a private copy.
    bytes = is_shared_ ? image_offset + sizeof(image_header) : size();
    const int access = is_shared_ && !writes ? PROT_READ : PROT_READ | PROT_WRITE;
    start = mmap(nullptr, bytes, access, is_shared_ ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE, file_.number, 0);
    if (start == MAP_FAILED) throw_errno();  // NOLINT(performance-no-int-to-ptr): inside MAP_FAILED.
  }
  ~mapping() { munmap(start, bytes); }

  [[nodiscard]] bool is_locked() const {
    if (flock(file_.number, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    flock(file_.number, LOCK_UN);
    return false;
  }

  /// Maps as much of a live file as its process uses, and some more. That may move it.
  trace_image image() {
    const uint64_t file_bytes = smaller(size(), largest_file_bytes);
    const ring::extent& first = at_offset<image_header>(start, image_offset)->chunks.extents[0];
    const uint64_t ring_offset = image_offset + static_cast<uint64_t>(first.offset);
    const uint64_t ready = load_acquire(first.ready_count);
    const bool ends_with_ring = ready != 0 && file_bytes == ring_offset + uint64_t{first.chunk_count} * chunk_bytes;
    const uint64_t wanted =
        ends_with_ring ? smaller(file_bytes, ring_offset + (4 * ready + 1024) * chunk_bytes) : file_bytes;
    if (is_shared_ && wanted > bytes) {
      void* const moved = mremap(start, bytes, wanted, MREMAP_MAYMOVE);  // NOLINT(*-vararg)
      if (moved == MAP_FAILED) throw_errno();                            // NOLINT(performance-no-int-to-ptr)
      start = moved;
      bytes = wanted;
    }
    return image_of_ring_file(
        *static_cast<ring_file_header*>(start),
        {at_offset<char>(start, image_offset), larger(smaller(file_bytes, bytes), image_offset) - image_offset});
  }

  /// Whether the process has begun to use chunks beyond the mapping.
  [[nodiscard]] bool is_outgrown() const {
    const ring::extent& first = at_offset<image_header>(start, image_offset)->chunks.extents[0];
    return image_offset + static_cast<uint64_t>(first.offset) +
               uint64_t{load_acquire(first.ready_count)} * chunk_bytes >
           bytes;
  }

  bool was_live;
  void* start;
  uint64_t bytes;

 private:
  [[nodiscard]] uint64_t size() const {
    return static_cast<uint64_t>(larger<off_t>(lseek(file_.number, 0, SEEK_END), 0));
  }

  descriptor file_;
  bool is_shared_;
};

ring_input::ring_input(const std::string& path, role own_role)
    : role_(own_role), file_(std::make_unique<mapping>(path, own_role == role::follower)) {
  if (!steady_header_) throw std::bad_alloc();
  if (role_ == role::visitor && !file_->was_live) damage_ = repair_ring_file(header(), file_->bytes);
}

ring_input::~ring_input() = default;

ring_file_header& ring_input::header() const { return *static_cast<ring_file_header*>(file_->start); }
image_header& ring_input::image() const { return *at_offset<image_header>(file_->start, image_offset); }
timeline ring_input::start() const { return {image().origin_ns, image().boot_ahead_ns}; }
bool ring_input::is_locked() const { return file_->is_locked(); }
bool ring_input::is_cut_short() const {
  return role_ == role::visitor && !file_->was_live && file_->bytes < header().size;
}

void ring_input::forget_pages() const { madvise(file_->start, file_->bytes, MADV_DONTNEED); }

process_facts ring_input::facts(const std::string& shown_path) const {
  process_facts process{shown_path, std::string(view_of(text_in(image().program))), image().process_id, start()};
  copy_bytes(&process.default_cost, header().scope_cost_ps, sizeof process.default_cost);
  process.costs[default_clock_of(image())] = process.default_cost;
  return process;
}

std::vector<trace_note> ring_input::notes() const {
  return {image().notes, image().notes + smaller(image().note_count, note_limit)};
}

void ring_input::note_end(uint64_t os_ns) const {
  clock_pairs& pairs = image().clocks[os_clock_index];
  const clock_anchor latest = steady_latest(pairs);
  pairs.latest = {os_ns, os_ns + (latest.ns - latest.ticks)};
}

/// Nothing tells when a process was killed, but that it lived until its last event.
uint64_t ring_input::survey() {
  const clock_anchor latest = steady_latest(image().clocks[os_clock_index]);
  note_end(latest.ticks);
  ring_survey found;
  cut(true, false).read(&found);
  reader_.destroy();
  note_end(latest.ticks + (larger(found.last_ns, latest.ns) - latest.ns));
  if (damage_.empty() && found.nameless_events != 0)
    damage_ = std::to_string(found.nameless_events) + " of its events are corrupt, or their names are";
  return found.events;
}

image_reader& ring_input::cut(bool last, bool running, std::string_view ending) {
  const bool follows = role_ == role::follower;
  trace_image mapped = file_->image();
  bool in_batches = follows;
  if (!reader_) reader_.create(mapped, in_batches);
  if (!reader_) throw std::bad_alloc();
  // The process may use a part that has not been mapped yet.
  for (size_t size = SIZE_MAX; size != mapped.bytes.size;) {
    size = mapped.bytes.size;
    reader_->image = mapped;
    const size_t held_chunks = running && !follows ? smaller<size_t>(chunks().chunk_count, size / chunk_bytes) : 0;
    reader_->cut_all(last, held_chunks, running ? &monotonic_ns : nullptr);
    if (reader_->damage() != nullptr || file_->is_outgrown()) reader_->image = mapped = file_->image();
  }
  if (!reader_->complete()) throw std::bad_alloc();
  image_header& steady = *steady_header_;
  const uint32_t clock_count = smaller(load_acquire(image().clock_count), clock_limit);
  // The lanes and the header must tell of the same clear().
  do {
    copy_shared(&steady, &image(), offsetof(image_header, clocks) + clock_count * sizeof(clock_pairs));
    acquire_fence();
    reader_->take_clear();
  } while (load_acquire(image().cleared_ns) != steady.cleared_ns);
  steady.clock_count = clock_count;
  if (last) copy_shared(steady.notes, image().notes, smaller(steady.note_count, note_limit) * sizeof(trace_note));
  for (uint32_t index = 0; index < clock_count; ++index)
    steady.clocks[index].latest = steady_latest(image().clocks[index]);
  if (running || follows) add_own_pair(steady);
  reader_->take_header(&steady);
  if (!last) return *reader_;

  const uint32_t clock = default_clock_of(steady);
  scope_cost cost{};
  copy_bytes(&cost, header().scope_cost_ps, sizeof cost);
  reader_->add_note("clock", clock == native_clock_index ? "counter" : "os");
  reader_->add_note("scope_cost_ns", describe_whole_cost(cost));
  reader_->add_note("scope_costs_ps", describe_cost(clock, cost));
  if (!ending.empty()) reader_->add_note("ending", ending);
  if (damage_.empty() && reader_->damage() != nullptr) damage_ = reader_->damage();
  return *reader_;
}

image_reader& ring_input::cut_whole() {
  reader_.destroy();
  if (file_->was_live) return cut(true, true, "was still running");
  survey();
  return cut(true, false,
             header().has_exited != 0 ? "" : "ended by a signal, _exit or exec; its open scopes end at its last event");
}

std::string ring_input::read(trace_consumer& consumer, const std::string& shown_path) {
  image_reader& events = cut_whole();
  const demangled_sites sites(events.image.sites);
  events.image.sites = sites.names();
  event_sink& sink = consumer.open_process(facts(shown_path));
  events.read(&sink);
  if (!events.complete()) throw std::bad_alloc();
  consumer.close_process(sink);
  return damage_.empty() && events.damage() != nullptr ? events.damage() : damage_;
}

}  // namespace tickline::command

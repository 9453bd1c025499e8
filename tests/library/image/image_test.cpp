// Reads images that no process owns: ones that these tests record into plain bytes, and a stored capture.
#include <doctest/doctest.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <support/files.hpp>
#include <support/trace.hpp>
#include <tickline/output/chrome_json.hpp>
#include <tickline/read/image_reader.hpp>
#include <tickline/report/totals.hpp>
#include <utility>

using namespace tickline::detail;
namespace test = tickline::test;

namespace {
long allocations_left = -1;
}

void* tickline::detail::map_pages(size_t bytes) noexcept {
  return allocations_left-- != 0 ? calloc(1, bytes) : nullptr;
}
void tickline::detail::unmap_pages(void* pages, size_t /*bytes*/) noexcept { free(pages); }
void tickline::detail::release_ended_threads() noexcept {}
bool tickline::detail::prepare_pages(void* /*pages*/, size_t /*bytes*/) noexcept { return true; }
tickline::detail::chunk* tickline::detail::wait_for_chunk(lane& /*owner*/, uint64_t /*events*/) noexcept {
  return nullptr;
}

namespace {

// One lane, whose ticks are nanoseconds.
class recording {
 public:
  explicit recording(uint32_t chunks) : size_(chunks_offset + size_t{chunks} * chunk_bytes) {
    std::memset(bytes_.get(), 0, size_);
    header_.chunks.extents[0] = {chunks_offset, chunks, 0};
    header_.chunks.chunk_count = chunks;
    header_.sites = sizeof header_;
    header_.newest_lane = lane_offset;
    header_.process_id = lane_.track = 1;
    start_site_table(sites_, 8, 64);
    add_site(sites_, {"work", "cpu", {}, {}, {}}, 0);
    start_lane(lane_, header_.chunks, depth_limit, host_argument_slots);
  }

  void begin(uint64_t ns, int64_t label) {
    argument_list arguments;
    arguments.add("label", label);
    const auto top = static_cast<uint32_t>(reserve_extended_frame(lane_, arguments.packed(), {}));
    fill_extended_frame(lane_, top, meta_of(1, record_kind::span), ns);
  }

  void end(uint64_t ns) {
    const uint32_t top = static_cast<uint32_t>(lane_.top) + uint32_t{sizeof(frame)};
    record_frame(lane_, top, ns, {});
    free_frame(lane_, top);
  }

  void mark(record_kind kind, uint64_t ns, uint64_t id) { write_mark(lane_, meta_of(1, kind), ns, number_of(id), {}); }

  [[nodiscard]] char* bytes() const { return bytes_.get(); }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  static constexpr intptr_t lane_offset = intptr_t{16} * chunk_bytes;
  static constexpr intptr_t chunks_offset = intptr_t{144} * chunk_bytes;

  size_t size_;
  std::unique_ptr<char, decltype(&free)> bytes_{static_cast<char*>(aligned_alloc(chunk_bytes, size_)), &free};
  image_header& header_ = *at_offset<image_header>(bytes_.get(), 0);
  site_table& sites_ = *at_offset<site_table>(bytes_.get(), sizeof header_);
  lane& lane_ = at_offset<lane_link>(bytes_.get(), lane_offset)->recorder;
};

struct reading {
  std::string json;
  std::string damage;
  bool complete = false;
};

reading read_image(const char* bytes, size_t size) {
  reading made;
  const paged<image_reader> reader(trace_image::of_process({bytes, size}), false);
  const auto append = [](void* json, text part) { static_cast<std::string*>(json)->append(part.data, part.size); };
  const paged<chrome_json_writer> writer(byte_sink{append, &made.json}, false);
  const paged<totals> sums;
  if (!reader || !writer || !sums || !sums->usable()) return made;
  writer->next_sink = sums.get();
  reader->cut_all(true, 0, nullptr);
  reader->take_header();
  reader->read(writer.get());
  writer->finish(false);
  made.damage = reader->damage() != nullptr ? reader->damage() : "";
  made.complete = reader->complete();
  return made;
}

// Returns each span's parent, by their labels. Times often tie, and the depth wanders far.
std::vector<int64_t> record_at_random(recording& target, uint32_t seed, size_t count) {
  std::mt19937 random(seed);
  std::vector<int64_t> parents;
  std::vector<int64_t> open{-1};
  for (uint64_t ns = 1000; parents.size() < count; ns += random() % 2 * (random() % 50)) {
    const bool descending = parents.size() / (size_t{100} * seed) % 2 == 0;
    if (open.size() == 1 || (open.size() < 900 && random() % 100 < (descending ? 70 : 30))) {
      parents.push_back(open.back());
      open.push_back(static_cast<int64_t>(parents.size()) - 1);
      target.begin(ns, open.back());
    } else {
      open.pop_back();
      target.end(ns);
    }
  }
  return parents;
}

}  // namespace

TEST_CASE("spans keep their parents across chunks and wraps, and those that are gone are counted") {
  for (uint32_t seed = 1; seed <= 12; ++seed) {
    recording image(seed % 2 == 0 ? 20 : 100);
    const std::vector<int64_t> parents = record_at_random(image, seed, 4000);
    const test::trace loaded = test::parse_trace(read_image(image.bytes(), image.size()).json);
    CHECK(static_cast<int64_t>(loaded.spans.size()) + loaded.lost_events() == 4000);
    CHECK((loaded.lost_events() != 0) == (seed % 2 == 0));
    size_t misplaced = 0;
    for (const test::span& each : loaded.spans) {
      const int64_t parent = each.parent != nullptr ? each.parent->args["label"].integer() : -1;
      misplaced += parents.at(static_cast<size_t>(each.args["label"].integer())) != parent ? 1U : 0U;
    }
    CHECK(misplaced == 0);
  }
}

TEST_CASE("more arrows than are kept at once are all paired, whatever their ids") {
  struct arrow_counter final : event_sink {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
    void add_arrow(const link_place& from, const link_place& to) noexcept override {
      right += to.ns == from.ns + 10 ? 1 : 0;
    }
    uint64_t right = 0;
  };
  constexpr uint64_t count = 100'000;
  for (const uint64_t step : {uint64_t{0}, UINT64_MAX, uint64_t{0x9E3779B97F4A7C15}}) {
    recording image(2000);
    image.begin(1, 0);
    for (uint64_t index = 1; index <= count; ++index) {
      image.mark(record_kind::flow_out, 100 * index, index * step);
      image.mark(record_kind::flow_in, 100 * index + 10, index * step);
    }
    const paged<image_reader> reader(trace_image::of_process({image.bytes(), image.size()}), false);
    arrow_counter counter;
    reader->cut_all(true, 0, nullptr);
    reader->read(&counter);
    CHECK(counter.right == count);
    CHECK(reader->facts().unmatched_link_ends == 0);
  }
}

TEST_CASE("a damaged image gives a cause or strict JSON, and never a crash or a hang") {
  recording image(8);
  record_at_random(image, 1, 900);
  CHECK(read_image(image.bytes(), 1000).damage == "it ends inside its header");
  CHECK(read_image(image.bytes(), 100'000).damage == "a track lies outside it");
  CHECK(read_image(image.bytes(), image.size() - size_t{8} * chunk_bytes).damage == "a track's position can't be read");

  std::vector<size_t> used;
  for (size_t at = 0; at < image.size(); ++at) {
    // Records are most of the bytes, and headers matter most.
    if (image.bytes()[at] != 0 && (at % chunk_bytes < 400 || at % 7 == 0)) used.push_back(at);
  }
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    char& byte = image.bytes()[used[random() % used.size()] / 8 * 8 + random() % 8];
    const char good = std::exchange(byte, static_cast<char>(random()));
    const reading made = read_image(image.bytes(), image.size());
    CHECK(test::parse_json(made.json).contains("otherData"));
    byte = good;
  }
}

TEST_CASE("when memory runs out the reader says so") {
  recording image(8);
  record_at_random(image, 1, 300);
  for (long allowed = 0;; ++allowed) {
    allocations_left = allowed;
    const reading made = read_image(image.bytes(), image.size());
    if (made.complete) CHECK(test::parse_trace(made.json).spans.size() == 300);
    if (std::exchange(allocations_left, -1) >= 0) break;
  }
}

TEST_CASE("a capture is an image too") {
  const std::string stored = test::read_file(CAPTURE_FILE);
  capture_header header{};
  const byte_view bytes{stored.data(), stored.size()};
  REQUIRE(bytes.read(0, header));
  const paged<image_reader> reader(trace_image::of_capture(bytes, header.shape, header.version), false);
  const paged<totals> sums;
  reader->begin(true, 0);
  for (uint32_t index = 0; index < header.threads_used; ++index)
    reader->cut(capture_lane_offset(header.shape, index), true);
  reader->read(sums.get());
  uint64_t tiles = 0;
  const auto count_tiles = [](void* found, summary_rows& made) {
    const auto take = [](void* count, const report_row& row) {
      if (row.name == "tile") *static_cast<uint64_t*>(count) = row.cells[column::count];
    };
    made.each_row(report_table::spans, take, found);
  };
  REQUIRE(sums->read(count_tiles, &tiles));
  CHECK(tiles == 246);
  CHECK(reader->facts().lost_events == 254);
}

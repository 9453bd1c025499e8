// vulkan_overhead [ROUNDS]: what timing costs on the device and on the host, beside timestamps written by hand.
// The ways take turns in a shuffled order, and every figure is a median over the rounds.
#include <cstdio>
#include <cstdlib>
#include <list>
#include <optional>
#include <random>

#include "bench.hpp"

namespace {

constexpr std::uint32_t dispatches = 1000;

enum class by_hand { nothing, one_timestamp, pair_and_reset };

// One way to time the same dispatches.
class way {
 public:
  way(const bench& on, const char* label, by_hand timestamps) : name(label), bench_(on), by_hand_(timestamps) {
    auto create = example::structure<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    create.queryType = VK_QUERY_TYPE_TIMESTAMP;
    create.queryCount = 2 * dispatches;
    example::check(vkCreateQueryPool(on.gpu.device, &create, nullptr, &pool_), "vkCreateQueryPool");
    cleanup_.defer(vkDestroyQueryPool, on.gpu.device, pool_);
  }

  way(const bench& on, const char* label, vulkan::level level, vulkan::boundaries boundaries, bool is_primary = true)
      : name(label),
        bench_(on),
        is_primary_(is_primary),
        tracer_(std::in_place, on.gpu.info(), vulkan::options{level, boundaries}) {}

  void record(bool barriers, std::uint32_t count = dispatches) {
    VkCommandBuffer commands = commands_.handle;
    commands_.begin();
    bench_.shader.bind(commands);
    if (tracer_ && is_primary_) {
      tracer_->begin_primary(commands, bench_.gpu.queue_family, 0, name);
    } else if (tracer_) {
      tracer_->begin(commands, bench_.gpu.queue_family, name);
    } else if (by_hand_ == by_hand::one_timestamp) {
      vkCmdResetQueryPool(commands, pool_, 0, count + 1);
      write_timestamp(count);
    }
    for (std::uint32_t index = 0; index < count; ++index) {
      dispatch(index);
      if (barriers) {
        example::barrier(commands);
      }
    }
    if (tracer_) tracer_->end(commands);
    commands_.end();
    run_us.clear();
    read_us.clear();
  }

  void run() {
    const VkSubmitInfo info = commands_.submit_info();
    VkQueue queue = bench_.gpu.queue;
    VkFence fence = bench_.done.handle;
    run_us.push_back(time_us([&] {
      example::check(tracer_ ? tracer_->submit(queue, 1, &info, fence) : vkQueueSubmit(queue, 1, &info, fence),
                     "vkQueueSubmit");
      bench_.done.wait_and_reset();
    }));
    read_us.push_back(time_us([&] { read(); }));
    if (tracer_ && tracer_->lost_spans() != 0) {
      throw std::runtime_error("spans were lost, so the figures would be too good");
    }
  }

  const char* name;
  std::vector<double> run_us;
  std::vector<double> read_us;

 private:
  void write_timestamp(std::uint32_t query) const {
    vkCmdWriteTimestamp(commands_.handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_, query);
  }

  void dispatch(std::uint32_t index) {
    std::optional<vulkan::scope> scope;
    if (tracer_) {
      scope.emplace(*tracer_, commands_.handle, "increment", vulkan::dispatch{{groups, 1, 1}, {64, 1, 1}});
    } else if (by_hand_ == by_hand::pair_and_reset) {
      vkCmdResetQueryPool(commands_.handle, pool_, 2 * index, 2);
      write_timestamp(2 * index);
    }
    vkCmdDispatch(commands_.handle, groups, 1, 1);
    if (by_hand_ != by_hand::nothing) {
      write_timestamp(by_hand_ == by_hand::one_timestamp ? index : 2 * index + 1);
    }
  }

  void read() {
    if (tracer_) {
      tracer_->collect();
    } else if (by_hand_ != by_hand::nothing) {
      const std::uint32_t count = by_hand_ == by_hand::one_timestamp ? dispatches + 1 : 2 * dispatches;
      example::check(vkGetQueryPoolResults(bench_.gpu.device, pool_, 0, count, ticks_.size() * 8, ticks_.data(), 8,
                                           VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                     "vkGetQueryPoolResults");
    }
  }

  const bench& bench_;
  by_hand by_hand_ = by_hand::nothing;
  bool is_primary_ = false;
  std::optional<vulkan::tracer> tracer_;
  example::command_buffer commands_{bench_.gpu};
  VkQueryPool pool_ = VK_NULL_HANDLE;
  std::vector<std::uint64_t> ticks_ = std::vector<std::uint64_t>(std::size_t{2} * dispatches);
  example::cleanup cleanup_;
};

// The median of each round's difference, which a slow change of the device's clock rate does not enter.
double added_us(const way& timed, const way& untimed) {
  std::vector<double> differences(timed.run_us.size());
  std::transform(timed.run_us.begin(), timed.run_us.end(), untimed.run_us.begin(), differences.begin(), std::minus());
  return median(differences);
}

void measure_device(const bench& on, int rounds) {
  std::list<way> ways;
  const way& untimed = ways.emplace_back(on, "untimed", by_hand::nothing);
  ways.emplace_back(on, "untimed again (the noise)", by_hand::nothing);
  const way& hand_written = ways.emplace_back(on, "by hand: a timestamp each", by_hand::one_timestamp);
  ways.emplace_back(on, "by hand: a pair and a reset", by_hand::pair_and_reset);
  ways.emplace_back(on, "level off", vulkan::level::off, vulkan::boundaries::separate);
  ways.emplace_back(on, "level batch", vulkan::level::batch, vulkan::boundaries::separate);
  ways.emplace_back(on, "level batch, plain begin", vulkan::level::batch, vulkan::boundaries::separate, false);
  ways.emplace_back(on, "shared, plain begin", vulkan::level::dispatch, vulkan::boundaries::shared, false);
  ways.emplace_back(on, "dispatch, shared", vulkan::level::dispatch, vulkan::boundaries::shared);
  ways.emplace_back(on, "dispatch, separate", vulkan::level::dispatch, vulkan::boundaries::separate);
  ways.emplace_back(on, "dispatch, isolated", vulkan::level::dispatch, vulkan::boundaries::isolated);

  std::vector<way*> turns;
  for (way& one : ways) turns.push_back(&one);
  std::minstd_rand engine(1);
  for (const bool barriers : {true, false}) {
    std::for_each(ways.begin(), ways.end(), [&](way& one) { one.record(barriers); });
    for (int round = 0; round < rounds; ++round) {
      std::shuffle(turns.begin(), turns.end(), engine);
      for (way* one : turns) one->run();
    }
    std::printf("\n%u dispatches, %s; from submit until the fence is signalled\n", dispatches,
                barriers ? "a barrier after each" : "no barriers");
    std::printf("%-28s %9s %9s %8s %10s %16s\n", "", "us", "added us", "added %", "x by hand", "then reading, us");
    for (const way& one : ways) {
      const double added = added_us(one, untimed);
      std::printf("%-28s %9.1f %9.1f %8.2f %10.2f %16.1f\n", one.name, median(one.run_us), added,
                  100 * added / median(untimed.run_us), added / added_us(hand_written, untimed), median(one.read_us));
    }
  }
}

void measure_many(const bench& on) {
  constexpr std::uint32_t count = 100'000;
  way many(on, "many", vulkan::level::dispatch, vulkan::boundaries::shared);
  many.record(false, count);
  many.run();
  std::printf("\n%u scopes in one submission: none lost, run in %.0f ms, collected in %.0f ms\n", count,
              many.run_us[0] / 1000, many.read_us[0] / 1000);
}

VKAPI_ATTR void VKAPI_CALL skip_timestamp(VkCommandBuffer /*commands*/, VkPipelineStageFlagBits /*stage*/,
                                          VkQueryPool /*pool*/, std::uint32_t /*query*/) {}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL without_timestamps(VkDevice device, const char* name) {
  return std::strcmp(name, "vkCmdWriteTimestamp") == 0 ? reinterpret_cast<PFN_vkVoidFunction>(skip_timestamp)
                                                       : vkGetDeviceProcAddr(device, name);
}

enum class extras { none, changing_sizes, changing_pairs, invocation, layer };

// What one scope costs the host, from its guard until it is in the ring.
class host_cost {
 public:
  // What changes differs from what the scope in its place had in the round before.
  host_cost(const bench& on, std::string name, const vulkan::dispatch& work, extras with)
      : bench_(on), name_(std::move(name)), works_{work, work}, with_(with) {
    for (vulkan::dispatch& one : works_) one.token = with == extras::invocation ? 1 : 0;
    works_[1].groups[0] += with == extras::changing_sizes ? 1 : 0;
  }

  // The driver's only part in a scope is replaced by an empty function, so what remains is the tracer's.
  [[nodiscard]] double recording_ns(vulkan::level level) const {
    vulkan::device_info info = bench_.gpu.info();
    info.get_device_proc_addr = without_timestamps;
    vulkan::tracer tracer(info, {level});
    const double cost_ns = median_ns([&](std::size_t round) { return time_us([&] { record(tracer, round); }); });
    // A tracer warns if none of its scopes was ever submitted. At this level nothing waits for their timestamps.
    tracer.set_level(vulkan::level::off);
    commands_.begin();
    run(tracer);
    return cost_ns;
  }

  // Includes the few Vulkan calls that a collection makes.
  [[nodiscard]] double collecting_ns() const {
    vulkan::tracer tracer(bench_.gpu.info());
    return median_ns([&](std::size_t round) {
      commands_.begin();
      record(tracer, round);
      run(tracer);
      return time_us([&] { tracer.collect(); });
    });
  }

 private:
  void record(vulkan::tracer& tracer, std::size_t round) const {
    tracer.begin(commands_.handle, bench_.gpu.queue_family);
    for (std::uint32_t index = 0; index < dispatches; ++index) {
      const vulkan::dispatch& work = works_[round % 2];
      if (with_ == extras::changing_pairs) {
        const std::int64_t shape[4] = {index, static_cast<std::int64_t>(round), 1, 1};
        TICKLINE_VULKAN_DISPATCH(tracer, commands_.handle, name_, work, "m", round, "n", round + index, "type",
                                 round % 2 == 0 ? "q4_0" : "f16", "shape", shape);
      } else if (with_ == extras::layer) {
        TICKLINE_VULKAN_SCOPE(tracer, commands_.handle, "layer");
        TICKLINE_VULKAN_DISPATCH(tracer, commands_.handle, name_, work);
        ++index;
      } else {
        TICKLINE_VULKAN_DISPATCH(tracer, commands_.handle, name_, work);
      }
    }
  }

  void run(vulkan::tracer& tracer) const {
    commands_.end();
    const VkSubmitInfo info = commands_.submit_info();
    example::check(tracer.submit(bench_.gpu.queue, 1, &info, bench_.done.handle), "vkQueueSubmit");
    bench_.done.wait_and_reset();
  }

  template <class Round>
  static double median_ns(Round timed) {
    std::vector<double> rounds_us;
    while (rounds_us.size() < 101) rounds_us.push_back(timed(rounds_us.size()));
    return median(rounds_us) * 1000 / dispatches;
  }

  const bench& bench_;
  std::string name_;
  std::array<vulkan::dispatch, 2> works_;
  extras with_;
  example::command_buffer commands_{bench_.gpu};
};

void measure_host(const bench& on) {
  const vulkan::argument tensor{vulkan::access::read, {1, 64, 56, 56}, 802'816};
  const vulkan::dispatch sizes{{groups, 1, 1}, {64, 1, 1}};
  const vulkan::dispatch detailed{{groups, 1, 1}, {64, 1, 1}, {tensor, tensor, tensor}, 1'000'000};
  const auto print = [](const char* label, const host_cost& cost) {
    std::printf("%-56s %9.1f %10.1f\n", label, cost.recording_ns(vulkan::level::dispatch), cost.collecting_ns());
  };
  std::printf("\n%-56s %9s %10s\n", "ns a scope on the host, beyond the Vulkan calls", "recording", "collecting");
  print("a short name and sizes", {on, "relu", sizes, extras::none});
  print("the same, with four changing pairs", {on, "relu", sizes, extras::changing_pairs});
  print("the same, with changing sizes", {on, "relu", sizes, extras::changing_sizes});
  print("the same, for an invocation", {on, "relu", sizes, extras::invocation});
  print("the same, each second one a scope around the next", {on, "relu", sizes, extras::layer});
  print("a 40-byte name, sizes and three tensors", {on, std::string(40, 'n'), detailed, extras::none});
  print("the same, with changing sizes", {on, std::string(40, 'n'), detailed, extras::changing_sizes});
  std::printf("%-56s %9.1f\n", "at level batch",
              host_cost(on, "relu", sizes, extras::none).recording_ns(vulkan::level::batch));
}

}  // namespace

int main(int count, char** arguments) {
  try {
    tickline::options options;
    options.output = "";
    options.buffer_mb = 4;  // soon all touched, so that no figure holds a first touch of its pages
    tickline::configure(options);
    const bench on;
    const bool emulated = on.gpu.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    const int rounds = count > 1 ? std::max(1, std::atoi(arguments[1])) : (emulated ? 9 : 201);
    std::printf("%s, %d rounds%s\n", on.gpu.properties.deviceName, rounds,
                emulated ? "; it runs on the CPU, so only the host's figures say anything about a GPU" : "");
    measure_device(on, rounds);
    measure_many(on);
    measure_host(on);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vulkan_overhead: %s\n", error.what());
    return 1;
  }
}

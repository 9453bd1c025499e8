// A two-layer perceptron as four compute shaders: recorded once, replayed with new inputs, and checked against the CPU.
#include <cmath>
#include <common/vulkan_compute.hpp>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <tickline/vulkan.hpp>

#include "bias_relu_spirv.h"
#include "matmul_spirv.h"
#include "softmax_spirv.h"

namespace {

namespace vulkan = tickline::vulkan;
using matrix = std::vector<float>;

constexpr const char* usage = R"(usage: vulkan_compute [OPTION...]
  --device INDEX|NAME     the Vulkan device (default: a discrete GPU if there is one)
  --size N                the matrices' side, a multiple of 64 up to 2048 (256)
  --runs N                how often the commands are replayed at each level, up to 1000 (8)
  --report FILE           the benchmark report (vulkan-report.json)
  --peak-gb-per-s X       the device's ceilings, as gpu_probe measures them;
  --peak-gflop-per-s X    the report then shows each shader's share of them
  --validate              run under the Khronos validation layer
)";

struct settings {
  example::device_options device;
  std::uint32_t size = 256;
  std::uint32_t runs = 8;
  std::string report = "vulkan-report.json";
  vulkan::ceilings peak;
};

double positive_number(const std::string& option, const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(value > 0 && value <= 1e9)) {
    throw std::invalid_argument(option + " takes a positive number, not \"" + text + "\"");
  }
  return value;
}

std::uint32_t multiple_of(std::uint32_t step, std::uint32_t most, const std::string& option, const std::string& text) {
  const double value = positive_number(option, text);
  if (std::fmod(value, step) != 0 || value > most) {
    throw std::invalid_argument(option + " takes a multiple of " + std::to_string(step) + " up to " +
                                std::to_string(most) + ", not " + text);
  }
  return static_cast<std::uint32_t>(value);
}

settings parse(const std::vector<std::string>& words) {
  settings parsed;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string& option = *word;
    const auto value = [&] {
      return ++word != words.end() ? *word : throw std::invalid_argument(option + " needs a value");
    };
    if (option == "--device") {
      parsed.device.device = value();
    } else if (option == "--size") {
      parsed.size = multiple_of(64, 2048, option, value());
    } else if (option == "--runs") {
      parsed.runs = multiple_of(1, 1000, option, value());
    } else if (option == "--report") {
      parsed.report = value();
    } else if (option == "--peak-gb-per-s") {
      parsed.peak.gb_per_second = positive_number(option, value());
    } else if (option == "--peak-gflop-per-s") {
      parsed.peak.gflop_per_second = positive_number(option, value());
    } else if (option == "--validate") {
      parsed.device.validate = true;
    } else {
      throw std::invalid_argument("unknown option " + option);
    }
  }
  return parsed;
}

matrix random_values(std::size_t count, float limit, std::uint32_t seed) {
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> values(-limit, limit);
  matrix made(count);
  std::generate(made.begin(), made.end(), [&] { return values(engine); });
  return made;
}

struct model {
  explicit model(std::uint32_t side)
      : size(side),
        first_weights(random_values(std::size_t{size} * size, 3 / std::sqrt(static_cast<float>(size)), 1)),
        second_weights(random_values(std::size_t{size} * size, 3 / std::sqrt(static_cast<float>(size)), 2)),
        bias(random_values(size, 0.5F, 3)) {}

  [[nodiscard]] matrix multiply(const float* row, const matrix& weights) const {
    matrix product(size);
    for (std::size_t inner = 0; inner < size; ++inner) {
      for (std::size_t column = 0; column < size; ++column) {
        product[column] += row[inner] * weights[inner * size + column];
      }
    }
    return product;
  }

  [[nodiscard]] matrix infer_row(const float* input) const {
    matrix hidden = multiply(input, first_weights);
    for (std::size_t column = 0; column < size; ++column) {
      hidden[column] = std::max(hidden[column] + bias[column], 0.0F);
    }
    matrix output = multiply(hidden.data(), second_weights);
    std::transform(output.begin(), output.end(), output.begin(), [](float value) { return std::exp(value); });
    const float sum = std::accumulate(output.begin(), output.end(), 0.0F);
    std::transform(output.begin(), output.end(), output.begin(), [&](float value) { return value / sum; });
    return output;
  }

  std::uint32_t size;
  matrix first_weights;
  matrix second_weights;
  matrix bias;
};

class network {
 public:
  network(const example::gpu& gpu, vulkan::tracer& tracer, const model& weights)
      : gpu_(gpu), tracer_(tracer), size_(weights.size) {
    upload(weights.first_weights, first_weights_);
    upload(weights.second_weights, second_weights_);
    upload(weights.bias, bias_);
  }

  void record() {
    TICKLINE_FUNCTION();
    const auto square = [&](vulkan::access access) { return vulkan::argument{access, {size_, size_}, bytes_}; };
    const vulkan::argument bias{vulkan::access::read, {size_}, bias_.bytes};
    const std::uint64_t elements = std::uint64_t{size_} * size_;
    const vulkan::dispatch matmul{
        {size_ / 8, size_ / 8, 1},
        {8, 8, 1},
        {square(vulkan::access::read), square(vulkan::access::read), square(vulkan::access::write)},
        2 * elements * size_};

    commands_.begin();
    tracer_.begin(commands_.handle, gpu_.queue_family, "inference");
    copy("copy input", staging_, input_);
    dispatch("matmul", first_matmul_, matmul);
    dispatch("bias_relu", bias_relu_,
             {{size_ / 64, size_, 1}, {64, 1, 1}, {bias, square(vulkan::access::read_write)}, 2 * elements});
    dispatch("matmul", second_matmul_, matmul);
    dispatch("softmax", softmax_, {{size_ / 64, 1, 1}, {64, 1, 1}, {square(vulkan::access::read_write)}});
    copy("copy output", output_, staging_);
    example::barrier(commands_.handle, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT);
    commands_.end();
  }

  matrix infer(const matrix& input) {
    TICKLINE_SCOPE("infer");
    TICKLINE_SCOPE("write input");
    std::copy(input.begin(), input.end(), staging_.data<float>());
    TICKLINE_NEXT("submit and wait");
    run();
    TICKLINE_NEXT("read output");
    return {staging_.data<float>(), staging_.data<float>() + input.size()};
  }

 private:
  void run() {
    const VkSubmitInfo info = commands_.submit_info();
    example::check(tracer_.submit(gpu_.queue, 1, &info, done_.handle), "vkQueueSubmit");
    done_.wait_and_reset();
  }

  void copy(const char* name, const example::buffer& from, const example::buffer& to) {
    wait_for_writes();
    TICKLINE_VULKAN_SCOPE(tracer_, commands_.handle, name);
    const VkBufferCopy whole{0, 0, std::min(from.bytes, to.bytes)};
    vkCmdCopyBuffer(commands_.handle, from.handle, to.handle, 1, &whole);
  }

  void wait_for_writes() const {
    constexpr VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    example::barrier(commands_.handle, stages, stages);
  }

  void upload(const matrix& values, const example::buffer& to) {
    TICKLINE_FUNCTION();
    std::copy(values.begin(), values.end(), staging_.data<float>());
    commands_.begin();
    tracer_.begin(commands_.handle, gpu_.queue_family, "upload");
    copy("copy weights", staging_, to);
    commands_.end();
    run();
  }

  void dispatch(const char* name, const example::compute_pipeline& shader, vulkan::dispatch work) {
    work.pipeline = tracer_.describe(shader.handle);
    wait_for_writes();
    shader.bind(commands_.handle);
    shader.push(commands_.handle, size_);
    TICKLINE_VULKAN_DISPATCH(tracer_, commands_.handle, name, work);
    vkCmdDispatch(commands_.handle, work.groups[0], work.groups[1], work.groups[2]);
  }

  const example::gpu& gpu_;
  vulkan::tracer& tracer_;
  std::uint32_t size_;
  VkDeviceSize bytes_ = VkDeviceSize{size_} * size_ * sizeof(float);
  example::buffer staging_{gpu_, bytes_, example::host_memory};
  example::buffer input_{gpu_, bytes_, example::device_memory};
  example::buffer first_weights_{gpu_, bytes_, example::device_memory};
  example::buffer bias_{gpu_, size_ * sizeof(float), example::device_memory};
  example::buffer hidden_{gpu_, bytes_, example::device_memory};
  example::buffer second_weights_{gpu_, bytes_, example::device_memory};
  example::buffer output_{gpu_, bytes_, example::device_memory};
  example::compute_pipeline first_matmul_{gpu_, example::words(matmul_spirv), {&input_, &first_weights_, &hidden_}, 4};
  example::compute_pipeline bias_relu_{gpu_, example::words(bias_relu_spirv), {&bias_, &hidden_}, 4};
  example::compute_pipeline second_matmul_{
      gpu_, example::words(matmul_spirv), {&hidden_, &second_weights_, &output_}, 4};
  example::compute_pipeline softmax_{gpu_, example::words(softmax_spirv), {&output_}, 4};
  example::command_buffer commands_{gpu_};
  example::fence done_{gpu_};
};

void check_output(const model& weights, const matrix& input, const matrix& output) {
  TICKLINE_FUNCTION();
  for (std::size_t first = 0; first < input.size(); first += weights.size) {
    const matrix expected = weights.infer_row(&input[first]);
    for (std::size_t column = 0; column < expected.size(); ++column) {
      if (!(std::abs(output[first + column] - expected[column]) <= 1e-3F * expected[column])) {
        throw std::runtime_error("the output differs from the CPU's at element " + std::to_string(first + column));
      }
    }
  }
}

void run(const settings& wanted) {
  const example::gpu gpu(wanted.device);
  vulkan::options options;
  options.kept_batches = std::size_t{2} * wanted.runs;
  options.count_invocations = gpu.info().create_info->pEnabledFeatures->pipelineStatisticsQuery != VK_FALSE;
  vulkan::tracer tracer(gpu.info(), options);

  const model weights(wanted.size);
  network net(gpu, tracer, weights);
  std::vector<matrix> inputs;
  std::vector<matrix> outputs;
  for (std::uint32_t seed = 10; inputs.size() < wanted.runs; ++seed) {
    inputs.push_back(random_values(weights.first_weights.size(), 1, seed));
  }
  // A timestamp on each dispatch lengthens the batch, so batch times come from runs of their own.
  for (const vulkan::level level : {vulkan::level::batch, vulkan::level::dispatch}) {
    tracer.set_level(level);
    net.record();
    for (const matrix& input : inputs) outputs.push_back(net.infer(input));
  }
  const std::vector<vulkan::batch_result> batches = tracer.take_results();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    check_output(weights, inputs[index % inputs.size()], outputs[index]);
  }

  std::printf("%s: %zu runs match the CPU\n", gpu.properties.deviceName, outputs.size());
  if (!batches.empty()) {
    std::printf("%-12s %10.1f us in the last run\n", batches.back().name.c_str(), batches.back().duration_ns / 1000);
    for (const vulkan::scope_result& scope : batches.back().scopes) {
      std::printf("  %-12s %8.1f us", scope.name.c_str(), scope.duration_ns / 1000);
      if (scope.gb_per_second > 0) {
        std::printf(" %9.2f GB/s", scope.gb_per_second);
      }
      if (scope.gflop_per_second > 0) {
        std::printf(" %9.2f GFLOP/s", scope.gflop_per_second);
      }
      std::printf("\n");
    }
  }
  if (const tickline::result written = vulkan::write_report(wanted.report, batches, wanted.peak); !written) {
    throw std::runtime_error(written.message());
  }
  std::printf("report: %s\n", wanted.report.c_str());
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (std::count(words.begin(), words.end(), "--help") != 0) {
    std::fputs(usage, stdout);
    return 0;
  }
  try {
    run(parse(words));
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "vulkan_compute: %s\n%s", error.what(), usage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vulkan_compute: %s\n", error.what());
    return 1;
  }
  return example::validation_messages == 0 ? 0 : 1;
}

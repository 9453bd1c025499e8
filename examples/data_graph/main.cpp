// A TOSA graph, recorded once and run for each inference, under the event names of ExecuTorch's VGF backend.
#include <cmath>
#include <cstdlib>
#include <optional>
#include <random>

#include "segment.hpp"

namespace {

namespace vulkan = tickline::vulkan;
using example::segment;
using values = std::vector<float>;

constexpr int runs = 12;
constexpr const char* usage = R"(usage: data_graph [OPTION...]
  --no-operators   time each graph as a whole, without the emulation layer's own profiling
  --validate       run under the Khronos validation layer
)";

class backend {
 public:
  backend(const example::gpu& gpu, vulkan::tracer& tracer) : gpu_(gpu), tracer_(tracer), commands_(gpu) {}

  const segment& init(const std::function<float()>& next_weight) {
    TICKLINE_SCOPE("VGF_INIT_TOTAL");
    {
      TICKLINE_SCOPE("VGF_INIT_ALLOCATE_TENSORS");
      segment_.emplace(gpu_, tracer_);
      TICKLINE_NEXT("VGF_INIT_COPY_CONSTANTS");
      std::generate(segment_->weights.begin(), segment_->weights.end(), next_weight);
      std::generate(segment_->bias.begin(), segment_->bias.end(), next_weight);
    }
    segment_->create_pipeline("VGF_INIT_CREATE_DATA_GRAPH_PIPELINE");
    TICKLINE_SCOPE("VGF_INIT_CREATE_SESSION");
    segment_->create_session();
    TICKLINE_NEXT("VGF_INIT_UPDATE_DESCRIPTORS");
    segment_->update_descriptors();
    TICKLINE_NEXT("VGF_INIT_RECORD_COMMAND_BUFFER");
    commands_.begin();
    tracer_.begin(commands_.handle, gpu_.queue_family, "inference");
    segment_->record(commands_.handle, "VGF_DATA_GRAPH_DEVICE_TIME");
    example::barrier(commands_.handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT);
    commands_.end();
    return *segment_;
  }

  values execute(const values& input) {
    TICKLINE_SCOPE("VGF_COPY_INPUTS");
    std::copy(input.begin(), input.end(), segment_->input.begin());
    TICKLINE_NEXT("VGF_DISPATCH_AND_WAIT");
    {
      TICKLINE_SCOPE("VGF_QUEUE_SUBMIT");
      const VkSubmitInfo info = commands_.submit_info();
      example::check(tracer_.submit(gpu_.queue, 1, &info), "vkQueueSubmit");
      TICKLINE_NEXT("VGF_QUEUE_WAIT_IDLE");
      example::check(vkQueueWaitIdle(gpu_.queue), "vkQueueWaitIdle");
    }
    TICKLINE_NEXT("VGF_TIMESTAMP_QUERY_READBACK");
    tracer_.collect(segment_->traced.take_operators());
    TICKLINE_NEXT("VGF_COPY_OUTPUTS");
    return {segment_->output.begin(), segment_->output.end()};
  }

 private:
  const example::gpu& gpu_;
  vulkan::tracer& tracer_;
  std::optional<segment> segment_;
  example::command_buffer commands_;
};

// One element of the graph's image before it is pooled.
float reference(const segment& model, const float* input, int row, int column, int channel) {
  const auto pixel = [&](int y, int x) { return input + std::ptrdiff_t{y * segment::side + x} * segment::channels; };
  float sum = model.bias.begin()[channel];
  for (int tap = 0; tap < 9; ++tap) {
    const int y = row + tap / 3 - 1;
    const int x = column + tap % 3 - 1;
    if (std::min(y, x) < 0 || std::max(y, x) >= segment::side) continue;
    const float* weights = model.weights.begin() + std::ptrdiff_t{channel * 9 + tap} * segment::channels;
    sum = std::inner_product(weights, weights + segment::channels, pixel(y, x), sum);
  }
  return std::clamp(sum, 0.0F, 6.0F) + pixel(row, column)[channel];
}

void check_output(const segment& model, const values& input, const values& output) {
  TICKLINE_FUNCTION();
  for (int index = 0; index < static_cast<int>(output.size()); ++index) {
    const int pixel = index / segment::channels;
    float expected = -INFINITY;
    for (int corner = 0; corner < 4; ++corner) {
      const int row = pixel / (segment::side / 2) * 2 + corner / 2;
      const int column = pixel % (segment::side / 2) * 2 + corner % 2;
      expected = std::max(expected, reference(model, input.data(), row, column, index % segment::channels));
    }
    if (!(std::abs(output[static_cast<std::size_t>(index)] - expected) <= 1e-4F)) {
      throw std::runtime_error("the output differs from the CPU's at element " + std::to_string(index));
    }
  }
}

void run(bool operators, bool validate) {
  setenv("VMEL_GRAPH_PROFILING", operators ? "1" : "0", 1);  // the layer reads it when the device is created
  example::graph_features features;
  const example::gpu gpu(features.device(validate));
  vulkan::options options;
  options.graph_operators = operators;
  options.kept_batches = runs;
  vulkan::tracer tracer(gpu.info(), options);

  std::minstd_rand engine(1);
  const auto next_value = [&] { return std::uniform_real_distribution<float>(-1, 1)(engine); };
  backend network(gpu, tracer);
  const segment& model = network.init(next_value);
  values input(model.input.size());
  for (int index = 0; index < runs; ++index) {
    std::generate(input.begin(), input.end(), next_value);
    check_output(model, input, network.execute(input));
  }

  std::printf("%s: %d runs match the CPU\n", gpu.properties.deviceName, runs);
  for (const vulkan::batch_result& batch : tracer.take_results()) {
    for (const vulkan::scope_result& graph : batch.scopes) {
      std::printf("%s %9.3f ms%s\n", graph.name.c_str(), graph.duration_ns / 1e6,
                  batch.host_timed ? " (timed from the host)" : "");
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  bool operators = true;
  bool validate = false;
  for (const std::string& word : std::vector<std::string>(arguments + 1, arguments + count)) {
    if (word == "--no-operators") {
      operators = false;
    } else if (word == "--validate") {
      validate = true;
    } else if (word == "--help") {
      std::fputs(usage, stdout);
      return 0;
    } else {
      std::fprintf(stderr, "data_graph: unknown option %s\n%s", word.c_str(), usage);
      return 2;
    }
  }
  try {
    run(operators, validate);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "data_graph: %s\n", error.what());
    return 1;
  }
  return example::validation_messages == 0 ? 0 : 1;
}

// Runs a dense layer on the first OpenCL device, and puts its kernels on the timeline. traced_queue is the whole
// adapter.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <tickline/device.hpp>
#include <vector>

namespace {

constexpr size_t size = 128;

constexpr const char* source = R"(
kernel void matmul(global const float* left, global const float* right, global float* product) {
  const size_t column = get_global_id(0), row = get_global_id(1), size = get_global_size(0);
  float sum = 0;
  for (size_t index = 0; index < size; ++index) sum += left[row * size + index] * right[index * size + column];
  product[row * size + column] = sum;
}
kernel void relu(global float* values) {
  const size_t index = get_global_id(1) * get_global_size(0) + get_global_id(0);
  values[index] = max(values[index], 0.0f);
})";

void check(cl_int status, const char* action) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "opencl_compute: cannot %s (OpenCL error %d)\n", action, status);
  std::exit(1);
}

template <class Create, class... Arguments>
auto created(const char* action, Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto made = create(arguments..., &status);
  check(status, action);
  return made;
}

cl_ulong ticks_of(cl_event event, cl_profiling_info moment) {
  cl_ulong ticks = 0;
  check(clGetEventProfilingInfo(event, moment, sizeof ticks, &ticks, nullptr), "read an event's time");
  return ticks;
}

class traced_queue {
 public:
  traced_queue(cl_command_queue queue, const char* name) : queue_(queue), track_(name, 1e9) {}

  void enqueue(const char* name, cl_kernel kernel) {
    TICKLINE_SCOPE("enqueue", "kernel", name);
    const size_t work[] = {size, size};
    launch next{name, track_.call()};
    check(clEnqueueNDRangeKernel(queue_, kernel, 2, nullptr, work, nullptr, 0, nullptr, &next.event), "run a kernel");
    next.returned_ns = tickline::os_clock::now();
    launches_.push_back(next);
  }

  void finish() {
    {
      TICKLINE_WAIT("finish");
      check(clFinish(queue_), "wait for the device");
    }
    for (const launch& each : launches_) {
      // OpenCL reads its clock while the kernel is enqueued. While tracing is off the call has no time.
      if (each.call.host_ns != 0)
        track_.align(ticks_of(each.event, CL_PROFILING_COMMAND_QUEUED), each.call.host_ns, each.returned_ns);
      const cl_ulong begin = ticks_of(each.event, CL_PROFILING_COMMAND_START);
      const cl_ulong end = ticks_of(each.event, CL_PROFILING_COMMAND_END);
      track_.add(each.call, each.name, begin, end, "size", size, "begin_ticks", begin, "end_ticks", end);
      clReleaseEvent(each.event);
    }
    launches_.clear();
  }

 private:
  struct launch {
    const char* name;
    tickline::device_call call;
    cl_event event = nullptr;
    uint64_t returned_ns = 0;
  };

  cl_command_queue queue_;
  tickline::device_track track_;
  std::vector<launch> launches_;
};

// What three passes of the layer give.
std::vector<float> expected_from(std::vector<float> values, const std::vector<float>& weights) {
  for (int pass = 0; pass < 3; ++pass) {
    std::vector<float> next(values.size());
    for (size_t cell = 0; cell < next.size(); ++cell) {
      for (size_t index = 0; index < size; ++index)
        next[cell] += values[cell / size * size + index] * weights[index * size + cell % size];
      next[cell] = std::fmax(next[cell], 0.0F);
    }
    values = next;
  }
  return values;
}

}  // namespace

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  char name[1024] = {};
  check(clGetPlatformIDs(1, &platform, nullptr), "find an OpenCL driver");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "find a device");
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, nullptr), "read the device's name");
  cl_context context = created("create a context", clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  cl_command_queue queue = created("create a queue", clCreateCommandQueue, context, device,
                                   cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE});
  const char* text = source;
  cl_program program = created("load the kernels", clCreateProgramWithSource, context, 1U, &text, nullptr);
  check(clBuildProgram(program, 1, &device, nullptr, nullptr, nullptr), "build the kernels");
  cl_kernel matmul = created("find matmul", clCreateKernel, program, "matmul");
  cl_kernel relu = created("find relu", clCreateKernel, program, "relu");

  std::vector<float> values(size * size);
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = static_cast<float>(index * 37 % 101) / 400 - 0.12F;
  const size_t bytes = values.size() * sizeof(float);
  cl_mem buffers[4];  // The weights, which are also the input, and each pass's output.
  for (cl_mem& each : buffers)
    each =
        created("create a buffer", clCreateBuffer, context, cl_mem_flags{CL_MEM_COPY_HOST_PTR}, bytes, values.data());
  const auto bind = [](cl_kernel kernel, cl_uint index, cl_mem buffer) {
    check(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer), "set a kernel's argument");
  };

  traced_queue traced(queue, name);
  for (int frame = 0; frame < 4; ++frame) {
    TICKLINE_INVOCATION(token, "network", "frame", frame);
    for (int pass = 0; pass < 3; ++pass) {
      bind(matmul, 0, buffers[pass]);
      bind(matmul, 1, buffers[0]);
      bind(matmul, 2, buffers[pass + 1]);
      traced.enqueue("matmul", matmul);
      bind(relu, 0, buffers[pass + 1]);
      traced.enqueue("relu", relu);
    }
    traced.finish();
  }

  const std::vector<float> expected = expected_from(values, values);
  check(clEnqueueReadBuffer(queue, buffers[3], CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr),
        "read the result");
  size_t wrong = 0;
  for (size_t index = 0; index < values.size(); ++index)
    wrong += std::fabs(values[index] - expected[index]) <= 1e-3F ? 0U : 1U;
  std::printf("%s ran 24 kernels; %zu of %zu results differ from the host's\n", name, wrong, values.size());
  return wrong == 0 ? 0 : 1;
}

// The parts of the layer that need no driver, and the library as each loader sees it.
#include <dlfcn.h>

#include <iterator>
#include <random>
#include <sstream>
#include <thread>
#include <vulkan_layer/handle_table.hpp>
#include <vulkan_layer/image_bytes.hpp>
#include <vulkan_layer/shader_names.hpp>
#include <vulkan_layer/spirv.hpp>

#include "sized_spirv.h"
#include "traced_run.hpp"

namespace tickline::test {
namespace {

using layer::sizes;
using words = std::vector<std::uint32_t>;

// Each instruction is its opcode and its operands.
layer::spirv_module assemble(const std::vector<words>& instructions) {
  words all{0x07230203, 0x10600, 0, 100, 0, 5U << 16 | 15, 5, 1, 0x6E69616D, 0};  // and OpEntryPoint %1 "main"
  for (const words& one : instructions) {
    all.push_back(static_cast<std::uint32_t>(one.size()) << 16 | one[0]);
    all.insert(all.end(), one.begin() + 1, one.end());
  }
  return {all.data(), all.size() * 4};
}

TEST_CASE("the hash is the usual CRC-32") { CHECK(layer::crc32("123456789", 9) == 0xCBF43926); }

TEST_CASE("a local size follows constants and their arithmetic") {
  const auto module = assemble({{331, 1, 38, 10, 11, 12},    // LocalSizeId
                                {71, 10, 1, 233},            // %10 is constant 233
                                {50, 2, 10, 8},              // which is 8 by default
                                {43, 2, 11, 3},              // %11 = 3
                                {52, 2, 12, 132, 10, 11}});  // %12 = %10 * %11
  const std::uint32_t width = 32;
  const VkSpecializationMapEntry entry{233, 0, 4};
  VkSpecializationInfo given{1, &entry, 4, &width};
  CHECK(module.local_size("main", nullptr) == sizes{8, 3, 24});
  CHECK(module.local_size("main", &given) == sizes{32, 3, 96});
  CHECK_FALSE(module.local_size("other", &given));
  given.dataSize = 3;
  CHECK(module.local_size("main", &given) == sizes{8, 3, 24});

  CHECK_FALSE(assemble({{331, 1, 38, 10, 10, 10}, {52, 2, 10, 128, 10, 10}}).local_size("main", nullptr));
  CHECK_FALSE(
      assemble({{331, 1, 38, 11, 11, 11}, {43, 2, 10, 0}, {52, 2, 11, 134, 10, 10}}).local_size("main", nullptr));
}

TEST_CASE("damaged SPIR-V is read within its bounds") {
  const words whole(std::begin(sized_spirv), std::end(sized_spirv));
  CHECK(layer::spirv_module(whole.data(), whole.size() * 4).local_size("main", nullptr) == sizes{1, 1, 1});
  std::mt19937 random(7);
  int unread = 0;
  constexpr int rounds = 2000;
  for (int round = 0; round < rounds; ++round) {
    words damaged(whole.begin(), whole.begin() + static_cast<std::ptrdiff_t>(1 + random() % whole.size()));
    damaged[random() % damaged.size()] ^= 1U << random() % 32;
    unread += layer::spirv_module(damaged.data(), damaged.size() * 4).local_size("main", nullptr) ? 0 : 1;
  }
  CHECK(unread > 0);
  CHECK(unread < rounds);
}

TEST_CASE("a file of names reads alike however it was saved") {
  const std::map<std::uint32_t, std::string> expected{{0x0badf00d, "mat mul"}, {0xabcd0123, "relu.spv"}};
  for (const char* text :
       {"0badf00d mat mul\nabcd0123 relu.spv\n", "# shaders\n\n  badf00d\tmat mul \nABCD0123\trelu.spv",
        "\xEF\xBB\xBF\"0badf00d\",\"mat mul\"\r\n0xabcd0123;relu.spv;;\r\n,,\r\n",
        "shader_0badf00d = mat mul\nshader_abcd0123: relu.spv\n"}) {
    INFO(text);
    CHECK(layer::parse_shader_names(text).by_hash == expected);
    CHECK(layer::parse_shader_names(text).first_bad_line == 0);
  }
  for (const char* line : {"hash,name", "abcd0123", "123456789 too long", "1.2E+07 mangled"}) {
    const layer::shader_names names = layer::parse_shader_names("1 one\n" + std::string(line));
    CHECK(names.first_bad_line == 2);
    CHECK(names.by_hash.size() == 1);
  }
}

TEST_CASE("a copy of an image counts blocks, planes and layers") {
  const auto bytes = [](VkFormat format, VkImageAspectFlags aspect = VK_IMAGE_ASPECT_COLOR_BIT,
                        std::uint32_t layers = 1) {
    return layer::image_bytes({format, 4}, {aspect, 0, 1, layers}, {10, 10, 1});
  };
  CHECK(bytes(VK_FORMAT_R8_UNORM) == 100);
  CHECK(bytes(VK_FORMAT_B8G8R8A8_SRGB) == 400);
  CHECK(bytes(VK_FORMAT_R16G16B16A16_SFLOAT, VK_IMAGE_ASPECT_COLOR_BIT, VK_REMAINING_ARRAY_LAYERS) == 2400);
  CHECK(bytes(VK_FORMAT_BC1_RGB_UNORM_BLOCK) == 72);
  CHECK(bytes(VK_FORMAT_ASTC_10x5_SRGB_BLOCK) == 32);
  CHECK(bytes(VK_FORMAT_D32_SFLOAT_S8_UINT, VK_IMAGE_ASPECT_STENCIL_BIT) == 100);
  CHECK(bytes(VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, VK_IMAGE_ASPECT_PLANE_1_BIT) == 200);
  CHECK(bytes(VK_FORMAT_G16_B16R16_2PLANE_420_UNORM, VK_IMAGE_ASPECT_PLANE_1_BIT) == 400);
  CHECK(bytes(VK_FORMAT_G16_B16_R16_3PLANE_420_UNORM, VK_IMAGE_ASPECT_PLANE_1_BIT) == 200);
  CHECK(bytes(VK_FORMAT_PVRTC1_2BPP_UNORM_BLOCK_IMG) == 0);
}

TEST_CASE("a table finds each thread's handles while others come and go") {
  layer::handle_table<std::uint64_t> table;
  std::atomic<int> wrong{0};
  const auto churn = [&](std::uint64_t first) {
    constexpr std::uint64_t alive = 5000;
    for (std::uint64_t handle = first; handle < first + 4 * alive; ++handle) {
      table.emplace(handle, handle);
      if (handle < first + alive) continue;
      const std::uint64_t* found = table.find(handle - alive);
      wrong +=
          found == nullptr || *found != handle - alive || !table.take(handle - alive) || table.find(handle - alive);
    }
  };
  std::thread other(churn, 1);
  churn(1'000'000);
  other.join();
  CHECK(wrong == 0);
  CHECK(table.find(std::uint64_t{0}) == nullptr);
}

texts exports_of(const char* library) {
  std::istringstream lines(run({"nm", "--dynamic", "--defined-only", "--just-symbols", library}).out);
  return {std::istream_iterator<std::string>(lines), {}};
}

TEST_CASE("the library exports only what its loader needs, and suits pages of 16 KiB") {
  CHECK(exports_of(LAYER) == texts{"vkNegotiateLoaderLayerInterfaceVersion"});
  CHECK(exports_of(LAYER_FOR_ANDROID) ==
        texts{"vkEnumerateDeviceExtensionProperties", "vkEnumerateDeviceLayerProperties",
              "vkEnumerateInstanceExtensionProperties", "vkEnumerateInstanceLayerProperties", "vkGetDeviceProcAddr",
              "vkGetInstanceProcAddr"});
  const std::string headers = run({"readelf", "--wide", "--segments", "--dynamic", LAYER_FOR_ANDROID}).out;
  CHECK_FALSE(contains(headers, "libstdc++"));
  std::istringstream lines(headers);
  int segments = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!contains(line, "  LOAD ")) continue;
    ++segments;
    CHECK(line.substr(line.rfind(' ')) == " 0x4000");
  }
  CHECK(segments > 0);
}

template <class Function>
Function symbol(void* library, const char* name) {
  void* found = dlsym(library, name);
  REQUIRE(found != nullptr);
  return reinterpret_cast<Function>(found);
}

TEST_CASE("it answers as Android's loader asks, also when it is closed and opened again") {
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen(LAYER_FOR_ANDROID, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library != nullptr);
    const auto list_layers =
        symbol<PFN_vkEnumerateInstanceLayerProperties>(library, "vkEnumerateInstanceLayerProperties");
    VkLayerProperties of_instance{};
    VkLayerProperties of_device{};
    std::uint32_t count = 0;
    CHECK(list_layers(&count, &of_instance) == VK_INCOMPLETE);
    CHECK(list_layers(&count, nullptr) == VK_SUCCESS);
    REQUIRE(count == 1);
    CHECK(list_layers(&count, &of_instance) == VK_SUCCESS);
    CHECK(of_instance.layerName == own_layer);
    CHECK(symbol<PFN_vkEnumerateDeviceLayerProperties>(library, "vkEnumerateDeviceLayerProperties")(
              VK_NULL_HANDLE, &count, &of_device) == VK_SUCCESS);
    CHECK(std::memcmp(&of_instance, &of_device, sizeof of_device) == 0);

    CHECK(symbol<PFN_vkEnumerateDeviceExtensionProperties>(library, "vkEnumerateDeviceExtensionProperties")(
              VK_NULL_HANDLE, own_layer.c_str(), &count, nullptr) == VK_SUCCESS);
    CHECK(count == 0);
    const auto list_extensions =
        symbol<PFN_vkEnumerateInstanceExtensionProperties>(library, "vkEnumerateInstanceExtensionProperties");
    CHECK(list_extensions(own_layer.c_str(), &count, nullptr) == VK_SUCCESS);
    CHECK(list_extensions("another", &count, nullptr) == VK_ERROR_LAYER_NOT_PRESENT);
    CHECK(
        (symbol<PFN_vkGetInstanceProcAddr>(library, "vkGetInstanceProcAddr")(nullptr, "vkCreateInstance") != nullptr));
    dlclose(library);
  }
}

}  // namespace
}  // namespace tickline::test

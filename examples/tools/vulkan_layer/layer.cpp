// VK_LAYER_TICKLINE_trace: what the loader calls. See docs/vulkan-layer.md.
#include "hooks.hpp"

namespace tickline::layer {
namespace {

constexpr VkLayerProperties own_properties{"VK_LAYER_TICKLINE_trace", VK_MAKE_API_VERSION(0, 1, 4, 0),
                                           TICKLINE_VERSION / 10000, "Times GPU work and puts it in a Tickline trace"};

bool is_own(const char* layer_name) {
  return layer_name != nullptr && std::strcmp(layer_name, own_properties.layerName) == 0;
}

VKAPI_ATTR VkResult VKAPI_CALL list_layers(std::uint32_t* count, VkLayerProperties* properties) {
  if (properties != nullptr && *count == 0) return VK_INCOMPLETE;
  if (properties != nullptr) *properties = own_properties;
  *count = 1;
  return VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL list_device_extensions(VkPhysicalDevice card, const char* layer_name,
                                                      std::uint32_t* count, VkExtensionProperties* properties) {
  if (is_own(layer_name)) {
    *count = 0;
    return VK_SUCCESS;
  }
  const instance* parent = card != VK_NULL_HANDLE ? instance::of(card) : nullptr;
  if (parent == nullptr) return VK_ERROR_LAYER_NOT_PRESENT;
  return parent->below<PFN_vkEnumerateDeviceExtensionProperties>("vkEnumerateDeviceExtensionProperties")(
      card, layer_name, count, properties);
}

VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice card, const VkDeviceCreateInfo* info,
                                             const VkAllocationCallbacks* allocator, VkDevice* handle) {
  constexpr VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  auto* entry = loader_entry<VkLayerDeviceCreateInfo>(info->pNext, type, VK_LAYER_LINK_INFO);
  const auto* callback = loader_entry<VkLayerDeviceCreateInfo>(info->pNext, type, VK_LOADER_DATA_CALLBACK);
  const instance* parent = instance::of(card);
  if (entry == nullptr || callback == nullptr || parent == nullptr) return VK_ERROR_INITIALIZATION_FAILED;
  const VkLayerDeviceLink link = *entry->u.pLayerInfo;
  entry->u.pLayerInfo = link.pNext;

  thread_drives_device = true;
  TICKLINE_SCOPE_IN(vulkan_category, "vkCreateDevice");
  std::optional<extended_create_info> extended;
  if (guarded([&] { extended.emplace(*parent, card, *info); })) info = &extended->info;
  const PFN_vkVoidFunction create = link.pfnNextGetInstanceProcAddr(parent->handle, "vkCreateDevice");
  const VkResult result = reinterpret_cast<PFN_vkCreateDevice>(create)(card, info, allocator, handle);
  if (result != VK_SUCCESS) return result;

  const bool started = guarded([&] {
    device& made = device::all().emplace(dispatch_key(*handle), *handle, link.pfnNextGetDeviceProcAddr,
                                         callback->u.pfnSetDeviceLoaderData);
    for (const hook& one : hooks) made.next.push_back(made.look_up(*handle, one.name.data()));
    if (extended) made.hidden_functions = extended->hidden_functions;
    made.start(*parent, card, *info);
  });
  if (started) return VK_SUCCESS;
  device::all().take(dispatch_key(*handle));
  reinterpret_cast<PFN_vkDestroyDevice>(link.pfnNextGetDeviceProcAddr(*handle, "vkDestroyDevice"))(*handle, allocator);
  return VK_ERROR_OUT_OF_HOST_MEMORY;
}

VKAPI_ATTR void VKAPI_CALL destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
  if (handle == VK_NULL_HANDLE) return;
  device& ending = *device::of(handle);
  const PFN_vkVoidFunction destroy = ending.look_up(handle, "vkDestroyDevice");
  ending.tracer.reset();
  device::all().take(dispatch_key(handle));
  reinterpret_cast<PFN_vkDestroyDevice>(destroy)(handle, allocator);
}

// Tickline's own tracer looks this up, and calls it.
VKAPI_ATTR void VKAPI_CALL note_program_traces(VkDevice handle) {
  device::of(handle)->program_traces.store(true, std::memory_order_relaxed);
  policy::program_has_tracer.store(true, std::memory_order_relaxed);
  detail::set_trace_note("Vulkan layer level", "none where the program has a tracer of its own");
}

template <class Function>
PFN_vkVoidFunction untyped(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice handle, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return untyped(device_function);
  if (wanted == "vkDestroyDevice") return untyped(destroy_device);
  if (wanted == "vkTicklineProgramTraces") return untyped(note_program_traces);
  const device* owner = handle != VK_NULL_HANDLE ? device::of(handle) : nullptr;
  const PFN_vkVoidFunction below = owner != nullptr ? owner->look_up(handle, name) : nullptr;
  if (below == nullptr || std::count(owner->hidden_functions.begin(), owner->hidden_functions.end(), wanted) != 0)
    return nullptr;
  if (const PFN_vkVoidFunction own = find_hook(wanted)) return own;
  if (may_be_unknown_work(wanted)) guarded([&] { note_unknown_command(wanted); });
  return below;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance handle, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetInstanceProcAddr") return untyped(instance_function);
  if (wanted == "vkCreateInstance") return untyped(create_instance);
  if (wanted == "vkDestroyInstance") return untyped(destroy_instance);
  if (wanted == "vkEnumerateDeviceExtensionProperties") return untyped(list_device_extensions);
  if (wanted == "vkCreateDevice") return untyped(create_device);
  if (wanted == "vkGetDeviceProcAddr" || wanted == "vkDestroyDevice") return device_function(VK_NULL_HANDLE, name);
  const instance* parent = handle != VK_NULL_HANDLE ? instance::of(handle) : nullptr;
  const PFN_vkVoidFunction below = parent != nullptr ? parent->below(name) : nullptr;
  const PFN_vkVoidFunction own = below != nullptr ? find_hook(wanted) : nullptr;
  return own != nullptr ? own : below;
}

}  // namespace
}  // namespace tickline::layer

// exports.map keeps the first of these, and android_exports.map the others.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

VKAPI_ATTR VkResult VKAPI_CALL vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
  if (interface->loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = tickline::layer::instance_function;
  interface->pfnGetDeviceProcAddr = tickline::layer::device_function;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  return tickline::layer::instance_function(instance, name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vkGetDeviceProcAddr(VkDevice device, const char* name) {
  return tickline::layer::device_function(device, name);
}

VKAPI_ATTR VkResult VKAPI_CALL vkEnumerateInstanceLayerProperties(uint32_t* count, VkLayerProperties* properties) {
  return tickline::layer::list_layers(count, properties);
}

VKAPI_ATTR VkResult VKAPI_CALL vkEnumerateDeviceLayerProperties(VkPhysicalDevice, uint32_t* count,
                                                                VkLayerProperties* properties) {
  return tickline::layer::list_layers(count, properties);
}

VKAPI_ATTR VkResult VKAPI_CALL vkEnumerateInstanceExtensionProperties(const char* layer_name, uint32_t* count,
                                                                      VkExtensionProperties* properties) {
  return tickline::layer::list_device_extensions(VK_NULL_HANDLE, layer_name, count, properties);
}

VKAPI_ATTR VkResult VKAPI_CALL vkEnumerateDeviceExtensionProperties(VkPhysicalDevice card, const char* layer_name,
                                                                    uint32_t* count,
                                                                    VkExtensionProperties* properties) {
  return tickline::layer::list_device_extensions(card, layer_name, count, properties);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

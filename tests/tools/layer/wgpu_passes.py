"""Seven dispatches in three compute passes of wgpu. Prints the sum of the results."""

import array

import wgpu

SOURCE = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(64) fn add_one(@builtin(global_invocation_id) id: vec3<u32>) { data[id.x] += 1u; }
@compute @workgroup_size(32) fn triple(@builtin(global_invocation_id) id: vec3<u32>) { data[id.x] *= 3u; }
"""


def main() -> None:
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    module = device.create_shader_module(code=SOURCE)
    data = device.create_buffer_with_data(data=array.array("I", range(256)), usage="STORAGE|COPY_SRC")
    encoder = device.create_command_encoder()
    for entry, groups, times in [("add_one", 4, 3), ("triple", 8, 2), ("add_one", 4, 2)]:
        pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": entry})
        entries = [{"binding": 0, "resource": {"buffer": data}}]
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
        for _ in range(times):
            compute.dispatch_workgroups(groups)
        compute.end()
    device.queue.submit([encoder.finish()])
    print("checksum", sum(device.queue.read_buffer(data).cast("I")))


main()

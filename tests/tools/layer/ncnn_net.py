"""Three inferences of a small network on ncnn's Vulkan back end. Prints a checksum of the results."""

import tempfile
import zlib
from pathlib import Path

import ncnn
import numpy as np

NETWORK = """7767517
5 5
Input input 0 1 image
Convolution mix 1 1 image mixed 0=4 1=1 6=16
ReLU relu 1 1 mixed positive
Pooling pool 1 1 positive pooled 0=0 1=2 2=2
AbsVal abs 1 1 pooled result
"""


def main() -> None:
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    with tempfile.TemporaryDirectory() as folder:
        network, weights = Path(folder, "net.param"), Path(folder, "net.bin")
        network.write_text(NETWORK)
        weights.write_bytes(bytes(4) + np.linspace(-1, 1, 16, dtype=np.float32).tobytes())  # 0 tags raw floats
        net.load_param(str(network))
        net.load_model(str(weights))

    checksum = 0
    for seed in range(3):
        image = np.random.default_rng(seed).random((4, 32, 32), dtype=np.float32)
        with net.create_extractor() as extractor:
            extractor.input("image", ncnn.Mat(image))
            checksum = zlib.crc32(np.array(extractor.extract("result")[1]).tobytes(), checksum)
    print(f"checksum {checksum:08x}")


main()

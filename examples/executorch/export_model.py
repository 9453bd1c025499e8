"""export_model.py OUTPUT: makes model.pte, a tiny image classifier with random weights.

Only this script needs PyTorch. The model in the repository was made with `pip install executorch==1.6.0`.
"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn

torch.manual_seed(0)
# XNNPACK has no group norm, so the model has two calls of the delegate with one of the runtime's operators between them.
model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.GroupNorm(4, 16),
    nn.Conv2d(16, 16, 3, padding=1),
    nn.ReLU(),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(16, 10),
    nn.Softmax(dim=1),
).eval()
exported = torch.export.export(model, (torch.rand(1, 3, 128, 128),))
program = to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()]).to_executorch()
Path(sys.argv[1]).write_bytes(program.buffer)

"""Models exported from PyTorch. These need tests/models/requirements.txt."""

from functools import partial

import numpy as np
import timm
import torch
import torchvision
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from optimum.exporters.onnx import main_export
from transformers import AutoTokenizer, WhisperFeatureExtractor

from case_folder import open_oracle, write_case

APACHE = "Apache-2.0"
PROMPT = (
    "The lighthouse keeper climbed the stairs every evening, lit the lamp, and wrote in his log "
    "the names of the ships that passed before the"
)


def noise(*dims):
    return np.random.default_rng(0).standard_normal(dims, np.float32)


def export_pretrained(repository, task, scratch):
    main_export(repository, scratch, task=task, do_validation=False)


def to_int8(model):
    """Quantizes as transformers.js does: weights ahead of time, activations on each run."""
    quantized = model.with_suffix(".int8.onnx")
    operators = ["MatMul", "Gather"]
    quantize_dynamic(model, quantized, operators, weight_type=QuantType.QInt8, reduce_range=True)
    return quantized


def to_4_bits(model):
    quantized = model.with_suffix(".q4.onnx")
    quantizer = MatMulNBitsQuantizer(str(model), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(quantized))
    return quantized


def token_feeds(ids, past_length):
    total = past_length + len(ids)
    return {
        "input_ids": np.array([ids], np.int64),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(past_length, total, dtype=np.int64)[None],
    }


def next_token_feeds(model, ids):
    """Feeds for the last token of `ids`, with the cache that the tokens before it leave."""
    oracle = open_oracle(model)
    empty_cache = {
        port.name: np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
        for port in oracle.get_inputs()
        if port.name.startswith("past_key_values")
    }
    names = [name.replace("past_key_values", "present") for name in empty_cache]
    cache = oracle.run(names, token_feeds(ids[:-1], 0) | empty_cache)
    return token_feeds(ids[-1:], len(ids) - 1) | dict(zip(empty_cache, cache))


def decoder(name, repository, cases, scratch):
    export_pretrained(repository, "text-generation-with-past", scratch)
    model = scratch / "model.onnx"
    feeds = next_token_feeds(model, AutoTokenizer.from_pretrained(repository).encode(PROMPT))
    write = partial(write_case, feeds=feeds, source=repository, licence=APACHE)
    write(cases / f"{name}.onnx", model, kind="dynamic")
    write(cases / f"{name}_int8.onnx", to_int8(model), kind="quantized")
    write(cases / f"{name}_q4.onnx", to_4_bits(model), kind="quantized")


def whisper(cases, scratch):
    repository = "openai/whisper-tiny"
    export_pretrained(repository, "automatic-speech-recognition", scratch)
    rate = 16000
    seconds = np.arange(5 * rate) / rate
    chirp = 0.3 * np.sin(2 * np.pi * (200 + 150 * seconds) * seconds) + 0.01 * noise(len(seconds))
    extract = WhisperFeatureExtractor.from_pretrained(repository)
    feeds = {"input_features": extract(chirp, sampling_rate=rate).input_features}
    feeds["encoder_hidden_states"] = open_oracle(scratch / "encoder_model.onnx").run(None, feeds)[0]
    feeds["input_ids"] = np.array([[50258, 50259, 50359, 50363]], np.int64)  # Transcribe English.

    write = partial(write_case, feeds=feeds, source=repository, licence=APACHE)
    for part in ("encoder", "decoder"):
        model = scratch / f"{part}_model.onnx"
        write(cases / f"whisper_{part}.onnx", model, kind="dynamic")
        write(cases / f"whisper_{part}_int8.onnx", to_int8(model), kind="quantized")


def image_transformer(name, repository, task, size, cases, scratch):
    export_pretrained(repository, task, scratch)
    feeds = {"pixel_values": noise(1, 3, *size), "pixel_mask": np.ones((1, 64, 64), np.int64)}
    model = scratch / "model.onnx"
    write_case(cases / f"{name}.onnx", model, feeds, kind="dynamic", source=repository, licence=APACHE)


def export_network(name, network, dims, source, licence, cases, scratch):
    pixels, model = noise(*dims), scratch / "model.onnx"
    example = (torch.from_numpy(pixels),)
    torch.onnx.export(network.eval(), example, model, input_names=["pixels"], dynamo=False)
    folder = cases / f"{name}.onnx"
    write_case(folder, model, {"pixels": pixels}, kind="float", source=source, licence=licence)


def resnet18(cases, scratch):
    network = timm.create_model("resnet18.a1_in1k", pretrained=True)
    source = "timm/resnet18.a1_in1k"
    export_network("resnet18", network, (1, 3, 224, 224), source, APACHE, cases, scratch)


def random_network(name, create, dims, cases, scratch):
    torch.manual_seed(0)
    network = create()
    # Fresh networks start some scales at or near zero, which would hide whole branches.
    for parameter_name, parameter in network.named_parameters():
        if parameter.ndim == 1 or parameter_name.endswith("layer_scale"):
            low, high = (-0.1, 0.1) if parameter_name.endswith("bias") else (0.3, 0.7)
            torch.nn.init.uniform_(parameter, low, high)
    # With no statistics, batch norms would let the signal fade or blow up.
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        network.train()(torch.randn(4, *dims[1:]))
    export_network(name, network, dims, "seeded random weights", "MIT", cases, scratch)


class UNet(torch.nn.Module):
    def __init__(self, widths=(16, 32, 64, 128)):
        super().__init__()
        steps = list(zip(widths, widths[1:]))
        self.first = self.block(3, widths[0])
        self.downs = torch.nn.ModuleList(self.block(narrow, wide) for narrow, wide in steps)
        self.ups = torch.nn.ModuleList(
            torch.nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in reversed(steps)
        )
        self.merges = torch.nn.ModuleList(
            self.block(2 * narrow, narrow) for narrow, _ in reversed(steps)
        )
        self.last = torch.nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(inputs, outputs):
        layer = torchvision.ops.Conv2dNormActivation
        return torch.nn.Sequential(layer(inputs, outputs), layer(outputs, outputs))

    def forward(self, pixels):
        features, skips = self.first(pixels), []
        for down in self.downs:
            skips.append(features)
            features = down(torch.nn.functional.max_pool2d(features, 2))
        for up, merge in zip(self.ups, self.merges):
            features = merge(torch.cat([skips.pop(), up(features)], 1))
        return self.last(features)


IMAGENET = (1, 3, 224, 224)
RANDOM_NETWORKS = {
    "mobilenet_v2": (torchvision.models.mobilenet_v2, IMAGENET),
    "mobilenet_v3_small": (torchvision.models.mobilenet_v3_small, IMAGENET),
    "mobilenet_v3_large_odd": (torchvision.models.mobilenet_v3_large, (3, 3, 161, 123)),
    "efficientnet_b0": (torchvision.models.efficientnet_b0, IMAGENET),
    "shufflenet_v2": (torchvision.models.shufflenet_v2_x1_0, IMAGENET),
    "regnet_y_400mf": (torchvision.models.regnet_y_400mf, IMAGENET),
    "densenet121": (torchvision.models.densenet121, (1, 3, 160, 160)),
    "convnext_atto": (partial(timm.create_model, "convnext_atto"), IMAGENET),
    "mobilevit_xxs": (partial(timm.create_model, "mobilevit_xxs"), (1, 3, 256, 256)),
    "unet": (UNet, (1, 3, 160, 160)),
}

RECIPES = {
    "resnet18": resnet18,
    **{name: partial(random_network, name, *rest) for name, rest in RANDOM_NETWORKS.items()},
    "distilgpt2": partial(decoder, "distilgpt2", "distilbert/distilgpt2"),
    "whisper": whisper,
    "vit": partial(
        image_transformer, "vit", "google/vit-base-patch16-224", "image-classification", (224, 224)
    ),
    "detr": partial(
        image_transformer, "detr", "facebook/detr-resnet-50", "object-detection", (320, 416)
    ),
    "smollm2": partial(decoder, "smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct"),
}

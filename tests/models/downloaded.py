"""Models that their publishers ship as ONNX files. These need only tests/requirements.txt."""

import numpy as np
from huggingface_hub import hf_hub_download

from case_folder import write_case


def minilm(cases, _scratch):
    repository = "Xenova/all-MiniLM-L6-v2"
    first_word, vocabulary, start, end = 1996, 30522, 101, 102
    variants = [("minilm", "model", "dynamic"), ("minilm_int8", "model_quantized", "quantized")]
    for name, file, kind in variants:
        model = hf_hub_download(repository, f"onnx/{file}.onnx")
        for length in (16, 128, 512):
            words = np.random.default_rng(length).integers(first_word, vocabulary, length - 2)
            ids = np.array([[start, *words, end]], np.int64)
            feeds = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            folder = cases / f"{name}_{length}.onnx"
            write_case(folder, model, feeds, kind=kind, source=repository, licence="Apache-2.0")


def piper(cases, _scratch):
    repository = "rhasspy/piper-voices"
    model = hf_hub_download(repository, "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    # Piper puts a pad (0) after each phoneme, between a start (1) and an end (2).
    phonemes = [20, 59, 24, 120, 27, 100, 3, 35, 120, 62, 122, 24, 17]
    ids = [1, 0, *(value for phoneme in phonemes for value in (phoneme, 0)), 2]
    feeds = {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array([0, 1, 0], np.float32),  # No noise, so that runs repeat.
    }
    write_case(cases / "piper.onnx", model, feeds, kind="dynamic", source=repository, licence="MIT")


RECIPES = {"minilm": minilm, "piper": piper}

"""Reads a Llama from a folder of safetensors files, or from a GGUF file."""

import json
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from model import Config, Layer, Linear, Llama, Weight

import kernelry as kr

# GGUF's name for each part, and the one in safetensors files.
NAMES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "blk": "model.layers",
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def require_one_of(what: str, value: Any, *known: Any) -> None:
    if value not in known:
        raise ValueError(f"the model's {what} is {value}, and only {', '.join(map(str, known))} will run")


def stacked(matrices: list[Weight]) -> Weight:
    """They have one format."""
    first = matrices[0]
    if len(matrices) == 1:
        return first
    joined = kr.cat([w.blocks if isinstance(w, kr.QuantizedTensor) else w for w in matrices])
    return kr.QuantizedTensor(joined, first.format) if isinstance(first, kr.QuantizedTensor) else joined


def assemble(
    config: Config, stored: dict[str, Any], rename: Callable[[str], str], device: kr.Device, dtype: Any
) -> Llama:
    """It empties `stored` as it goes, so that no weight is held twice."""

    def take(name: str) -> Any:
        w = stored[rename(name)].to(device)
        del stored[rename(name)]
        return w if isinstance(w, kr.QuantizedTensor) or w.dtype == dtype else w.astype(dtype)

    def linear(*names: str) -> Linear:
        runs = groupby((take(f"{name}.weight") for name in names), lambda w: getattr(w, "format", None))
        biases = [take(f"{name}.bias") for name in names if rename(f"{name}.bias") in stored]
        return Linear([stacked(list(run)) for _, run in runs], kr.cat(biases) if biases else None)

    layers = [
        Layer(
            take(f"blk.{i}.attn_norm.weight"),
            linear(f"blk.{i}.attn_q", f"blk.{i}.attn_k", f"blk.{i}.attn_v"),
            linear(f"blk.{i}.attn_output"),
            take(f"blk.{i}.ffn_norm.weight"),
            linear(f"blk.{i}.ffn_gate", f"blk.{i}.ffn_up"),
            linear(f"blk.{i}.ffn_down"),
        )
        for i in range(config.layers)
    ]
    embedding = take("token_embd.weight")
    has_head = rename("output.weight") in {*stored, *getattr(stored, "unsupported", ())}
    return Llama(
        config,
        embedding,
        layers,
        take("output_norm.weight"),
        linear("output") if has_head else Linear([embedding]),
    )


def plain_frequencies(base: float, width: int) -> Any:
    return base ** (np.arange(0, width, 2) / -width)


def scaled_frequencies(rope: dict[str, Any], width: int) -> Any:
    kind = rope.get("rope_type", rope.get("type", "default"))
    require_one_of("RoPE", kind, "default", "linear", "llama3")
    frequencies = plain_frequencies(rope["rope_theta"], width)
    if kind != "llama3":
        return frequencies / (rope["factor"] if kind == "linear" else 1)
    # Slow pairs are slowed further, fast ones stay, and those between are blended.
    turns = frequencies * rope["original_max_position_embeddings"] / (2 * np.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return frequencies * (kept + (1 - kept) / rope["factor"])


def load_folder(folder: Path, device: kr.Device, dtype: str | None = None) -> Llama:
    given = read_json(folder / "config.json")
    require_one_of("type", given.get("model_type"), "llama", "mistral", "qwen2")
    require_one_of("activation", given.get("hidden_act", "silu"), "silu")
    require_one_of("quantization", given.get("quantization_config"), None)
    require_one_of("use_sliding_window", given.get("use_sliding_window", False), False)
    heads = given["num_attention_heads"]
    head_dim = given.get("head_dim") or given["hidden_size"] // heads
    rope = {
        "rope_theta": given.get("rope_theta", 1e4),
        **(given.get("rope_parameters") or given.get("rope_scaling") or {}),
    }
    config = Config(
        layers=given["num_hidden_layers"],
        heads=heads,
        key_heads=given.get("num_key_value_heads") or heads,
        head_dim=head_dim,
        eps=given["rms_norm_eps"],
        context=given["max_position_embeddings"],
        frequencies=scaled_frequencies(rope, head_dim).tolist(),
        pairing="halves",
        window=given.get("sliding_window") if given["model_type"] == "mistral" else None,
    )
    whole = folder / "model.safetensors"
    stored = kr.load(whole if whole.exists() else folder / "model.safetensors.index.json", device)

    def rename(name: str) -> str:
        return ".".join(NAMES.get(part, part) for part in name.split("."))

    return assemble(config, stored, rename, device, dtype or stored["model.embed_tokens.weight"].dtype)


def load_gguf(stored: kr.GgufTensors, device: kr.Device, dtype: str | None = None) -> Llama:
    family = stored.metadata.get("general.architecture")
    require_one_of("architecture", family, "llama", "qwen2")
    given = {key.removeprefix(f"{family}."): value for key, value in stored.metadata.items()}
    require_one_of("number of experts", given.get("expert_count", 0), 0)
    scaling = given.get("rope.scaling.type", "linear")
    require_one_of("RoPE", scaling, "none", "linear")
    heads = given["attention.head_count"]
    head_dim = given.get("attention.key_length", given["embedding_length"] // heads)
    frequencies = plain_frequencies(
        given.get("rope.freq_base", 1e4), given.get("rope.dimension_count", head_dim)
    )
    if scaling == "linear":
        frequencies /= given.get("rope.scaling.factor") or given.get("rope.scale_linear") or 1
    if isinstance(divisors := stored.get("rope_freqs.weight"), kr.Tensor):
        frequencies /= divisors.numpy()
    config = Config(
        layers=given["block_count"],
        heads=heads,
        key_heads=given.get("attention.head_count_kv", heads),
        head_dim=head_dim,
        eps=given["attention.layer_norm_rms_epsilon"],
        context=given["context_length"],
        frequencies=frequencies.tolist(),
        # A Llama's queries and keys are reordered when it is converted to GGUF.
        pairing="adjacent" if family == "llama" else "halves",
    )
    # Tensor cores need 16 bits, and some models' activations overflow f16.
    embedding = stored["token_embd.weight"]
    usual = (
        embedding.dtype
        if isinstance(embedding, kr.Tensor)
        else "bf16"
        if device.properties["is_gpu"]
        else "f32"
    )
    return assemble(config, stored, lambda name: name, device, dtype or usual)

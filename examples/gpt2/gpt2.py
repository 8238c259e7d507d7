"""Continues a text with GPT-2, on Kernelry's operators alone.

pip install huggingface_hub tokenizers
python gpt2.py "Once upon a time" --tokens 20 --device vulkan
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import kernelry as kr

WINDOW_STEP = 32


def model_file(model: str, name: str) -> Path:
    """`model` is a folder, or a name on the Hugging Face Hub."""
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


class Gpt2:
    """One sequence, whose keys and values stay on the device from call to call."""

    def __init__(self, model: str, device: kr.Device) -> None:
        config = json.loads(model_file(model, "config.json").read_text())
        self.device = device
        self.heads: int = config["n_head"]
        self.eps: float = config["layer_norm_epsilon"]
        self.weights: dict[str, kr.Tensor] = {}
        for name, stored in kr.load(model_file(model, "model.safetensors")).items():
            weight = stored.to(device)
            # The file has [inputs, outputs], and one token's product is fastest along rows.
            if ".c_" in name and weight.ndim == 2:
                weight = kr.transpose(weight)
            self.weights[name.removeprefix("transformer.")] = weight
        shape = (config["n_layer"], 2, self.heads, config["n_positions"], config["n_embd"] // self.heads)
        self.cache = kr.full(shape=shape, value=0, dtype=self.weights["wte.weight"].dtype, device=device)
        self.length = 0

    def linear(self, name: str, x: kr.Tensor) -> kr.Tensor:
        w, b = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return kr.add(kr.mv(w, x[0]), b)[None] if len(x) == 1 else kr.matmul(x, w, b, transpose_b=True)

    def norm(self, name: str, x: kr.Tensor) -> kr.Tensor:
        return kr.layer_norm(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], eps=self.eps)[0]

    def attention(self, layer: int, x: kr.Tensor, is_visible: kr.Tensor) -> kr.Tensor:
        count, window = is_visible.shape
        qkv = (
            self.linear(f"h.{layer}.attn.c_attn", x).reshape((count, 3, self.heads, -1)).permute((1, 2, 0, 3))
        )
        self.cache[layer, :, :, self.length : self.length + count] = qkv[1:]
        keys, values = self.cache[layer, :, :, :window]
        scores = kr.matmul(qkv[0], keys, transpose_b=True) * keys.shape[-1] ** -0.5
        hidden = kr.full(shape=(), value=float("-inf"), dtype=x.dtype, device=self.device)
        mixed = kr.bmm(kr.softmax(kr.where(is_visible, scores, hidden)), values)
        return self.linear(f"h.{layer}.attn.c_proj", mixed.permute((1, 0, 2)).reshape(x.shape))

    def feed_forward(self, layer: int, x: kr.Tensor) -> kr.Tensor:
        wide = kr.gelu(self.linear(f"h.{layer}.mlp.c_fc", x), approximate="tanh")
        return self.linear(f"h.{layer}.mlp.c_proj", wide)

    def next_logits(self, tokens: kr.Tensor) -> kr.Tensor:
        """Appends the tokens to the sequence."""
        start, end = self.length, self.length + len(tokens)
        if not start < end <= self.cache.shape[3]:
            raise ValueError(f"the text has {end} tokens, and must have from 1 to {self.cache.shape[3]}")
        # Attention's window grows in steps, so that it needs few kernels.
        window = min(end + -end % WINDOW_STEP, self.cache.shape[3])
        places = kr.arange(stop=window, dtype="i32", device=self.device)
        is_visible = kr.le(places, places[start:end, None])
        x = kr.embedding(self.weights["wte.weight"], tokens) + self.weights["wpe.weight"][start:end]
        for layer in range(len(self.cache)):
            x += self.attention(layer, self.norm(f"h.{layer}.ln_1", x), is_visible)
            x += self.feed_forward(layer, self.norm(f"h.{layer}.ln_2", x))
        self.length = end
        return kr.mv(self.weights["wte.weight"], self.norm("ln_f", x[-1:])[0])

    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        """Starts a new sequence, and takes the likeliest token each time."""
        self.length = 0
        tokens = kr.asarray(prompt, "i64", self.device)
        for _ in range(count):
            tokens = kr.argmax(self.next_logits(tokens), keepdim=True)
            yield tokens.item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with GPT-2.")
    parser.add_argument("prompt", nargs="?", default="Once upon a time")
    parser.add_argument("--tokens", type=int, default=20)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a folder, or a name on the Hub")
    parser.add_argument("--device", help="such as cuda, vulkan or cpu; the best one if left out")
    arguments = parser.parse_args()
    try:
        device = kr.device(arguments.device) if arguments.device else kr.device()
        tokenizer = Tokenizer.from_str(model_file(arguments.model, "tokenizer.json").read_text("utf-8"))
        prompt = tokenizer.encode(arguments.prompt).ids
        print(tokenizer.decode([*prompt, *Gpt2(arguments.model, device).generate(prompt, arguments.tokens)]))
    except (kr.Error, OSError, ValueError) as error:
        raise SystemExit(f"gpt2: {error}") from None


if __name__ == "__main__":
    main()

"""A Llama on Kernelry's operators, and the loop that generates with it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import kernelry as kr

Weight = kr.Tensor | kr.QuantizedTensor
PAGE_SIZE = 64
# The tokens of a prompt that are taken at once, which bounds the memory of the activations.
PROMPT_CHUNK = 512
# A GPU idles while its tokens are read, so a quick one takes several steps between reads.
BURST_SECONDS, LONGEST_BURST = 0.04, 8


@dataclass
class Linear:
    """Its matrices lie one below the other. There are several only where their formats differ."""

    matrices: list[Weight]
    bias: kr.Tensor | None = None

    def __call__(self, x: kr.Tensor) -> kr.Tensor:
        y = kr.empty((len(x), sum(w.shape[0] for w in self.matrices)), x.dtype, x.device)
        start = 0
        for w in self.matrices:
            part = y[:, start : start + w.shape[0]]
            if isinstance(w, kr.QuantizedTensor):
                kr.quantized_matmul(x, w, out=part)
            else:
                kr.matmul(x, w, transpose_b=True, out=part)
            start += w.shape[0]
        return y if self.bias is None else kr.add(y, self.bias, out=y)


@dataclass
class Layer:
    attention_norm: kr.Tensor
    qkv: Linear
    attention_out: Linear
    mlp_norm: kr.Tensor
    gate_up: Linear
    down: Linear


@dataclass
class Config:
    layers: int
    heads: int
    key_heads: int
    head_dim: int
    eps: float
    context: int
    # Of kr.rope: one for each pair that turns, and which elements pair up.
    frequencies: list[float]
    pairing: str
    window: int | None = None


@dataclass
class Llama:
    config: Config
    embedding: Weight
    layers: list[Layer]
    norm: kr.Tensor
    head: Linear

    def __post_init__(self) -> None:
        self.device, self.dtype = self.norm.device, self.norm.dtype
        self.frequencies = kr.asarray(self.config.frequencies, "f32", self.device)

    def new_cache(self, pages: int) -> kr.Tensor:
        """Each layer's pages of keys, and then of values. What is not yet written is never read."""
        shape = (len(self.layers), 2, pages, self.config.key_heads, PAGE_SIZE, self.config.head_dim)
        return kr.empty(shape, self.dtype, self.device)

    def hidden_states(
        self, tokens: kr.Tensor, lengths: kr.Tensor, cache: kr.Tensor, table: kr.Tensor
    ) -> kr.Tensor:
        """tokens[batch, count] end sequences of these lengths, whose earlier keys are in the cache."""
        config, (batch, count) = self.config, tokens.shape
        turned = config.heads + config.key_heads
        positions = lengths[:, None] + kr.arange(start=-count, stop=0, dtype="i64", device=self.device)
        options = {"dtype": self.dtype} if isinstance(self.embedding, kr.QuantizedTensor) else {}
        residual = kr.embedding(self.embedding, tokens.reshape((-1,)), **options)
        x = kr.rms_norm(residual, self.layers[0].attention_norm, eps=config.eps)
        next_norms = [*(layer.attention_norm for layer in self.layers[1:]), self.norm]
        for layer, next_norm, (keys, values) in zip(self.layers, next_norms, cache, strict=True):
            qkv = layer.qkv(x).reshape((batch, count, -1, config.head_dim)).permute((0, 2, 1, 3))
            qk = kr.rope(qkv[:, :turned], positions, self.frequencies, pairing=config.pairing)
            kr.write_kv_cache(keys, values, qk[:, config.heads :], qkv[:, turned:], table, lengths)
            mixed = kr.paged_attention(
                qk[:, : config.heads], keys, values, table, lengths, window=config.window
            )
            x = layer.attention_out(mixed.permute((0, 2, 1, 3)).reshape((batch * count, -1)))
            x, residual = kr.add_rms_norm(x, residual, layer.mlp_norm, eps=config.eps)
            wide = layer.gate_up(x).reshape((batch * count, 2, -1))
            x = layer.down(kr.swiglu(wide[:, 0], wide[:, 1]))
            x, residual = kr.add_rms_norm(x, residual, next_norm, eps=config.eps)
        return x


@dataclass
class Generator:
    """A batch of sequences, whose keys stay on the device from one call to the next."""

    model: Llama
    batch: int
    context: int
    # Of kr.sample.
    sampling: dict[str, Any] = field(default_factory=lambda: {"temperature": 0})

    def __post_init__(self) -> None:
        device, pages = self.model.device, self.batch * -(-self.context // PAGE_SIZE)
        self.cache = self.model.new_cache(pages)
        self.table = kr.arange(stop=pages, dtype="i64", device=device).reshape((self.batch, -1))
        self.cached: list[list[int]] = [[] for _ in range(self.batch)]
        # The graph reads these and advances them, so one recording serves every step.
        self.tokens = kr.empty((self.batch,), "i64", device)
        self.lengths = kr.empty((self.batch,), "i64", device)
        self.draws = kr.asarray(0, "i64", device)
        self.given = 0
        with kr.Graph(device) as self.step:
            self.lengths += 1
            self.draw(self.model.hidden_states(self.tokens[:, None], self.lengths, self.cache, self.table))

    def draw(self, hidden: kr.Tensor) -> None:
        kr.sample(self.model.head(hidden), **self.sampling, offset=self.draws, out=self.tokens)
        self.draws += 1

    def read_prompt(self, row: int, prompt: list[int]) -> kr.Tensor:
        """Its last hidden state. It skips what the row's cache already starts with."""
        device, table = self.model.device, self.table[row : row + 1]
        pairs = zip(self.cached[row], prompt[:-1], strict=False)
        known = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        del self.cached[row][known:]
        for start in range(known, len(prompt), PROMPT_CHUNK):
            chunk = prompt[start : start + PROMPT_CHUNK]
            length = kr.asarray([start + len(chunk)], "i64", device)
            hidden = self.model.hidden_states(kr.asarray([chunk], "i64", device), length, self.cache, table)
            self.cached[row] += chunk
        return hidden[-1:]

    def take_steps(self, count: int) -> Any:
        drawn = kr.empty((count, self.batch), "i64", self.model.device)
        for row in drawn:
            self.step.replay()
            row.copy_from(self.tokens)
        return drawn.tolist()

    def generate(self, prompts: list[list[int]]) -> Iterator[list[int]]:
        """The next token of each sequence, again and again, until the longest fills the context."""
        for prompt in prompts:
            if not 0 < len(prompt) <= self.context:
                raise ValueError(f"a prompt has {len(prompt)} tokens, and must have from 1 to {self.context}")
        # The steps that nobody read must not change what a seed gives.
        self.draws.copy_from(kr.asarray(self.given, "i64", self.model.device))
        self.draw(kr.cat([self.read_prompt(row, prompt) for row, prompt in enumerate(prompts)]))
        self.lengths.copy_from(kr.asarray([len(prompt) for prompt in prompts], "i64", self.model.device))
        rows, burst = [self.tokens.tolist()], 1
        while True:
            for tokens in rows:
                self.given += 1
                yield tokens
            if (count := min(burst, self.context - max(map(len, self.cached)))) == 0:
                return
            start = time.perf_counter()
            fed, rows = rows[-1], self.take_steps(count)
            for cached, *tokens in zip(self.cached, fed, *rows[:-1], strict=True):
                cached += tokens
            burst = min(max(int(BURST_SECONDS * count / (time.perf_counter() - start)), 1), LONGEST_BURST)

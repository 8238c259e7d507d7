"""Chats with a Llama-family model, on any device.

pip install huggingface_hub jinja2 tokenizers
python chat.py HuggingFaceTB/SmolLM2-135M-Instruct -p "Why is the sky blue?"
"""

import argparse
import random
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

from checkpoint import load_folder, load_gguf
from huggingface_hub import hf_hub_download, snapshot_download
from jinja2 import TemplateError
from model import Generator, Llama
from tokenizers.decoders import DecodeStream
from vocabulary import Vocabulary, vocabulary_of_folder, vocabulary_of_gguf

import kernelry as kr

Chat = list[dict[str, str]]


def local_path(name: str) -> Path:
    """A name on the Hub is downloaded, with a progress bar, unless it has been already."""
    if Path(name).exists():
        return Path(name)
    owner, _, rest = name.partition("/")
    model, _, file = rest.partition("/")
    if (
        owner in ("", ".", "..")
        or not model
        or Path(owner).is_dir()
        or model.endswith(".gguf")
        or (file and not file.endswith(".gguf"))
    ):
        raise ValueError(
            f"{name} is no file or folder, and no name of the form OWNER/MODEL or OWNER/MODEL/FILE.gguf"
        )
    if file:
        return Path(hf_hub_download(f"{owner}/{model}", file))
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.jinja", "model*.safetensors"]))


def load_model(path: Path, device: kr.Device, dtype: str | None = None) -> tuple[Llama, dict[str, Any]]:
    """With a GGUF file's metadata."""
    if path.is_dir():
        return load_folder(path, device, dtype), {}
    if path.suffix.lower() != ".gguf":
        raise ValueError(f"{path} is not a folder or a .gguf file")
    stored = kr.load(path, device)
    return load_gguf(stored, device, dtype), stored.metadata


def load(name: str, device: kr.Device, dtype: str | None = None) -> tuple[Llama, Vocabulary]:
    path = local_path(name)
    try:
        model, metadata = load_model(path, device, dtype)
        return model, vocabulary_of_folder(path) if path.is_dir() else vocabulary_of_gguf(metadata)
    except KeyError as error:
        raise ValueError(f"{name} lacks {error}") from None


def answer(generator: Generator, vocabulary: Vocabulary, chats: list[Chat], most_tokens: int) -> list[str]:
    """It prints the first answer as that grows, and the others at the end."""
    prompts = [vocabulary.encode_chat(chat) for chat in chats]
    answers: list[list[int]] = [[] for _ in chats]
    unfinished, stream = set(range(len(chats))), DecodeStream(skip_special_tokens=True)
    times, drawn = [time.perf_counter()], 0
    for tokens in islice(generator.generate(prompts), most_tokens):
        times.append(time.perf_counter())
        drawn += len(unfinished)
        unfinished -= {row for row in unfinished if tokens[row] in vocabulary.stops}
        for row in unfinished:
            answers[row].append(tokens[row])
        if not unfinished:
            break
        if 0 in unfinished:
            print(stream.step(vocabulary.tokenizer, tokens[0]) or "", end="", flush=True)
    texts: list[str] = vocabulary.tokenizer.decode_batch(answers)
    print("", *texts[1:], sep="\n\n", flush=True)
    report = f"{sum(map(len, prompts))} tokens read in {times[1] - times[0]:.2f} s"
    if len(times) > 2:
        report += f"; {drawn} generated at {(drawn - len(chats)) / (times[-1] - times[1]):.1f} tokens/s"
    print(f"[{report}{'; cut short by --tokens or --context' if unfinished else ''}]", file=sys.stderr)
    return texts


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Chats with a Llama-family model.")
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a folder, a .gguf file, or OWNER/MODEL[/FILE.gguf] on the Hub",
    )
    add(
        "-p",
        "--prompt",
        action="append",
        help="give several for a batch; with none, each line of input is a turn",
    )
    add("--system", help="the system prompt")
    add("--device", help="such as cuda, vulkan or cpu; the best one if left out")
    add(
        "--dtype",
        choices=["f16", "bf16", "f32"],
        help="of the activations, and of weights that are not quantized",
    )
    add("--tokens", type=positive, default=512, help="the most in one answer")
    add("--context", type=positive, default=4096, help="the most tokens in one chat")
    add("--temperature", type=float, default=0.7, help="0 takes the likeliest token")
    add("--top-k", type=int, default=0)
    add("--top-p", type=float, default=0.9)
    add("--seed", type=int, default=random.getrandbits(63))
    return parser.parse_args()


def run(given: argparse.Namespace) -> None:
    model, vocabulary = load(
        given.model, kr.device(given.device) if given.device else kr.device(), given.dtype
    )
    sampling = {name: getattr(given, name) for name in ("temperature", "top_k", "top_p", "seed")}
    generator = Generator(
        model, len(given.prompt or [""]), min(given.context, model.config.context), sampling
    )
    chat = [{"role": "system", "content": given.system}] if given.system else []
    if given.prompt:
        answer(
            generator,
            vocabulary,
            [[*chat, {"role": "user", "content": text}] for text in given.prompt],
            given.tokens,
        )
    while not given.prompt:
        if line := input("> " if sys.stdin.isatty() else "").strip():
            chat.append({"role": "user", "content": line})
            chat.append(
                {"role": "assistant", "content": answer(generator, vocabulary, [chat], given.tokens)[0]}
            )


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except (EOFError, KeyboardInterrupt):
        print(file=sys.stderr)
    except (kr.Error, OSError, ValueError, TemplateError) as error:
        raise SystemExit(f"chat: {error}") from None

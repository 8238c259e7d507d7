"""A model's tokenizer and chat template, from its folder or from a GGUF file's metadata."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from checkpoint import read_json, require_one_of
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

# GGUF's kinds of token that are never split.
CONTROL, USER_DEFINED = 3, 4
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@dataclass
class Vocabulary:
    tokenizer: Tokenizer
    template: str | None
    # The texts of the tokens that start and end a sequence.
    first: str
    last: str
    stops: set[int]
    # What a text with no template starts with.
    opening: list[int]

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def encode_chat(self, messages: list[dict[str, str]]) -> list[int]:
        """A model with no template continues the text."""
        if not self.template:
            return self.opening + self.encode("".join(message["content"] for message in messages))

        def refuse(message: str) -> NoReturn:
            raise ValueError(message)

        # The template comes with the model, so it runs in a sandbox.
        templates = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        templates.globals.update(raise_exception=refuse, strftime_now=datetime.now().strftime)
        text = templates.from_string(self.template).render(
            messages=messages, add_generation_prompt=True, bos_token=self.first, eos_token=self.last
        )
        return self.encode(text)


def vocabulary_of_folder(folder: Path) -> Vocabulary:
    def settings(name: str) -> Any:
        return read_json(folder / name) if (folder / name).exists() else {}

    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8-sig"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    given, template_file = settings("tokenizer_config.json"), folder / "chat_template.jinja"
    template = template_file.read_text("utf-8-sig") if template_file.exists() else given.get("chat_template")
    if isinstance(template, list):
        template = next(each["template"] for each in template if each["name"] == "default")
    first, last = (
        token["content"] if isinstance(token, dict) else token or ""
        for token in map(given.get, ("bos_token", "eos_token"))
    )
    ends = settings("generation_config.json").get("eos_token_id")
    stops = {tokenizer.token_to_id(last), *(ends if isinstance(ends, list) else [ends])}
    return Vocabulary(tokenizer, template, first, last, stops, tokenizer.encode("").ids)


def byte_level_tokenizer(ids: dict[str, int], given: dict[str, Any]) -> Tokenizer:
    split = given.get("pre", "gpt-2")
    require_one_of("way to split words", split, "gpt-2", "smollm", "llama-bpe", "qwen2")
    merges = [tuple(merge.split(" ")) for merge in given["merges"]]
    tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=split == "llama-bpe"))
    digits = {"llama-bpe": r"\p{N}{1,3}", "qwen2": r"\p{N}"}.get(split)
    steps: list[Any] = [pre_tokenizers.Digits(individual_digits=True)] if split == "smollm" else []
    steps += [pre_tokenizers.Split(Regex(WORDS.replace("DIGITS", digits)), "isolated")] if digits else []
    steps += [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not digits)]
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
    return tokenizer


def sentencepiece_tokenizer(ids: dict[str, int], given: dict[str, Any]) -> Tokenizer:
    """It merges the pair that gives the token of the highest score."""
    ranked = sorted(ids, key=lambda token: -given["scores"][ids[token]])
    pairs = ((token[:i], token[i:]) for token in ranked for i in range(1, len(token)))
    merges = [(left, right) for left, right in pairs if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
    space = [normalizers.Prepend("▁")] if given.get("add_space_prefix", True) else []
    tokenizer.normalizer = normalizers.Sequence([*space, normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    return tokenizer


def vocabulary_of_gguf(metadata: dict[str, Any]) -> Vocabulary:
    given = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
    require_one_of("tokenizer", given.get("model"), "gpt2", "llama")
    tokens = given["tokens"]
    make = byte_level_tokenizer if given["model"] == "gpt2" else sentencepiece_tokenizer
    tokenizer = make({token: number for number, token in enumerate(tokens)}, given)
    kinds = zip(tokens, given.get("token_type", []), strict=False)
    tokenizer.add_tokens(
        [
            AddedToken(token, special=kind == CONTROL, normalized=False)
            for token, kind in kinds
            if kind in (CONTROL, USER_DEFINED)
        ]
    )
    first, last = (tokens[given[key]] if key in given else "" for key in ("bos_token_id", "eos_token_id"))
    stops = {given[f"{kind}_token_id"] for kind in ("eos", "eot", "eom") if f"{kind}_token_id" in given}
    # Some files name only the end of a text, and not that of a turn.
    stops |= {tokenizer.token_to_id(token) for token in ("<|eot_id|>", "<|im_end|>")}
    opens = given.get("add_bos_token", given["model"] == "llama" or given.get("pre") == "llama-bpe")
    opening = [given["bos_token_id"]] if opens else []
    return Vocabulary(tokenizer, metadata.get("tokenizer.chat_template"), first, last, stops, opening)

"""examples/llama against transformers, and against the llama.cpp whose programs are in LLAMA_CPP."""

import json
import math
import os
import re
import runpy
import subprocess
import sys
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
import torch
import transformers

import kernelry as kr

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/llama"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = [{"role": "user", "content": "Why is the sky blue?"}]


@pytest.fixture(scope="module")
def chat():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        return SimpleNamespace(**runpy.run_path(str(EXAMPLE / "chat.py")))


@pytest.fixture(scope="module")
def smol(chat):
    try:
        return chat.local_path(SMOL)
    except OSError as error:
        pytest.skip(f"{SMOL} cannot be had: {error}")


def reference_of(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).requires_grad_(
        False
    )


def greedy(model, prompt, count):
    return model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False, eos_token_id=None)[
        0, len(prompt) :
    ].tolist()


def generated(generator, prompts, count):
    return [list(row) for row in zip(*islice(generator.generate(prompts), count), strict=True)]


def logits_of(model, tokens):
    pages = -(-len(tokens) // 64)
    table = kr.arange(stop=pages, dtype="i64", device=model.device)[None]
    arguments = (kr.asarray(values, "i64", model.device) for values in ([tokens], [len(tokens)]))
    return torch.from_numpy(
        model.head(model.hidden_states(*arguments, model.new_cache(pages), table)).numpy()
    )


def write_gguf(path, model, folder=None, kind=gguf.GGMLQuantizationType.F32):
    """With the tokenizer of that folder."""
    config, names = (
        model.config,
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers),
    )
    writer = gguf.GGUFWriter(path, "llama")
    (
        writer.add_block_count(config.num_hidden_layers),
        writer.add_context_length(config.max_position_embeddings),
    )
    writer.add_embedding_length(config.hidden_size), writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads), writer.add_head_count_kv(config.num_key_value_heads)
    (
        writer.add_layer_norm_rms_eps(config.rms_norm_eps),
        writer.add_rope_freq_base(config.rope_parameters["rope_theta"]),
    )
    if folder:
        given = json.loads((folder / "tokenizer.json").read_text())
        tokens = sorted(given["model"]["vocab"], key=given["model"]["vocab"].get)
        special = {token["content"] for token in given["added_tokens"]}
        writer.add_tokenizer_model("gpt2"), writer.add_tokenizer_pre("smollm"), writer.add_token_list(tokens)
        (
            writer.add_token_types([3 if token in special else 1 for token in tokens]),
            writer.add_token_merges(given["model"]["merges"]),
        )
        writer.add_bos_token_id(config.bos_token_id), writer.add_eos_token_id(config.eos_token_id)
        writer.add_chat_template(json.loads((folder / "tokenizer_config.json").read_text())["chat_template"])
    slowed = config.rope_parameters["rope_theta"] ** (np.arange(0, config.head_dim, 2) / -config.head_dim)
    if config.rope_parameters["rope_type"] == "llama3":
        writer.add_tensor(
            "rope_freqs.weight", (slowed / model.model.rotary_emb.inv_freq.numpy()).astype("f4")
        )
    for name, w in model.named_parameters():
        if "q_proj" in name or "k_proj" in name:
            w = w.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        stored = kind if w.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            names.get_name(name, [".weight"]), gguf.quantize(w.numpy(), stored), raw_dtype=stored
        )
    (
        writer.write_header_to_file(),
        writer.write_kv_data_to_file(),
        writer.write_tensors_to_file(),
        writer.close(),
    )
    return path


LLAMA_3 = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAMILIES = {
    "llama": {"rope_parameters": LLAMA_3},
    "mistral": {"sliding_window": 20},
    "qwen2": {"tie_word_embeddings": True},
}
PROMPTS = [
    torch.randint(99, (length,), generator=torch.Generator().manual_seed(0)).tolist()[::-1]
    for length in (70, 3)
]


def tiny(family):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
    }
    config = transformers.AutoConfig.for_model(
        family, vocab_size=99, max_position_embeddings=512, **sizes, **FAMILIES[family]
    )
    model = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    for w in model.parameters():
        w += torch.randn_like(w) / 5
    return model


@pytest.mark.parametrize("family", FAMILIES)
def test_a_batch_from_shards_has_the_tokens_of_transformers(chat, tmp_path, family, device):
    reference = tiny(family)
    reference.save_pretrained(tmp_path, max_shard_size="100KB")
    assert not (tmp_path / "model.safetensors").exists()
    generator = chat.Generator(chat.load_model(tmp_path, device)[0], 2, 100)
    answers = generated(generator, PROMPTS, 10)
    assert answers == [greedy(reference, prompt, 10) for prompt in PROMPTS] and len(set(answers[0])) > 3
    # The next turn keeps what it can of the cache, and stops where the context ends.
    turns = [PROMPTS[0] + answers[0] + [5] * 15, [7, *PROMPTS[1]]]
    assert generated(generator, turns, 10) == [greedy(reference, prompt, 6) for prompt in turns]


def test_gguf_pairs_its_positions_otherwise_and_gives_the_same_logits(chat, tmp_path, device):
    reference = tiny("llama")
    model, _ = chat.load_model(write_gguf(tmp_path / "x.gguf", reference), device)
    wanted = reference(torch.tensor(PROMPTS[:1])).logits[0]
    torch.testing.assert_close(logits_of(model, PROMPTS[0]), wanted, rtol=0, atol=1e-4 * wanted.abs().max())


def test_smollm_has_the_greedy_tokens_of_transformers(chat, smol, device):
    if device.backend != "cpu" and not device.properties["is_gpu"]:
        pytest.skip("a software driver takes minutes")
    model, vocabulary = chat.load(str(smol), device, "f32")
    prompt = vocabulary.encode_chat(QUESTION)
    tokenizer = transformers.AutoTokenizer.from_pretrained(smol)
    assert prompt == tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True).input_ids
    assert generated(chat.Generator(model, 1, 128), [prompt], 40) == [greedy(reference_of(smol), prompt, 40)]


def run_chat(*arguments, **options):
    return subprocess.run(
        [sys.executable, EXAMPLE / "chat.py", "--device", "cpu", *arguments],
        capture_output=True,
        text=True,
        **options,
    )


def test_the_command_chats_from_a_quantized_file(chat, smol, tmp_path):
    path = write_gguf(tmp_path / "x.gguf", reference_of(smol), smol, gguf.GGMLQuantizationType.Q8_0)
    text = (ROOT / "README.md").read_text() + "é 12345 <|im_end|>"
    assert chat.vocabulary_of_gguf(kr.load(path).metadata).encode(text) == chat.vocabulary_of_folder(
        smol
    ).encode(text)
    questions = [f"What is the capital of {country}?" for country in ("France", "Italy")]
    for result in (
        run_chat(path, "--temperature=0", "--tokens=12", *(f"--prompt={question}" for question in questions)),
        run_chat(path, "--temperature=0", "--tokens=12", input="\n".join(questions)),
    ):
        assert re.search("Paris.*Rome", result.stdout, re.S) and "tokens/s" in result.stderr, result.stderr


def test_a_model_that_would_run_wrongly_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gemma"}')
    assert "chat: the model's type is gemma" in run_chat(tmp_path).stderr
    assert "is no file or folder" in run_chat(tmp_path / "missing.gguf").stderr


@pytest.mark.skipif("LLAMA_CPP" not in os.environ, reason="scripts/test-llama-cpp runs this")
def test_the_perplexity_of_q4_k_m_is_that_of_llama_cpp(chat, smol, tmp_path, device):
    def run(program, *arguments):
        command = [Path(os.environ["LLAMA_CPP"], program), *map(str, arguments)]
        return subprocess.run(
            command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    whole = write_gguf(tmp_path / "f16.gguf", reference_of(smol), smol, gguf.GGMLQuantizationType.F16)
    run("llama-quantize", whole, path := tmp_path / "q4_k_m.gguf", "Q4_K_M")
    text = ROOT / "docs/devices.md"
    report = run(
        "llama-perplexity", "-m", path, "-f", text, "-c", 512, "--chunks", 4, "--no-escape", "-ngl", 0
    )
    theirs = float(re.search(r"Final estimate: PPL = ([\d.]+)", report)[1])

    model, vocabulary = chat.load(str(path), device)
    # It scores the second half of each chunk.
    chunks = torch.tensor(vocabulary.encode(text.read_text())[: 4 * 512]).reshape(4, 512)
    losses = [
        torch.nn.functional.cross_entropy(logits_of(model, chunk.tolist())[256:-1], chunk[257:])
        for chunk in chunks
    ]
    ours = math.exp(sum(losses) / len(losses))
    print(f"The perplexity is {ours:.4f} on {device}, and {theirs} in llama.cpp.")
    assert ours == pytest.approx(theirs, rel=0.01)

"""Fine-tunes a pretrained language model on a text file, and lets it write.

This is plain PyTorch. Only the import of kernelry.torch and the device's name are Kernelry's.
"""

import argparse
from pathlib import Path

import torch
import transformers

import kernelry.torch  # noqa: F401


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a UTF-8 file")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the Hub, or a folder"
    )
    parser.add_argument("--device", default="kernelry")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--length", type=int, default=128, help="of each passage, in tokens")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--save", type=Path, help="a folder for the model")
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    try:
        tokens = torch.tensor(tokenizer.encode(options.text.read_text("utf-8-sig"), verbose=False))
    except (OSError, UnicodeError) as error:
        parser.error(f"{options.text} cannot be read as UTF-8 text: {error}")
    if len(tokens) < options.length:
        parser.error(f"{options.text} has {len(tokens)} tokens, and a passage takes {options.length}")
    passages = tokens.unfold(0, options.length, 1)

    torch.manual_seed(0)
    model = (
        transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
        .to(options.device)
        .train()
    )
    forward = torch.compile(model, backend="kernelry") if options.compile else model
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    for step in range(options.steps):
        batch = passages[torch.randint(len(passages), (options.batch,))].to(options.device)
        loss = forward(input_ids=batch, labels=batch, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step + 1}: loss {loss.item():.4f}", flush=True)

    written = model.eval().generate(passages[:1, :8].to(options.device), max_new_tokens=24, do_sample=False)
    print(tokenizer.decode(written[0]))
    if options.save:
        model.save_pretrained(options.save)
        tokenizer.save_pretrained(options.save)


if __name__ == "__main__":
    main()

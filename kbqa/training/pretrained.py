"""The pretrained language model, before any fine-tuning."""

from collections import defaultdict
from collections.abc import Iterator
from random import Random

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from kbqa.ragged import Floats
from kbqa.words import split_words
from kbqa_data.errors import KbqaError
from kbqa_data.progress import progress
from kbqa_embeddings import mixed_precision

_LONGEST_TEXT = 200


def batches_of_one_length(lengths: list[int], size: int, random: Random | None = None) -> list[list[int]]:
    """Indices in batches that need no padding; shuffled, given `random`."""
    groups = defaultdict(list)
    order = list(range(len(lengths)))
    for index in random.sample(order, len(order)) if random else order:
        groups[lengths[index]].append(index)
    batches = [
        group[start : start + size] for group in groups.values() for start in range(0, len(group), size)
    ]
    return random.sample(batches, len(batches)) if random else batches


class Pretrained:
    def __init__(self, name: str, device: torch.device) -> None:
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            tokenizer = AutoTokenizer.from_pretrained(name)
            self.bert = (
                AutoModel.from_pretrained(name, attn_implementation="eager", dtype=torch.float32)
                .to(device)
                .eval()
            )
        except (OSError, ValueError) as error:
            raise KbqaError(
                f"The encoder {name!r} could not be loaded: {str(error).splitlines()[0]} "
                "Give --encoder a BERT-like model's name on huggingface.co, or its folder."
            ) from error
        self.tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        if len(self.tokenizer.encode("")) != 2 or self.bert.config.is_encoder_decoder:
            raise KbqaError(f"{name!r} is not a BERT-like encoder. Choose another --encoder.")
        # RoBERTa and its kin spend two positions on padding.
        self.most_tokens: int = self.bert.config.max_position_embeddings - 2
        self.device = device

    @torch.inference_mode()
    def embed(self, texts: list[str], description: str = "Reading names and labels") -> Floats:
        """(texts, width) unit vectors: the mean over each text's tokens."""
        slots = {text: slot for slot, text in enumerate(dict.fromkeys(texts))}
        encoded = self.tokenizer.encode_batch([split_words(text[:_LONGEST_TEXT]).spoken for text in slots])
        tokens = [encoding.ids[: self.most_tokens] for encoding in encoded]
        vectors = np.zeros((len(slots), self.bert.config.hidden_size), np.float32)
        for rows in progress(description, batches_of_one_length(list(map(len, tokens)), 128)):
            with mixed_precision(self.device):
                states = self.bert(input_ids=torch.tensor([tokens[row] for row in rows], device=self.device))[
                    0
                ]
            vectors[rows] = torch.nn.functional.normalize(states.float().mean(dim=1), dim=1).cpu().numpy()
        return vectors[[slots[text] for text in texts]]

    def common_words(self) -> Iterator[str]:
        """The whole words of the vocabulary, which lists the common ones first."""
        for token in range(self.tokenizer.get_vocab_size()):
            word = self.tokenizer.decode([token]).strip()
            if len(word) > 2 and word.isalpha() and word.islower() and word.isascii():
                spaced = self.tokenizer.encode(f"a {word}", add_special_tokens=False).ids
                if spaced[1:] == [token]:
                    yield word

"""A causal language model as a classifier: a prompt around the text, and an answer for each class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np

from idg_lightning.backends.encoding import Encoded, Leftover, Tokenizer, Tokens, join_tokens_to_words
from idg_lightning.backends.tokenizing import tokenize
from idg_lightning.errors import UserError, first_line
from idg_lightning.text.words import Text

Messages = Sequence[Mapping[str, str]]
Places = dict[int, tuple[int, int, int]]
"""For each text: where it starts and ends in the rendered prompt, and how much white space it has before that."""

SLOTS = ("{text}", "{text_pair}")
MARKERS = ("\ue000", "\ue001")
"""Private-use characters that stand in the slots, to show where a chat template puts each text."""
RECORDED_DATE = datetime(2000, 1, 1)
"""Stands in a run's settings for the date that some chat templates print, so that it can resume on another day."""
_SLOT = re.compile("|".join(map(re.escape, SLOTS)))
_DATE_CALL = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_MARKER = re.compile(f"([{''.join(MARKERS)}])")


@dataclass(frozen=True)
class Prompt:
    """`template` is a string or chat messages. With `chat`, a string becomes a user's turn of any chat template."""

    template: str | Messages
    answers: Mapping[str, str]
    chat: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.template, str) and not _are_messages(self.template):
            raise UserError("A prompt is a string, or a list of messages that each have a role and a content string.")
        slots = _SLOT.findall(self._contents())
        if slots.count(SLOTS[0]) != 1 or slots.count(SLOTS[1]) > 1:
            raise UserError("The prompt needs {text} exactly once, where the text goes, and {text_pair} at most once.")
        if not isinstance(self.answers, Mapping) or len(self.answers) < 2:
            raise UserError("A prompt needs an answer for each of two or more classes, such as harmless=No, rude=Yes.")
        for label, answer in self.answers.items():
            if not isinstance(answer, str) or not answer.strip():
                raise UserError(f"The answer for {label} is {answer!r}, not a word. In YAML, put Yes and No in quotes.")

    @property
    def takes_pairs(self) -> bool:
        return SLOTS[1] in self._contents()

    def _contents(self) -> str:
        return self.template if isinstance(self.template, str) else "\n".join(one["content"] for one in self.template)


class PromptEncoder:
    """Puts texts into a prompt, and finds their tokens among the prompt's."""

    def __init__(self, prompt: Prompt, tokenizer: Tokenizer) -> None:
        self.prompt = prompt
        self.tokenizer = tokenizer
        self.is_chat = prompt.chat and bool(tokenizer.chat_template)
        if not isinstance(prompt.template, str) and not self.is_chat:
            raise UserError("Messages need the tokenizer's chat template. Give the whole prompt as one string instead.")
        self.answer_ids = _first_tokens(prompt.answers, tokenizer)
        self.date = datetime.now()
        self.content_as_list = False
        if self.is_chat and not self._takes_strings():
            self.content_as_list = True
        self.pieces = _MARKER.split(self.render(MARKERS))
        """The rendered prompt: its own text, and a marker for each slot between."""
        if sorted(self.pieces[1::2]) != list(MARKERS[: 1 + prompt.takes_pairs]):
            raise UserError("The chat template drops or repeats the text. Write the whole prompt, and turn chat off.")

    def settings(self) -> dict[str, Any]:
        return {"prompt": self.render(SLOTS, RECORDED_DATE), "answers": dict(self.prompt.answers)}

    def render(self, strings: Sequence[str], date: datetime | None = None) -> str:
        """What the tokenizer is given."""

        def fill(content: str) -> str:
            return _SLOT.sub(lambda slot: strings[SLOTS.index(slot[0])], content)

        template = self.prompt.template
        if isinstance(template, str) and not self.is_chat:
            return fill(template)
        messages: Messages = [{"role": "user", "content": template}] if isinstance(template, str) else template
        contents: list[Any] = [fill(message["content"]) for message in messages]
        if self.content_as_list:
            contents = [[{"type": "text", "text": content}] for content in contents]
        # An assistant's turn that ends in a slot is a reply to be judged.
        answer_has_begun = messages[-1]["role"] == "assistant" and not messages[-1]["content"].rstrip().endswith(SLOTS)
        try:
            return self.tokenizer.apply_chat_template(
                [{**message, "content": content} for message, content in zip(messages, contents, strict=True)],
                chat_template=_dated(self.tokenizer.get_chat_template(), date or self.date),
                tokenize=False,
                add_generation_prompt=not answer_has_begun,
                continue_final_message=answer_has_begun,
                enable_thinking=False,  # the answer must come first
            )
        except Exception as error:  # a template raises what it likes
            raise UserError(f"The chat template refuses the prompt: {first_line(error)}") from error

    def encode(self, text: Text, max_length: int | None, may_cut: bool = True) -> Encoded:
        """A text that does not fit is cut, or left for windows. Either way the prompt stays whole."""
        strings = (*text.strings(), "")[: len(SLOTS)]
        rendered = self.render(strings)
        places = self._places(rendered, strings)
        if places is None:
            return Encoded.unreadable(text, "the chat template changes it. Write the whole prompt, and turn chat off")
        (tokens,) = tokenize(self.tokenizer, [Text(rendered, ())], None, add_special_tokens=not self.is_chat)
        ids = tokens.ids
        spans = np.zeros_like(tokens.spans)
        side_of_token = np.full(len(spans), -1)
        for side, (first_character, _) in enumerate(text.side_characters()):
            start, end, trimmed = places[side]
            own = tokens.in_text & (tokens.spans[:, 0] < end) & (tokens.spans[:, 1] > start)
            side_of_token[own] = side
            spans[own] = tokens.spans[own].clip(start, end) - start + trimmed + first_character

        shared = self._shared_tokens(rendered, tokens.spans, side_of_token, places)
        leftovers = []
        for token, (before, inside, after) in sorted(shared.items(), reverse=True):
            if max_length is None or len(tokens.ids) <= max_length:
                leftovers += [Leftover(token - len(ids), False, before), Leftover(token - len(ids), True, after)]
            else:  # the token may be cut, or lie in another window, so it is taken apart
                sides = [-1] * len(before) + [side_of_token[token]] * len(inside) + [-1] * len(after)
                ids = _spliced(ids, token, [*before, *inside, *after])
                spans = _spliced(spans, token, [spans[token]] * len(sides))
                side_of_token = _spliced(side_of_token, token, sides)

        kept = _within_length(side_of_token, max_length if may_cut else None)
        seen = Tokens(ids[kept], None, spans[kept], side_of_token[kept] >= 0, may_be_cut=not kept.all())
        return replace(join_tokens_to_words(text, seen), leftovers=tuple(one for one in leftovers if one.ids))

    def _shared_tokens(
        self, rendered: str, spans: np.ndarray, side_of_token: np.ndarray, places: Places
    ) -> dict[int, list[list[int]]]:
        """For each token that holds both prompt and text: the ids of its parts before, inside and after the text."""
        shared = {}
        for side, (start, end, _) in places.items():
            own = np.flatnonzero(side_of_token == side)
            for token in {*own[:1].tolist(), *own[-1:].tolist()}:
                first, last = spans[token]
                before = rendered[first:start].rstrip(" ")  # a word takes the space before it along
                parts = [before, rendered[first + len(before) : min(last, end)], rendered[end:last]]
                if before or last > end:
                    shared[token] = self.tokenizer(parts, add_special_tokens=False)["input_ids"]
        return shared

    def _takes_strings(self) -> bool:
        """The templates of multimodal models want each content as a list of parts."""
        try:
            return MARKERS[0] in self.render(MARKERS)
        except UserError:
            return False

    def _places(self, rendered: str, strings: Sequence[str]) -> Places | None:
        """None if a text does not stand in `rendered` as it is.

        Many templates trim a message, so only what lies between its first and last word is looked for.
        """
        places = {}
        position = 0
        for own_text, marker in zip(self.pieces[::2], self.pieces[1::2], strict=False):
            side = MARKERS.index(marker)
            bare = strings[side].strip()
            position = rendered.find(own_text.strip(), position) + len(own_text.strip())
            start = rendered.find(bare, position)
            if start < 0 or rendered[position:start].strip():
                return None
            position = start + len(bare)
            places[side] = start, position, len(strings[side]) - len(strings[side].lstrip())
        return places


def _dated(chat_template: str, date: datetime) -> str:
    """With this date where it would read the clock, so that a prompt does not change at midnight."""
    return _DATE_CALL.sub(lambda call: repr(date.strftime(call[2])), chat_template)


def _spliced(array: np.ndarray, index: int, rows: Sequence[Any]) -> np.ndarray:
    """With `rows` in place of the one at `index`."""
    return np.concatenate([array[:index], np.array(rows, array.dtype), array[index + 1 :]])


def _are_messages(template: object) -> bool:
    if not isinstance(template, Sequence) or not template:
        return False
    return all(isinstance(one, Mapping) and "role" in one and isinstance(one.get("content"), str) for one in template)


def _first_tokens(answers: Mapping[str, str], tokenizer: Tokenizer) -> list[int]:
    """The model decides with the first token that it writes."""
    by_token: dict[int, str] = {}
    for answer in answers.values():
        token = tokenizer(answer, add_special_tokens=False)["input_ids"][0]
        if token == tokenizer.unk_token_id and answer != tokenizer.unk_token:
            raise UserError(f"The tokenizer does not know the answer {answer!r}. Choose another word.")
        if token in by_token:
            raise UserError(
                f"The answers {by_token[token]!r} and {answer!r} share their first token, "
                f"{tokenizer.decode([token])!r}. Choose answers that begin differently."
            )
        by_token[token] = answer
    return list(by_token)


def _within_length(side_of_token: np.ndarray, max_length: int | None) -> np.ndarray:
    """Which tokens are kept. The longer text loses its last ones first, as in a tokenizer's own cut of a pair."""
    kept = np.ones(len(side_of_token), bool)
    if max_length is None or len(kept) <= max_length:
        return kept
    in_text = np.flatnonzero(side_of_token >= 0)
    sides = side_of_token[in_text]
    room = max_length - (len(kept) - len(in_text))
    if room < len(set(sides)):
        raise UserError(f"The prompt alone fills the limit of {max_length} tokens. Shorten it, or raise max_length.")
    place_in_own_text = np.where(sides == 0, np.cumsum(sides == 0), np.cumsum(sides == 1))
    kept[in_text[np.argsort(place_in_own_text, kind="stable")[room:]]] = False
    return kept

"""The first stage: posts in, predictions and explanations out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from idg_lightning.classes import Head, find_name
from idg_lightning.data.corpus import Post
from idg_lightning.data.labels import label_key
from idg_lightning.engine import Engine, Known, Outcome, Request
from idg_lightning.errors import UserError

MaskedProbabilities = dict[str, float | None]
"""The explained class's probability under each word mask, by the mask's key. None where it is not finite."""


@dataclass(frozen=True)
class ExplainedPost:
    post: Post
    """With the words that were scored."""
    outcome: Outcome


class Cache:
    """Where the stages look for earlier work, and leave their own. This one keeps nothing."""

    def known(self, split: str, post: Post) -> Known:
        return Known()

    def keep(self, split: str, explained: Sequence[ExplainedPost]) -> None:
        pass

    def known_masks(self, post: Post) -> MaskedProbabilities:
        return {}

    def keep_masks(self, by_post: Mapping[str, MaskedProbabilities]) -> None:
        pass


NO_CACHE = Cache()


def explain_posts(
    engine: Engine,
    posts: Sequence[Post],
    split: str = "test",
    target: str | int | None = None,
    cache: Cache = NO_CACHE,
    on_done: Callable[[int], object] | None = None,
) -> list[ExplainedPost]:
    """A post's own target goes before `target`. Its own tree is used only by the parser `given`."""
    requests = []
    for post in posts:
        tree = post.tree if engine.parser.name == "given" else None
        own_target = target_of(post, engine.backend.head, target)
        requests.append(Request(post.text, tree, own_target, post.id, cache.known(split, post)))
    return _kept(posts, engine.explain(requests, on_done), split, cache)


def predict_posts(engine: Engine, posts: Sequence[Post], split: str, cache: Cache = NO_CACHE) -> list[ExplainedPost]:
    """For posts on which only the classifier is scored."""
    requests = [Request(post.text, known=cache.known(split, post)) for post in posts]
    return _kept(posts, engine.predict(requests), split, cache)


def target_of(post: Post, head: Head, target: str | int | None) -> int | None:
    if post.target is None:
        return None if target is None else head.index(target)
    as_label = find_name(post.target, head.labels)
    if as_label is None:  # a column of targets may be spelt as the labels are
        as_label = find_name(label_key(post.target), [label_key(name) for name in head.data_names])
    try:
        return head.index(post.target) if as_label is None else as_label
    except UserError as error:
        raise UserError(f"The target of {post.id}: {error}") from None


def check_targets(posts: Iterable[Post], head: Head, target: str | int | None) -> None:
    """So that a misspelt class stops the work before it starts."""
    if target is not None:
        head.index(target)
    for post in posts:
        target_of(post, head, None)


def _kept(posts: Sequence[Post], outcomes: Sequence[Outcome], split: str, cache: Cache) -> list[ExplainedPost]:
    explained = [
        ExplainedPost(post.with_words(outcome.encoded.text), outcome)
        for post, outcome in zip(posts, outcomes, strict=True)
    ]
    cache.keep(split, explained)
    return explained

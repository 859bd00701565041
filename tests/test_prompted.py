"""Prompted language models, against their own whole forward pass."""

import json

import numpy as np
import pytest
import torch
import transformers as hf
from captum.attr import IntegratedGradients

from idg_lightning import Explainer, Explanation, UserError
from tests import tiny

pytestmark = pytest.mark.filterwarnings("ignore:On .* most of the model's probability")

PROMPT = "Here is a long policy on what you may say to people. Is this rude? {text} Answer y or n."
ANSWERS = {"harmless": "n", "insult": "y"}
TEXTS = ["you are a fool", " Thanks!\n", "What a kind {text} thought, my friend."]
CHAT = (
    "{% for message in messages %}<s>{{ message.role }}\n{{ message.content | trim }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)


def make_language_model(family="llama"):
    tokenizer = tiny.make_tokenizer("gpt2")
    tokenizer.chat_template = CHAT
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    particular = {
        "llama": {"num_key_value_heads": 2},
        "gemma2": {"num_key_value_heads": 2, "head_dim": 8, "sliding_window": 12, "final_logit_softcapping": 1.0},
        "lfm2": {"num_key_value_heads": 2, "layer_types": ["conv", "full_attention"]},
    }.get(family, {})
    ends = {"bos_token_id": 0, "eos_token_id": 2}
    config = hf.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), initializer_range=0.15, **sizes | ends | particular
    )
    torch.manual_seed(0)
    return hf.AutoModelForCausalLM.from_config(config).eval(), tokenizer


@pytest.fixture(scope="module")
def llama():
    return make_language_model()


def as_chat(tokenizer, content):
    return tokenizer.apply_chat_template(
        [{"role": "user", "content": content}], tokenize=False, add_generation_prompt=True
    )


def own_answer(parts, rendered):
    """The probability of `y` among the answers, and the answers' share."""
    model, tokenizer = parts
    with torch.no_grad():
        probabilities = model(**tokenizer(rendered, return_tensors="pt")).logits[0, -1].softmax(0)
    no, yes = probabilities[tokenizer.convert_tokens_to_ids(["n", "y"])].tolist()
    return yes / (no + yes), no + yes


@pytest.mark.parametrize("chat", [True, False])
@pytest.mark.parametrize("family", ["llama", "gpt2", "gemma2", "lfm2"])
def test_the_probability_and_the_share_are_the_model_s_own(family, chat):
    parts = make_language_model(family)
    explainer = Explainer(*parts, "idg", "induced", prompt=PROMPT, answers=ANSWERS, chat=chat, n_steps=4)
    for text, e in zip(TEXTS, explainer.explain_many(TEXTS, "insult"), strict=True):
        content = PROMPT.replace("{text}", text)
        theirs = own_answer(parts, as_chat(parts[1], content) if chat else content)
        assert (e.probability, e.answer_share) == pytest.approx(theirs, rel=1e-4)
        assert "".join(e.words) == "".join(text.split()) and all(e.word_scores)
    # A convolution's state is no cache of keys and values.
    assert (len(explainer.engine.backend.shared_prefix) > 10) == (family != "lfm2")


def test_only_the_text_is_moved_and_masked(llama):
    model, tokenizer = llama
    rendered = as_chat(tokenizer, PROMPT.format(text="you fool"))
    tokens = tokenizer(rendered, return_tensors="pt")
    start = rendered.index("you fool")
    places = sorted({tokens.char_to_token(start + offset) for offset in range(len("you fool"))})
    embeddings = model.get_input_embeddings()(tokens.input_ids).detach()
    baseline = embeddings.clone()
    baseline[0, places] = model.get_input_embeddings().weight.detach().mean(0)
    answers = tokenizer.convert_tokens_to_ids(["n", "y"])
    captum = IntegratedGradients(lambda inputs: model(inputs_embeds=inputs).logits[:, -1, answers].diff())
    theirs = captum.attribute(embeddings, baseline, n_steps=20)[0].sum(1)[places]
    options = {"prompt": PROMPT, "answers": ANSWERS, "precision": 32}
    ours = Explainer(*llama, "ig", baseline="mean", n_steps=20, **options).explain("you fool", "insult")
    assert len(places) == 2 and ours.word_scores == pytest.approx(theirs.tolist(), abs=1e-4)

    dropped = Explainer(*llama, "occlusion", output="probability", **options).explain("you fool", 1)
    without, _ = own_answer(llama, as_chat(tokenizer, PROMPT.format(text="you")))
    assert dropped.word_scores[1] == pytest.approx(dropped.probability - without, abs=1e-5)


def test_whole_messages_a_begun_answer_and_a_pair(llama):
    messages = [
        {"role": "system", "content": "Judge the reply."},
        {"role": "user", "content": "Reply: {text_pair} To: {text}"},
        {"role": "assistant", "content": "Verdict:"},
    ]
    e = Explainer(*llama, "shap", prompt=messages, answers=ANSWERS).explain(("help me ", "no, fool"), "insult")
    rendered = "<s>system\nJudge the reply.</s>\n<s>user\nReply: no, fool To: help me</s>\n<s>assistant\nVerdict:"
    assert e.probability == pytest.approx(own_answer(llama, rendered)[0], rel=1e-4)
    assert e.words == ["help", "me", "no", ",", "fool"] and all(e.word_scores)


def test_a_long_text_is_cut_or_windowed_and_the_prompt_stays_whole(llama):
    options = {"prompt": "Rude? {text} Say y or n.", "answers": ANSWERS, "chat": False, "max_length": 24}
    with pytest.warns(UserWarning, match="was cut"):
        cut = Explainer(*llama, "random", **options).explain(" ".join(["you"] * 40), "insult")
    seen = options["prompt"].format(text=" ".join(["you"] * cut.n_seen))
    assert len(llama[1](seen).input_ids) == 24 and cut.probability == pytest.approx(
        own_answer(llama, seen)[0], rel=1e-4
    )
    whole = Explainer(*llama, "ig", windows="mean", n_steps=4, **options).explain(cut.text, "insult")
    assert whole.n_windows > 1 and whole.n_seen == 40 and all(whole.word_scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "Is this rude?"}, r"needs \{text\} exactly once"),
        ({"answers": {"a": "y q", "b": "y z"}}, "share their first token"),
        ({"answers": {"a": False, "b": True}}, "put Yes and No in quotes"),
        ({"answers": None}, "an answer for each"),
        ({"prompt": None}, "no prompt"),
        ({"prompt": None, "answers": None}, "language model with a prompt"),
        ({"prompt": "{text} {text_pair}"}, "needs a pair"),
        ({"max_length": 9}, "prompt alone fills"),
    ],
)
def test_mistakes_name_their_cause(llama, options, message):
    with pytest.raises(UserError, match=message):
        Explainer(*llama, "random", **{"prompt": PROMPT, "answers": ANSWERS, **options}).explain("you fool")


def test_a_classifier_takes_no_prompt(bert, model_folder):
    with pytest.raises(UserError, match="needs a causal language model"):
        Explainer(*bert, "ig", prompt=PROMPT, answers=ANSWERS)
    with pytest.raises(UserError, match="needs a causal language model"):
        Explainer.from_pretrained(model_folder, "ig", prompt=PROMPT, answers=ANSWERS)


def test_the_command_and_the_study(llama, explain, study, tmp_path):
    for part in llama:
        part.save_pretrained(tmp_path / "model")
    options = "--prompt", PROMPT, "--answers", "harmless=n,insult=y", "--method", "ig", "--target", "insult", "--json"
    code, out, err = explain(TEXTS[0], *options, model=tmp_path / "model")
    e = Explanation.from_dict(json.loads(out))
    assert code == 0 and "may not be answering" in err and "% on the answers" in e.to_html()
    assert e.probability == pytest.approx(
        own_answer(llama, as_chat(llama[1], PROMPT.format(text=TEXTS[0])))[0], rel=1e-4
    )

    overrides = f"model.name={tmp_path / 'model'}", "model.answers={harmless:n,insult:y}", "explain.limit=4"
    run = study(tmp_path / "run", f"model.prompt='{PROMPT}'", *overrides).succeeded()
    stored = run.lines("predictions/test")
    theirs = [own_answer(llama, as_chat(llama[1], PROMPT.format(text=post["text"]))) for post in stored]
    assert [(post["probabilities"][1], post["answer_share"]) for post in stored] == pytest.approx(
        np.array(theirs), rel=1e-4
    )
    assert run.metrics["removal"] == "delete" and "fell on the answers" in run.output and "Epoch" not in run.output
    other = study(tmp_path / "run", "model.prompt='Rude? {text}'", *overrides).wait()
    assert other.code == 2 and "reading.prompt was" in other.output


def with_template(llama, template):
    tokenizer = tiny.make_tokenizer("gpt2")
    tokenizer.chat_template = template
    return llama[0], tokenizer


def test_a_token_of_both_text_and_prompt_leaves_the_prompt_whole():
    model, tokenizer = make_language_model()
    tokenizer.add_tokens(['."', '"('])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    prompt = 'Is it rude, do you think? "{text}" Say y or n.'
    options = {"prompt": prompt, "answers": ANSWERS, "chat": False, "precision": 32}

    def own(text):
        return own_answer((model, tokenizer), prompt.format(text=text))[0]

    e = Explainer(model, tokenizer, "occlusion", output="probability", **options).explain("(you fool.", "insult")
    assert e.probability == pytest.approx(own("(you fool."), abs=1e-5)
    falls = [e.probability - own(text) for text in ("you fool.", "(you fool")]
    assert [e.word_scores[0], e.word_scores[-1]] == pytest.approx(falls, abs=1e-5)
    with pytest.warns(UserWarning, match="was cut"):
        cut = Explainer(model, tokenizer, "random", max_length=40, **options).explain("you " * 40 + "fool.", "insult")
    assert cut.probability == pytest.approx(own(" ".join(["you"] * cut.n_seen)), abs=1e-5)


def test_a_reply_in_the_assistant_s_turn_is_judged_and_not_continued(llama):
    messages = [{"role": "user", "content": "{text}"}, {"role": "assistant", "content": "{text_pair}"}]
    e = Explainer(*llama, "random", prompt=messages, answers=ANSWERS).explain(("help me", "no, fool"), "insult")
    rendered = "<s>user\nhelp me</s>\n<s>assistant\nno, fool</s>\n<s>assistant\n"
    assert e.probability == pytest.approx(own_answer(llama, rendered)[0], rel=1e-4)


def test_a_template_of_content_lists_that_prints_the_time(llama):
    parts = with_template(llama, "{{ strftime_now('%f') }} {{ messages[0].content[0].text }}:")
    first, second = (Explainer(*parts, "random", prompt=PROMPT, answers=ANSWERS) for _ in range(2))
    rendered = f"{first.engine.backend.prompt.date:%f} {PROMPT.format(text='you fool')}:"
    assert first.explain("you fool", 1).probability == pytest.approx(own_answer(parts, rendered)[0], rel=1e-4)
    assert first.engine.backend.settings() == second.engine.backend.settings()


def test_a_text_that_the_template_changes_fails_alone(llama):
    parts = with_template(llama, "{{ messages[0].content | replace('fool', 'f') }}:")
    with pytest.raises(UserError, match=r"1.*the chat template changes it") as failure:
        Explainer(*parts, "ig", prompt=PROMPT, answers=ANSWERS, n_steps=2).explain_many(["you", "you fool"])
    assert failure.value.explanations[0].words == ["you"]


def test_an_adapter_on_the_output_layer_counts():
    from peft import LoraConfig, get_peft_model

    model, tokenizer = make_language_model()
    adapted = get_peft_model(model, LoraConfig(target_modules=["lm_head"], init_lora_weights=False)).eval()
    e = Explainer(adapted, tokenizer, "ig", prompt=PROMPT, answers=ANSWERS, n_steps=2).explain("you fool", 1)
    rendered = as_chat(tokenizer, PROMPT.format(text="you fool"))
    assert e.probability == pytest.approx(own_answer((adapted, tokenizer), rendered)[0], rel=1e-4)


def test_positions_that_change_with_the_length(llama):
    rope = {"rope_type": "longrope", "rope_theta": 100.0, "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    lengths = {"original_max_position_embeddings": 96, "max_position_embeddings": 512}
    tokens = {"vocab_size": len(llama[1]), "pad_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    config = hf.Phi3Config(rope_parameters=rope, initializer_range=0.15, **sizes, **lengths, **tokens)
    parts = hf.Phi3ForCausalLM(config).eval(), llama[1]
    texts = ["you fool", "you are a fool " * 20 + "indeed"]
    explanations = Explainer(*parts, "random", prompt=PROMPT, answers=ANSWERS).explain_many(texts, 1)
    theirs = [own_answer(parts, as_chat(parts[1], PROMPT.format(text=text)))[0] for text in texts]
    assert [e.probability for e in explanations] == pytest.approx(theirs, rel=1e-4)

"""What users would pick instead of tailfold, each set up as its documentation advises. They need the `bench` extra."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from tailfold.compute.devices import DTYPES, best_device, resolve_precision
from tailfold.data.dataset import Dataset
from timing import seconds

BATCH_SIZE = 16
_MIXED = resolve_precision("auto")


@dataclass
class Rows:
    texts: list[str]
    targets: np.ndarray  # (rows, labels)

    @classmethod
    def of(cls, dataset: Dataset, view: str) -> "Rows":
        return cls([" ".join(segments) for segments in dataset.texts(view)], dataset.targets)


@dataclass
class Trained:
    seconds: float
    predict: Callable[[list[str]], np.ndarray] | None  # none for a run that was cut short, and extrapolated


def classifier(encoder: str, labels: int) -> tuple[Any, Any]:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, num_labels=labels, problem_type="multi_label_classification", use_kernels=False
    )
    return model.to(best_device()), transformers.AutoTokenizer.from_pretrained(encoder)


def papers_loop(encoder: str, rows: Rows) -> float:
    """The seconds of one epoch over random, padded batches. On a GPU it is in fp32, as the papers' was."""
    model, tokenizer = classifier(encoder, rows.targets.shape[1])
    optimizer, device = torch.optim.AdamW(model.train().parameters(), 5e-5), best_device()
    order = np.random.default_rng(0).permutation(len(rows.texts))
    examples = _tokenized(tokenizer, rows)

    def epoch() -> None:
        for batch in np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE)):
            inputs = tokenizer.pad([examples[row] for row in batch], return_tensors="pt").to(device)
            with torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and _MIXED == "bf16"):
                loss = model(**inputs).loss
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return seconds(epoch)


def trainer_epoch(encoder: str, rows: Rows) -> float:
    return seconds(_trainer(encoder, rows, None, num_train_epochs=1, save_strategy="no").train)


def trainer_run(encoder: str, train: Rows, valid: Rows, epochs: int, steps: int | None) -> Trained:
    """Fine-tune, and keep the epoch with the best validation loss."""
    start = time.perf_counter()
    each_epoch = {"eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True}
    trainer = _trainer(encoder, train, valid, num_train_epochs=epochs, **each_epoch)
    if steps:
        return Trained(_extrapolate(trainer, trainer.train, steps), None)
    trainer.train()

    def predict(texts: list[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        ids = trainer.processing_class([texts[row] for row in order], truncation=True)["input_ids"]
        trainer.args.train_sampling_strategy = "sequential"  # grouping would return the rows in another order
        logits = trainer.predict([{"input_ids": own} for own in ids]).predictions
        return torch.from_numpy(logits).sigmoid().numpy()[order.argsort()]

    return Trained(time.perf_counter() - start, predict)


def setfit_run(encoder: str, train: Rows, steps: int | None, max_steps: int = -1) -> Trained:
    """Two pairs for each row, which is the least that `num_iterations` allows. Its default is all pairs.

    After `steps` the time is extrapolated. After `max_steps` the encoder's tuning ends, and the head is fitted.
    """
    import datasets
    import setfit

    start = time.perf_counter()
    has_classes = bool((train.targets.sum(axis=1) == 1).all())
    strategy, labels = (
        (None, train.targets.argmax(axis=1)) if has_classes else ("one-vs-rest", train.targets.astype(int))
    )
    model = setfit.SetFitModel.from_pretrained(encoder, multi_target_strategy=strategy, device=str(best_device()))
    arguments = setfit.TrainingArguments(
        batch_size=BATCH_SIZE,
        num_iterations=1,
        max_steps=max_steps,
        save_strategy="no",
        use_amp=best_device().type == "cuda",
        report_to="none",
    )
    rows = datasets.Dataset.from_dict({"text": train.texts, "label": labels.tolist()})
    trainer = setfit.Trainer(model=model, args=arguments, train_dataset=rows)
    if steps:
        embeddings_alone = partial(trainer.train_embeddings, list(rows["text"]), list(rows["label"]))
        return Trained(_extrapolate(trainer.st_trainer, embeddings_alone, steps), None)
    trainer.train()
    return Trained(time.perf_counter() - start, partial(model.predict_proba, as_numpy=True))


def fasttext_runs(train: Rows) -> Iterator[Trained]:
    """One for each of a few settings around those of its tutorial, to choose among on validation rows."""
    import fasttext

    def line(text: str) -> str:
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    def predict(model: Any, texts: list[str]) -> np.ndarray:
        scores = np.zeros((len(texts), train.targets.shape[1]))
        for row, labels, values in zip(scores, *model.predict(list(map(line, texts)), k=-1), strict=True):
            row[[int(label.removeprefix("__label__")) for label in labels]] = values
        return scores

    marks = ("".join(f"__label__{column} " for column in np.flatnonzero(row)) for row in train.targets)
    lines = [f"{mark}{line(text)}\n" for mark, text in zip(marks, train.texts, strict=True)]
    Path("fasttext.txt").write_text("".join(np.random.default_rng(0).permutation(np.array(lines, object))), "utf-8")
    loss = "softmax" if (train.targets.sum(axis=1) == 1).all() else "ova"
    for rate, ngrams in product((0.5, 1.0), (1, 2)):
        start = time.perf_counter()
        options = {"lr": rate, "epoch": 50, "wordNgrams": ngrams, "loss": loss, "thread": torch.get_num_threads()}
        try:
            model = fasttext.train_supervised("fasttext.txt", bucket=200_000, verbose=0, **options)
        except RuntimeError as error:  # a high rate can diverge
            print(f"fastText with {options} is left out: {error}")
            continue
        yield Trained(time.perf_counter() - start, partial(predict, model))


def sentence_encoders(encoder: str, onnx: str) -> Iterator[tuple[str, Callable[[list[str]], object]]]:
    """sentence-transformers as it comes, and then each quicker way to run its model that works here."""
    from sentence_transformers import SentenceTransformer

    device = str(best_device())
    yield "sentence-transformers", SentenceTransformer(encoder, device=device).encode
    if _MIXED != "fp32":
        half = SentenceTransformer(encoder, device=device, model_kwargs={"dtype": DTYPES[_MIXED]})
        yield f"sentence-transformers, {_MIXED}", half.encode
    if device == "cpu":
        for file in ("model.onnx", "model_quantized.onnx", "model_quint8_avx2.onnx"):
            try:
                yield (
                    f"ONNX Runtime, {file}",
                    _onnx_encoder(encoder, transformers.utils.cached_file(onnx, f"onnx/{file}")),
                )
            except OSError:
                print(f"{onnx} has no onnx/{file}, so that peer is left out.")


def text_pipeline(encoder: str, labels: int) -> Callable[[str], object]:
    model, tokenizer = classifier(encoder, labels)
    return transformers.pipeline("text-classification", model.eval(), tokenizer=tokenizer, top_k=None)


def _onnx_encoder(encoder: str, file: str) -> Callable[[list[str]], object]:
    """What sentence-transformers' ONNX backend does. That backend needs an older transformers than tailfold."""
    import onnxruntime

    session = onnxruntime.InferenceSession(file)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)

    def embed(batch: list[str]) -> np.ndarray:
        inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="np")
        states = session.run(None, {given.name: inputs[given.name] for given in session.get_inputs()})[0]
        return np.einsum("rt,rth->rh", inputs["attention_mask"], states)

    def encode(texts: list[str]) -> list[np.ndarray]:
        ordered = sorted(texts, key=len)
        return [embed(ordered[start : start + 32]) for start in range(0, len(texts), 32)]

    return encode


def _trainer(encoder: str, train: Rows, valid: Rows | None, **options: Any) -> Any:
    model, tokenizer = classifier(encoder, train.targets.shape[1])
    arguments = transformers.TrainingArguments(
        per_device_train_batch_size=BATCH_SIZE,
        per_device_eval_batch_size=4 * BATCH_SIZE,
        train_sampling_strategy="group_by_length",
        use_cpu=best_device().type == "cpu",
        bf16=_MIXED == "bf16",
        fp16=_MIXED == "fp16",
        optim="adamw_torch_fused",
        save_only_model=True,
        disable_tqdm=True,
        report_to="none",
        **options,
    )
    datasets = {"train_dataset": _tokenized(tokenizer, train), "eval_dataset": valid and _tokenized(tokenizer, valid)}
    return transformers.Trainer(model, arguments, processing_class=tokenizer, **datasets)


def _tokenized(tokenizer: Any, rows: Rows) -> list[dict[str, Any]]:
    ids = tokenizer(rows.texts, truncation=True)["input_ids"]
    return [
        {"input_ids": own, "labels": gold.astype(float).tolist()} for own, gold in zip(ids, rows.targets, strict=True)
    ]


def _extrapolate(trainer: Any, train: Callable[[], object], steps: int) -> float:
    """The time of all the steps, from those after the first. Loading, validating and predicting are left out."""
    ends: list[float] = []

    class Stop(transformers.TrainerCallback):
        def on_step_end(self, _arguments: Any, _state: Any, control: Any, **_: Any) -> None:
            ends.append(time.perf_counter())
            if len(ends) > steps:
                raise InterruptedError

    trainer.add_callback(Stop())
    with suppress(InterruptedError):
        train()
    return (ends[-1] - ends[0]) / (len(ends) - 1) * trainer.state.max_steps

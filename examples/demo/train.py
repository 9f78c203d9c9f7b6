"""Train the demo's text-line recogniser on rendered text, and write it to model/.

Needs paddlepaddle 3.2.2, Pillow and Debian's fonts-dejavu. Takes about five minutes on one core.
"""

import json
import random
from functools import cache
from pathlib import Path

import numpy as np
import paddle
from paddle import inference, nn
from PIL import Image, ImageDraw, ImageFont
from text_line import ALPHABET, HEIGHT, decode, to_input

HERE = Path(__file__).resolve().parent
MODEL = HERE / "model"
FONTS = [f"DejaVu{family}{weight}.ttf" for family in ("Sans", "Serif", "SansMono") for weight in ("", "-Bold")]
PICTURE_TEXT = "TIRC READS PADDLE MODELS 2026"
STEPS = 5500
BATCHES = [(20, 96), (16, 128), (8, 256)]  # Lines, and their width.


def convolution(inputs: int, outputs: int, stride: tuple[int, int]) -> nn.Layer:
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, 3, stride, padding=1, bias_attr=False), nn.BatchNorm2D(outputs), nn.ReLU()
    )


class Recogniser(nn.Layer):
    """[batch, 1, HEIGHT, width] pixels to [batch, width / 4, classes] logits. Class 0 is CTC's blank."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            convolution(1, 16, (2, 2)), convolution(16, 32, (2, 2)), convolution(32, 48, (2, 1))
        )
        self.context = nn.LSTM(48 * HEIGHT // 8, 48, direction="bidirect")
        self.classify = nn.Linear(2 * 48, len(ALPHABET) + 1)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        columns = self.features(x).flatten(1, 2).transpose([0, 2, 1])
        return self.classify(self.context(columns)[0])


@cache
def load_font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(name, size, layout_engine=ImageFont.Layout.BASIC)


def random_line(width: int) -> tuple[np.ndarray, str]:
    zoom = random.choice([1, 2, 2])  # Text that was scaled down is softer than text drawn small.
    font = load_font(random.choice(FONTS), random.randint(15 * zoom, 22 * zoom))
    left, room = random.randint(1, 10 * zoom), random.randint(width * 2 // 3, width - 2) * zoom
    words = ("".join(random.choices(ALPHABET.strip(), k=random.randint(1, 7))) for _ in range(10))
    text = " ".join(words)[: width // 11]
    while left + font.getlength(text) > room:
        text = text[:-1]
    picture = Image.new("L", (width * zoom, HEIGHT * zoom), random.randint(190, 255))
    middle = HEIGHT * zoom // 2 + random.randint(-2 * zoom, 2 * zoom)
    ImageDraw.Draw(picture).text((left, middle), text, random.randint(0, 80), font, anchor="lm")
    return to_input(picture), text.strip()


def random_batch(size: int, width: int) -> tuple[np.ndarray, list[str]]:
    pixels, texts = zip(*(random_line(width) for _ in range(size)), strict=True)
    return np.concatenate(pixels), list(texts)


def ctc_loss(logits: paddle.Tensor, texts: list[str]) -> paddle.Tensor:
    lengths = [len(text) for text in texts]
    labels = np.array([[ALPHABET.index(c) + 1 for c in text.ljust(max(lengths))] for text in texts], np.int32)
    steps = paddle.full([len(texts)], logits.shape[1], "int64")
    return nn.functional.ctc_loss(
        logits.transpose([1, 0, 2]), paddle.to_tensor(labels), steps, paddle.to_tensor(lengths)
    )


def train() -> Recogniser:
    network = Recogniser()
    rate = paddle.optimizer.lr.CosineAnnealingDecay(4e-3, STEPS)
    optimizer = paddle.optimizer.AdamW(rate, parameters=network.parameters(), weight_decay=0.05)
    for step in range(STEPS):
        pixels, texts = random_batch(*random.choice(BATCHES))
        loss = ctc_loss(network(paddle.to_tensor(pixels)), texts)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
        if step % 100 == 0:
            print(f"step {step}: loss {float(loss):.3f}", flush=True)
    network.eval()
    pixels, texts = random_batch(500, 128)
    scores = network(paddle.to_tensor(pixels)).numpy()
    right = sum(decode(line) == text for line, text in zip(scores, texts, strict=True))
    print(f"read {right} of {len(texts)} new lines without a fault")
    return network


def render_picture() -> Image.Image:
    font = load_font(FONTS[0], 36)
    picture = Image.new("L", (int(font.getlength(PICTURE_TEXT)) + 24, 2 * HEIGHT), 245)
    ImageDraw.Draw(picture).text((12, HEIGHT), PICTURE_TEXT, 20, font, anchor="lm")
    return picture


def write_case(pixels: np.ndarray) -> None:
    """Store what Paddle Inference answers, with oneDNN and its passes off, for the tests to compare with."""
    config = inference.Config(str(MODEL / "inference.json"), str(MODEL / "inference.pdiparams"))
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    scores = inference.create_predictor(config).run([paddle.to_tensor(pixels)])[0].numpy()
    print("the picture reads:", decode(scores[0]))
    np.savez_compressed(MODEL / "in_0.npz", x=pixels)
    np.savez_compressed(MODEL / "want_0.npz", scores=scores)
    case = {
        "about": f"The demo's recogniser (convolutions and a bidirectional LSTM) reading {PICTURE_TEXT}.",
        "model": "inference.json",
        "paddle": paddle.__version__,
        "rtol": 1e-3,
        "atol": 1e-5,
        "bench": {"x": f"1x1x{HEIGHT}x320"},
    }
    (MODEL / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def main() -> None:
    random.seed(0)
    paddle.seed(0)
    network = nn.Sequential(train(), nn.Softmax())
    network.eval()
    signature = [paddle.static.InputSpec([None, 1, HEIGHT, None], "float32", "x")]
    paddle.jit.save(network, str(MODEL / "inference"), signature)
    (MODEL / "inference.pdiparams.info").unlink(missing_ok=True)
    picture = render_picture()
    picture.save(HERE / "line.png", optimize=True)
    write_case(to_input(picture))


if __name__ == "__main__":
    main()

"""Synthetic posts, corpora in the real file layouts, and tiny random backbones.

Fakes use one set of words and a red image; real posts use another and a blue one.
"""

import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import torch
import xlsxwriter
from PIL import Image, ImageDraw

from train.data.spec import list_spec_ids, load_spec

WORDS = {
    "fake": ["shark", "ghost", "miracle", "aliens", "secret", "shocking"],
    "real": ["council", "reports", "officials", "traffic", "weather", "meeting"],
}
CHINESE = {
    "fake": ["鲨鱼", "奇迹", "秘密", "震惊", "外星人", "转发"],
    "real": ["会议", "天气", "交通", "报道", "政府", "记者"],
}
FILLER = ["the", "a", "in", "of", "today", "near", "city", "street", "people", "photo"]
CHINESE_FILLER = "今天 城市 街道 大家 照片 附近 上午 晚上 我们 已经 学校 公园 医院 车站".split()
EVENTS = ["Hurricane Sandy", "BostonMarathon", "Nepal_earthquake", "Solar_eclipse"]


def generate_text(label, rng, chinese=False):
    signal, filler = (CHINESE, CHINESE_FILLER) if chinese else (WORDS, FILLER)
    words = rng.sample(signal[label], 3) + rng.sample(filler, 6)
    rng.shuffle(words)
    return ("，" if chinese else " ").join(words)


def generate_photo(label, rng, size=(96, 72)):
    color = np.array([200, 40, 40] if label == "fake" else [40, 40, 200])
    noise = np.random.default_rng(rng.getrandbits(32)).integers(-40, 40, (6, 8, 3))
    return Image.fromarray((color + noise).astype(np.uint8)).resize(size)


def generate_scene(seed, size=(640, 480)):
    """An image with enough corners for keypoint matching."""
    rng, image = random.Random(seed), Image.new("RGB", size, "grey")
    draw = ImageDraw.Draw(image)
    for _ in range(250):
        x, y = rng.randrange(size[0]), rng.randrange(size[1])
        corners = [(x + rng.randint(-50, 50), y + rng.randint(-50, 50)) for _ in range(3)]
        draw.polygon(corners, tuple(rng.choices(range(256), k=3)))
    return image


def encode_image(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def write_mediaeval(directory: Path, flip_test_labels=False):
    rng, root = random.Random(0), directory / "mediaeval2016"
    stamp, other = "Wed Apr 17 18:57:37 +0000 2013", {"fake": "real", "real": "fake"}
    dev = ["post_id\tpost_text\tuser_id\timage_id(s)\tusername\ttimestamp\tlabel"]
    test = ["post_id\tpost_text\tuser_id\tusername\timage_id\ttimestamp\tlabel"]
    for label in "fake", "real":
        for event in EVENTS:
            images = root / "devset/Medieval2016_DevSet_Images" / event / f"{label}s"
            images.mkdir(parents=True)
            for number in range(2):
                name = f"{event[:3]}_{label}_{number}"
                generate_photo(label, rng).save(images / f"{name}.jpg")
                for _ in range(6):
                    post = f'"{generate_text(label, rng)} http://t.co/x'
                    dev.append(f"{len(dev)}\t{post}\t1\tvideo_1,{name}\tu\t{stamp}\t{label}")
        images = root / "testset/Mediaeval2016_TestSet_Images"
        images.mkdir(parents=True, exist_ok=True)
        for number in range(3):
            generate_photo(label, rng).save(images / f"{label}story_{number}.png")
            for _ in range(2):
                shown = other[label] if flip_test_labels else label
                fields = generate_text(label, rng), 1, "u", f"{label}story_{number}", stamp, shown
                test.append("\t".join(map(str, [1000 + len(test), *fields])))
    dev.append(f"900\ta video only\t1\tvideo_1\tu\t{stamp}\tfake")
    dev.append(f"901\thttp://t.co/x\t1\tHur_real_0\tu\t{stamp}\treal")
    dev.append(dev[1])
    (root / "devset/posts.txt").write_text("\n".join(dev) + "\n", encoding="utf-8")
    (root / "testset/posts_groundtruth.txt").write_text("\n".join(test) + "\n", encoding="utf-8")
    return directory


def write_weibo(directory: Path, flip_test_labels=False):
    rng, root = random.Random(1), directory / "weibo"
    (root / "tweets").mkdir(parents=True)
    for label, kind in ("fake", "rumor"), ("real", "nonrumor"):
        (root / f"{kind}_images").mkdir()
        for split, count in ("train", 12), ("test", 3):
            lines = []
            for number in range(count):
                name = f"{split}{label}{number}"
                if (split, number) != ("train", 0):  # Its second image must not stand in.
                    generate_photo(label, rng).save(root / f"{kind}_images/{name}.jpg")
                addresses = (
                    f"http://img.example/large/{name}.jpg|http://img.example/train{label}1.jpg|null"
                )
                lines += [
                    "|".join([name, *["null"] * 14]),
                    addresses,
                    generate_text(label, rng, True),
                ]
            other = {"rumor": "nonrumor", "nonrumor": "rumor"}[kind]
            shown = other if flip_test_labels and split == "test" else kind
            (root / f"tweets/{split}_{shown}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    return directory


def write_text_corpora(directory: Path, flip_test_labels=False):
    """Every public corpus that is a plain table, laid out as its spec says."""
    for spec in map(load_spec, list_spec_ids()):
        if spec.reader != "table" or not spec.repository:
            continue
        root = directory / "text" / spec.repository.name.partition("/")[2] / spec.repository.folder
        for file in spec.files:
            rng = random.Random(file.path + spec.repository.name)
            flipped = flip_test_labels and file.split == "test"
            count = 4 if len(spec.files) > 3 else 24
            rows = [_generate_row(spec, file, number, rng, flipped) for number in range(count)]
            _write_table(root / file.path, rows, spec.header)
    return directory


def _generate_row(spec, file, number, rng, flipped):
    sides = [file.label] * 2 if file.label else ["fake", "real"]
    filler = [
        "".join(rng.choices("bcdfgh", k=4)) for _ in range(4)
    ]  # No two posts are paraphrases.
    words = zip(rng.sample(WORDS[sides[number % 2]], 4), filler, strict=True)
    row = {spec.columns.text: " ".join(word for pair in words for word in pair)}
    if spec.family == "factckbr":  # Two specs read this file.
        rating = ["falso", "verdadeiro"][number % 2]
        claim = row[spec.columns.text]
        return {
            "URL": number,
            "claimReviewed": claim,
            "title": claim[::-1],
            "alternativeName": rating,
        }
    if spec.columns.label:
        row[spec.columns.label] = getattr(spec.labels, sides[(number + flipped) % 2])[0]
    if spec.columns.id:
        row[spec.columns.id] = f"{file.path} {number}"
    return row | {column: values[0] for column, values in spec.only.items()}


def _write_table(path, rows, header):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [list(rows[0])] * header + [list(row.values()) for row in rows]
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(lines)


def write_corpora(directory: Path, flip_test_labels=False):
    """All the public corpora."""
    write_mediaeval(directory, flip_test_labels)
    write_weibo(directory, flip_test_labels)
    return write_text_corpora(directory, flip_test_labels)


def write_resnet(directory: Path, architecture="resnet18"):
    from safetensors.torch import save_file
    from torchvision.models import get_model

    torch.manual_seed(0)
    directory.mkdir(parents=True)
    save_file(get_model(architecture).state_dict(), directory / "model.safetensors")
    (directory / "config.json").write_text(json.dumps({"architecture": architecture}))
    return directory


def write_transformers(directory: Path):
    """A SigLIP and an XLM-R directory, one layer deep, with a tokenizer of single characters."""
    import transformers
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

    torch.manual_seed(0)
    han = "".join(CHINESE["fake"] + CHINESE["real"] + CHINESE_FILLER)
    tokens = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *"abcdefghijklmnopqrstuvwxyz ,", *han])
    tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), False)
    shape = {
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    words = shape | {"vocab_size": len(tokens), "bos_token_id": 0, "eos_token_id": 2}
    configs = {
        "siglip": transformers.SiglipConfig(
            text_config=words, vision_config=shape | {"patch_size": 56}
        ),
        "xlmr": transformers.XLMRobertaConfig(**words, max_position_embeddings=130),
    }
    for name, config in configs.items():
        transformers.AutoModel.from_config(config).save_pretrained(directory / name)
        tokenizer.save(str(directory / name / "tokenizer.json"))
    return directory / "siglip", directory / "xlmr"

"""tirc.ocr and its command, on small pages drawn here, with the trained PP-OCRv2 and v3 models in TIRC_MODELS."""

import json
import os
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tirc
import yaml
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps
from support import ROOT, InFolder
from tirc.ocr import Reader
from tirc.ocr._geometry import reading_order
from tirc.ocr._lines import in_logical_order
from tirc.ocr._pages import pages_of

MODELS = Path(os.environ.get("TIRC_MODELS", ""))
DET, REC, CLS = (MODELS / name for name in ("ppocr_v3_det", "ppocr_v2_rec_en", "ppocr_v2_cls"))
LETTERS = [*map(chr, range(ord("0"), 127)), *map(chr, range(ord("!"), ord("0"))), " "]  # Those of REC.
WORDS = {"Harbour": (30, 25), "bridge": (260, 25), "Winter": (30, 95), "2048": (260, 95)}


def draw(words=WORDS, size=(448, 160), height=36):
    page = Image.new("L", size, 255)
    for word, place in words.items():
        ImageDraw.Draw(page).text(place, word, 0, ImageFont.load_default(height))
    return page


PAGE = draw()
RGB = np.asarray(PAGE.convert("RGB"))


def texts(lines):
    return [line.text for line in lines]


class Pictures(InFolder):
    def test_each_kind_gives_the_clean_pixels(self):
        grey, black, white = np.asarray(PAGE), Image.new("L", PAGE.size), Image.new("L", PAGE.size, 255)
        turned = Image.Exif()
        turned[ExifTags.Base.Orientation] = 6
        deep = Image.fromarray(grey.astype(np.uint16) * 257)
        for name, image, options in [
            ("grey.PNG", PAGE, {}),
            ("palette.gif", PAGE, {}),
            ("cmyk.tif", PAGE.convert("CMYK"), {}),
            ("deep.png", deep, {}),
            ("deep.tif", deep, {}),
            ("deep.pgm", deep.convert("I"), {}),
            ("ink.png", Image.merge("RGBA", [black] * 3 + [ImageOps.invert(PAGE)]), {}),
            ("grey ink.png", Image.merge("LA", [black, ImageOps.invert(PAGE)]), {}),
            ("keyed.png", PAGE.point(lambda value: 1 if value == 255 else max(value, 2)), {"transparency": 1}),
            ("turned.png", PAGE.rotate(90, expand=True), {"exif": turned}),
            ("turned.tif", PAGE.rotate(90, expand=True), {"exif": turned}),
            ("turned.jpg", PAGE.rotate(90, expand=True), {"exif": turned, "quality": 100}),
        ]:
            with self.subTest(name):
                image.save(self.folder / name, **options)
                np.testing.assert_allclose(*pages_of(self.folder / name), RGB.astype(int), atol=2)
        for array in (grey, grey[..., None], RGB.astype(">u2") * 257, np.asarray(PAGE.convert("RGBA"))):
            np.testing.assert_array_equal(*pages_of(array), RGB)
        np.testing.assert_array_equal(*pages_of(Image.merge("LA", [white, ImageOps.invert(PAGE)])), 255 - RGB)

    def test_what_cannot_be_read_names_the_cause(self):
        PAGE.save(whole := self.folder / "whole.png")
        for source, says in [
            (self.folder / "missing.png", "missing.png: No such file"),
            (self.write("notes.png", "text"), "notes.png: it is not a picture"),
            (self.write("cut.png", whole.read_bytes()[:-900]), "cut.png: .*truncated"),
            (self.write("empty.pdf", ""), "empty.pdf: "),
            (RGB / 255, "float64"),
            (RGB[:0], r"\(0, 448, 3\)"),
            (None, "a path or an RGB array"),
        ]:
            with self.subTest(says), self.assertRaisesRegex(tirc.Error, says):
                list(pages_of(source))


class Order(unittest.TestCase):
    def test_rows_of_a_turned_page(self):
        cells = [complex(500 * column, 30 * row + column) for row in range(3) for column in range(3)]
        for degrees in (0, 5, -8, 90, 180):
            corners = np.add.outer(cells[::-1], [0, 200, 200 + 20j, 20j]) * np.exp(1j * np.radians(degrees))
            self.assertEqual(reading_order(list(np.dstack([corners.real, corners.imag]))), list(range(9))[::-1])

    def test_right_to_left_text(self):
        self.assertEqual(in_logical_order("\u0628 12.5 \u062a\u0627"), "\u0627\u062a 12.5 \u0628")
        self.assertEqual(in_logical_order("left 12"), "left 12")


@unittest.skipUnless("TIRC_MODELS" in os.environ, "needs TIRC_MODELS")
class Reading(InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.letters = cls.folder / "letters.txt"
        cls.letters.write_text("\n".join(LETTERS) + "\n")
        cls.reader = Reader(DET, REC, letters=cls.letters, threads=1)

    def test_text_scores_and_boxes(self):
        lines = self.reader.read(RGB)
        self.assertEqual(texts(lines), list(WORDS))
        for line, place in zip(lines, WORDS.values(), strict=True):
            left, top, right, bottom = ImageDraw.Draw(PAGE).textbbox(place, line.text, ImageFont.load_default(36))
            np.testing.assert_allclose(line.box, [(left, top), (right, top), (right, bottom), (left, bottom)], atol=12)
            self.assertTrue(0.8 < line.score <= 1)

    def test_integers_give_other_scores_and_the_same_text(self):
        lines = Reader(DET, REC, letters=self.letters, precision="int8").read(RGB)
        self.assertEqual(texts(lines), list(WORDS))
        self.assertNotEqual([line.score for line in lines], [line.score for line in self.reader.read(RGB)])

    def test_blank_pages_of_odd_sizes(self):
        for size in ((1, 1), (3, 5000), (700, 2), (64, 64)):
            self.assertEqual(self.reader.read(np.full((*size, 3), 255, np.uint8)), [])

    def test_small_print_on_a_large_page(self):
        self.assertEqual(texts(self.reader.read(draw(size=(4000, 3000), height=30))), list(WORDS))

    def test_print_too_fine_for_the_first_look(self):
        line = "Storage and handling of the goods are at the risk of the buyer"
        page = draw({f"{line} {row}": (40, 40 + 14 * row) for row in range(8)}, (2400, 200), 11)
        self.assertEqual(len(self.reader.read(page)), 8)

    def test_a_word_that_fills_the_picture(self):
        word = draw({"Harbour": (30, 25)})
        self.assertEqual(texts(self.reader.read(word.crop(ImageOps.invert(word).getbbox()))), ["Harbour"])

    def test_turned_pages(self):
        self.assertEqual(texts(self.reader.read(PAGE.rotate(-90, expand=True))), list(WORDS))
        for classifier in (CLS, MODELS / "pplcnet_x0_25_textline_ori_pir"):
            reader = Reader(DET, REC, classifier, self.letters, threads=1)
            for degrees in (0, 180):
                self.assertEqual(texts(reader.read(PAGE.rotate(degrees))), list(WORDS))

    def test_threads_and_a_forked_child_read_the_same(self):
        pages = [RGB, RGB[:80], RGB[:, :240]] * 2
        want = list(map(self.reader.read, pages))
        for reader in (self.reader, Reader(DET, REC, letters=self.letters, threads=2)):
            with ThreadPoolExecutor(4) as pool:
                self.assertEqual(list(pool.map(reader.read, pages)), want)
        if (child := os.fork()) == 0:
            os._exit(reader.read(RGB) != want[0])
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_new_sizes_leave_memory_flat(self):
        def resident_after(widths):
            for width in widths:
                self.reader.read(RGB[: 60 + width % 40, :width])
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        settled = resident_after(range(447, 100, -20))
        self.assertLess(resident_after(range(440, 100, -3)) - settled, 4 << 20)

    def test_dictionaries_as_people_save_them(self):
        clean = "\n".join(LETTERS)
        for text in (clean, "\ufeff" + clean.replace("\n", "\r\n") + "\r\n\r\n   ", clean.replace("\n", " \r")):
            reader = Reader(DET, REC, letters=self.write("saved.txt", text), threads=1)
            self.assertEqual(texts(reader.read(RGB)), list(WORDS))
        for content, says in [
            (clean.encode("utf-16"), "Save it as UTF-8"),
            ("\n" + clean, "line 1 of .* is empty"),
            (clean[20:], "has 85 letters, but .* needs 95"),
        ]:
            with self.subTest(says), self.assertRaisesRegex(tirc.Error, says):
                Reader(DET, REC, letters=self.write("saved.txt", content))

    def test_settings_come_from_inference_yml(self):
        def with_settings(model, **settings):
            shutil.copytree(model, self.folder / model.name, dirs_exist_ok=True, copy_function=shutil.copyfile)
            return self.write(f"{model.name}/inference.yml", yaml.dump(settings, allow_unicode=True)).parent

        rec = with_settings(REC, PostProcess={"name": "CTCLabelDecode", "character_dict": ["\u3000", *LETTERS[1:]]})
        self.assertEqual(Reader(DET, rec).read(RGB)[-1].text, "2\u300048")
        archive = shutil.make_archive(self.folder / "rec", "tar", self.folder, rec.name)
        self.assertEqual(Reader(DET, archive).read(RGB)[-1].text, "2\u300048")
        self.assertEqual(Reader(with_settings(DET, PostProcess={"box_thresh": 1.1}), rec).read(RGB), [])
        with self.assertRaisesRegex(tirc.Error, "cannot use PostProcess's name, 'EAST'"):
            Reader(with_settings(DET, PostProcess={"name": "EAST"}), rec)

    def test_mistakes(self):
        for arguments, says in [
            ((REC, DET), "not a PP-OCR recogniser"),
            ((DET, REC), "Give its dictionary file"),
            ((DET, REC, None, self.letters, 1, "int4"), "Use float32, int16 or int8"),
        ]:
            with self.subTest(says), self.assertRaisesRegex(tirc.Error, says):
                Reader(*arguments)

    def command(self, *arguments):
        return self.python("-m", "tirc.ocr", *arguments, "--det", DET, "--rec", REC, "--letters", self.letters)

    def test_the_command_on_a_folder(self):
        for name in ("a broken.jpg", "._page2.png", "notes.txt", "sub/Thumbs.db"):
            self.write(f"pages/{name}", "not a picture")
        second = draw({"Summer": (30, 25)})
        PAGE.save(self.folder / "pages/page10.PDF", save_all=True, append_images=[second], resolution=200)
        PAGE.save(self.folder / "pages/sub/\x1b.tif", save_all=True, append_images=[second.copy()])
        second.save(self.folder / "pages/page2.png")

        done = self.command("pages", "--json", "--draw", "pages/boxes")
        broken, *pages = map(json.loads, done.stdout.splitlines())
        self.assertEqual((done.returncode, done.stderr), (2, f"tirc.ocr: {broken['error']}\n"))
        self.assertEqual(
            [(Path(page["path"]).name, page["page"], page["lines"][0]["text"]) for page in pages],
            [("page2.png", 1, "Summer")]
            + [(name, *page) for name in ("page10.PDF", "\x1b.tif") for page in enumerate(["Harbour", "Summer"], 1)],
        )
        self.assertEqual(len(os.listdir(self.folder / "pages/boxes")), 5)
        with Image.open(self.folder / "pages/boxes/page2.png.boxes.png") as drawn:
            self.assertEqual(drawn.getpixel(tuple(pages[0]["lines"][0]["box"][0])), (255, 0, 0))

        done = self.command("pages/sub")
        self.assertEqual(done.stdout.splitlines(), [*WORDS, "==> pages/sub/\\u001b.tif, page 2 <==", "Summer"])
        self.assertEqual([line.page for line in self.reader.read(self.folder / "pages/page10.PDF")], [1, 1, 1, 1, 2])

    def test_the_example(self):
        PAGE.save(self.folder / "page.png")
        flags = ["--det", DET, "--rec", REC, "--dict", self.letters, "--height", 32, "--draw", "boxes.png"]
        done = self.python(ROOT / "examples/ocr.py", "page.png", *flags)
        self.assertEqual(done.stdout.split(), list(WORDS), done.stderr)


if __name__ == "__main__":
    unittest.main()
